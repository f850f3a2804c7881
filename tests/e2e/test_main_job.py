"""A Slack request becomes a tested, pushed branch with a screenshot."""

import io
import os
import re
from dataclasses import dataclass

import pytest
from PIL import Image

from fixtures.slack import QUICK
from harness.service import PROJECT
from standins.model import call

ORANGE, GREEN, BLUE = "#c2410c", "#15803d", "#1d4ed8"
ORDINARY_USER = 4242


@dataclass
class Project:
    folder: str
    styles: str
    installed: str  # a command that fails unless the dependencies are there
    passed: str  # in the output of its tests


NODE = Project("shop", "src/theme.css", "npm ls vite", r"pass [1-9]")
PYTHON = Project("shop-python", "static/style.css", "pip show flask", r"[1-9]\d* passed")


def pixels_of(png, colour):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    counts = {rgb: count for count, rgb in image.getcolors(image.width * image.height)}
    return counts.get(tuple(bytes.fromhex(colour[1:])), 0)


def recolour(project, old, new):
    return call("edit_file", path=project.styles, old=f"--checkout: {old};", new=f"--checkout: {new};")


def answer_with_link(conversation):
    return "The button is green: " + re.search(r"http\S+/pulls/\d+", conversation.results[-1].text)[0]


@pytest.mark.parametrize("as_root", [True, False], ids=["root", "ordinary-user"])
@pytest.mark.parametrize("project", [NODE, PYTHON], ids=["node", "python"])
def test_a_request_becomes_a_branch_a_picture_and_a_pull_request(
    new_thimble, installation, slack, model, gitea, project, as_root
):
    if as_root and os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    repo = gitea.add_repo(files=PROJECT / "examples" / project.folder)
    main_before = repo.tip("main")
    user = ORDINARY_USER if not as_root and os.geteuid() == 0 else None
    thimble = new_thimble(slack.env | model.env | gitea.env, user).start()
    thimble.configure(**QUICK, receipts=True)
    thimble.grant(repo.name)
    # Half of the runs have all the defaults that users have, and the others take the slow path.
    thimble.enable(installation, spares=as_root, early_start=as_root)
    slack.wait_connected()

    model.script(
        call("open_repo", repo=repo.name),
        call("bash", command=f"{project.installed} && echo first turn > ~/left-behind && echo all-installed"),
        recolour(project, ORANGE, GREEN),
        call("test"),
        call("dev_server"),
        call("screenshot"),
        call("push", message="Make the checkout button green"),
        call("open_pull_request", title="Make the checkout button green", body="As asked in Slack."),
        answer_with_link,
    )
    thread = slack.mention("make the checkout button green and show me")
    answer = thread.wait_for("The button is green", timeout=400)

    assert thread.root["reactions"]
    assert [result.text for result in model.results if result.is_error] == []
    assert "all-installed" in model.results[1]
    assert re.search(project.passed, model.results[3].text)
    assert model.results[5].images
    picture = thread.wait_for_upload().content
    assert pixels_of(picture, GREEN) > 5000
    assert pixels_of(picture, ORANGE) == 0

    [branch] = repo.branches("thimble/")
    assert f"--checkout: {GREEN};" in repo.read(branch, project.styles)
    assert repo.git("diff", "--name-only", "main", branch).split() == [project.styles]
    assert repo.tip("main") == main_before
    [pull] = repo.pulls
    assert (pull["head"]["ref"], pull["base"]["ref"], pull["draft"]) == (branch, "main", True)
    assert pull["html_url"] in answer.text

    first_commit = repo.tip(branch)
    receipt = thread.wait_for("Receipt: passed").text
    assert first_commit[:12] in receipt
    assert "1 file, +1 -1" in receipt

    model.script(
        [call("bash", command="cat ~/left-behind"), recolour(project, GREEN, BLUE)],
        call("push", message="Make it blue"),
        "Now it is blue.",
    )
    thread.reply("blue would be better")
    thread.wait_for("Now it is blue.", timeout=200)

    assert "first turn" in model.results[8]
    assert repo.branches("thimble/") == [branch]
    assert repo.git("rev-parse", f"{branch}~1").strip() == first_commit
    assert f"--checkout: {BLUE};" in repo.read(branch, project.styles)
    assert len(repo.pulls) == 1
