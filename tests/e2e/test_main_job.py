"""A Slack request becomes a tested, pushed branch with a screenshot."""

import os

import pytest

from fixtures.pulls import head, new_project, shown, wait_status
from fixtures.slack import QUICK
from harness.main_job import GREEN, NODE, PYTHON, do_main_job, pixels_of
from harness.service import PROJECT
from harness.waiting import wait_until

ORDINARY_USER = 4242


@pytest.mark.parametrize(
    ("project", "as_root", "forge"),
    [
        pytest.param(NODE, True, "gitea", id="node-root"),
        pytest.param(NODE, False, "gitlab", id="node-ordinary-user-gitlab"),
        pytest.param(PYTHON, True, "gitlab", id="python-root-gitlab"),
        pytest.param(PYTHON, False, "gitea", id="python-ordinary-user"),
    ],
)
def test_a_request_becomes_a_branch_a_picture_and_a_pull_request(
    request, installation, slack, model, forge, project, as_root
):
    if as_root and os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    server = request.getfixturevalue(forge)
    shop = new_project(forge, server, "shop", PROJECT / "examples" / project.folder)
    user = ORDINARY_USER if not as_root and os.geteuid() == 0 else None
    thimble = request.getfixturevalue("new_thimble")(slack.env | model.env | server.env, user).start()
    thimble.configure(**QUICK, receipts=True)
    thimble.grant(shop.name)
    # Half of the runs have all the defaults that users have, and the others take the slow path.
    thimble.enable(installation, spares=as_root, early_start=as_root)
    do_main_job(slack, model, shop.repo, project)

    wait_status(shop, head(shop), "success")
    wait_until(lambda: "**Receipt: passed**" in shop.pull()["body"], "the receipt in the description")
    [url] = shown(shop)
    assert pixels_of(shop.picture(url), GREEN) > 5000
