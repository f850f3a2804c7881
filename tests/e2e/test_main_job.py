"""A Slack request becomes a tested, pushed branch with a screenshot."""

import os

import pytest

from fixtures.slack import QUICK
from harness.main_job import NODE, PYTHON, do_main_job
from harness.service import PROJECT

ORDINARY_USER = 4242


@pytest.mark.parametrize("as_root", [True, False], ids=["root", "ordinary-user"])
@pytest.mark.parametrize("project", [NODE, PYTHON], ids=["node", "python"])
def test_a_request_becomes_a_branch_a_picture_and_a_pull_request(
    new_thimble, installation, slack, model, gitea, project, as_root
):
    if as_root and os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    repo = gitea.add_repo(files=PROJECT / "examples" / project.folder)
    user = ORDINARY_USER if not as_root and os.geteuid() == 0 else None
    thimble = new_thimble(slack.env | model.env | gitea.env, user).start()
    thimble.configure(**QUICK, receipts=True)
    thimble.grant(repo.name)
    # Half of the runs have all the defaults that users have, and the others take the slow path.
    thimble.enable(installation, spares=as_root, early_start=as_root)
    do_main_job(slack, model, repo, project)
