"""The main job, for any Thimble that is switched on and connected to the stand-ins."""

import io
import re
from dataclasses import dataclass

from PIL import Image

from standins.model import call

ORANGE, GREEN, BLUE = "#c2410c", "#15803d", "#1d4ed8"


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
    return "The button is green: " + re.search(r"http\S+/(pulls|merge_requests)/\d+", conversation.results[-1].text)[0]


def do_main_job(slack, model, repo, project, patience=1):
    """`patience` multiplies the waits, for an emulated machine."""
    main_before = repo.tip("main")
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
    answer = thread.wait_for("The button is green", timeout=400 * patience)

    assert thread.root["reactions"]
    assert [result.text for result in model.results if result.is_error] == []
    assert "all-installed" in model.results[1]
    assert re.search(project.passed, model.results[3].text)
    assert model.results[5].images
    picture = thread.wait_for_upload(timeout=60 * patience).content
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
    receipt = thread.wait_for("Receipt: passed", timeout=200 * patience).text
    assert first_commit[:12] in receipt
    assert "1 file, +1 -1" in receipt

    model.script(
        [call("bash", command="cat ~/left-behind"), recolour(project, GREEN, BLUE)],
        call("push", message="Make it blue"),
        "Now it is blue.",
    )
    thread.reply("blue would be better")
    thread.wait_for("Now it is blue.", timeout=200 * patience)

    assert "first turn" in model.results[8]
    assert repo.branches("thimble/") == [branch]
    assert repo.git("rev-parse", f"{branch}~1").strip() == first_commit
    assert f"--checkout: {BLUE};" in repo.read(branch, project.styles)
    assert len(repo.pulls) == 1
