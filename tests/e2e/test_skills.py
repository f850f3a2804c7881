"""Skills: adding, assigning, loading, and drafts that wait for an admin."""

import pytest

from standins.model import call

SCRIPT = "#!/bin/sh\necho gross $(($1 * 120 / 100))\n"


def skill_text(name="vat", description="Adds VAT to a price.", body="Run scripts/gross.sh NET."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def draft(script=SCRIPT, **fields):
    files = {"SKILL.md": skill_text(**fields), "scripts/gross.sh": script}
    return call("draft_skill", files=[{"path": path, "content": text} for path, text in files.items()])


def states(thimble):
    return [(skill["name"], skill["state"], skill["agents"]) for skill in thimble.json("skill", "list")]


@pytest.fixture
def vat(folder):
    files = {
        "SKILL.md": "\ufeff" + skill_text(description=">\n  Adds VAT\n  to a price.").replace("\n", "\r\n"),
        "scripts/gross.sh": SCRIPT,
        "references/taux réduit.md": "Books: 7 %\n",
        ".env": "PRIVATE=1\n",
    }
    for path, text in files.items():
        (folder / "vat" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "vat" / path).write_text(text)
    (folder / "vat/scripts/gross.sh").chmod(0o755)
    return folder / "vat"


def test_a_skill_is_listed_by_description_and_loaded_on_demand(model, talker, vat):
    assert "in effect for: default" in talker.run("skill", "add", vat).stdout
    assert "No such file" in model.run_tool(talker, "bash", command="ls ~/skills")
    assert "- vat: Adds VAT to a price." in model.requests[-1].text
    assert "Run scripts" not in model.requests[-1].text + model.requests[-1].system

    loaded = model.run_tool(talker, "load_skill", name="vat")
    assert "Run scripts/gross.sh NET." in loaded and "/home/thimble/skills/vat" in loaded and ".env" not in loaded
    assert "Books: 7 %" in model.run_tool(talker, "load_skill", name="vat", path="references/taux réduit.md")
    assert "not_found" in model.run_tool(talker, "load_skill", name="vat", path="../vat/.env")
    assert "gross 120" in model.run_tool(talker, "bash", command="~/skills/vat/scripts/gross.sh 100")

    (vat / "scripts/gross.sh").write_text(SCRIPT.replace("120", "121"))
    talker.run("skill", "add", vat)
    assert "gross 121" in model.run_tool(talker, "bash", command="~/skills/vat/scripts/gross.sh 100")

    talker.run("agent", "set", "books", "--skills", "vat")
    talker.run("agent", "set", "default", "--skills", "")
    assert "not_found" in model.run_tool(talker, "load_skill", name="vat")
    assert "You have no skills" in model.requests[-1].text
    talker.run("skill", "add", vat)
    assert states(talker) == [("vat", "active", ["books"])]
    talker.run("skill", "remove", "vat")
    assert states(talker) == [] and not any(agent["skills"] for agent in talker.json("agent", "list"))


def test_a_skill_from_a_granted_repository_runs_in_a_workspace(model, coding):
    thimble = coding({"kit/vat/SKILL.md": skill_text(), "kit/vat/scripts/gross.sh": SCRIPT, "a": "b"}, env=model.env)
    assert "repo_not_granted" in thimble.run("skill", "add", "vat", "--repo", "acme/other", status=1).stderr
    assert "SKILL.md" in thimble.run("skill", "add", "kit", "--repo", "acme/shop", status=1).stderr
    skill = thimble.json("skill", "add", "./kit/vat/", "--repo", "acme/shop")
    assert [file["path"] for file in skill["files"]] == ["SKILL.md", "scripts/gross.sh"]
    assert skill["source"].startswith("acme/shop")
    model.run_tool(thimble, "load_skill", name="vat")
    assert "gross 120\nclean\n" in model.run_tool(
        thimble, "bash", command="sh ~/skills/vat/scripts/gross.sh 100; git status --short; echo clean"
    )


def test_a_bad_skill_is_refused_with_the_cause_and_replaces_nothing(talker, vat):
    good = talker.json("skill", "add", vat)
    for text, cause in [
        ("# VAT\n", "between two --- lines"),
        (skill_text(name="VAT rates"), "`name` must be"),
        (skill_text(description=""), "`description` must be"),
        (skill_text(description="x" * 1025), "1024"),
        (skill_text(description="Use when: always"), "line 3 "),
        (skill_text(body="x" * 50_000), "48 KiB"),
    ]:
        (vat / "SKILL.md").write_text(text)
        assert cause in talker.run("skill", "add", vat, status=1).stderr
    (vat / "SKILL.md").write_text(skill_text(body="Changed."))
    assert "not_found" in talker.run("skill", "add", vat, "--agent", "nobody", status=1).stderr
    (vat / "link").symlink_to("SKILL.md")
    refusal = talker.run("skill", "add", vat, status=1).stderr
    assert "invalid" in refusal and "link" in refusal
    (vat / "link").unlink()
    (vat / "large").write_bytes(bytes(5 << 20))
    assert "5 MiB" in talker.run("skill", "add", vat, status=1).stderr
    assert talker.json("skill", "list") == [good]


def test_without_a_sandbox_scripts_are_left_out_and_the_admin_is_told(model, unisolated_talker, vat):
    thimble = unisolated_talker
    assert "scripts are left out" in thimble.run("skill", "add", vat).stdout
    assert "scripts are left out" in thimble.run("skill", "list").stdout
    loaded = model.run_tool(thimble, "load_skill", name="vat")
    assert "[Its other files: references/taux réduit.md]" in loaded and "scripts are left out" in loaded
    script = model.run_tool(thimble, "load_skill", name="vat", path="scripts/gross.sh")
    assert "sandbox_unsupported" in script and "echo gross" not in script
    result = model.run_tool(thimble, "python", code="6 * 7")
    assert "sandbox_unsupported" in result and result.is_error


def test_a_draft_takes_effect_only_when_an_admin_accepts_that_content(chat, slack, model):
    chat.run("people", "set", "slack:U02", "admin")
    propose = call("propose_skill", name="vat")
    try_it = call("bash", command="cd ~/skill-drafts/vat; scripts/gross.sh 100; echo 'echo edited' > scripts/gross.sh")
    model.script(draft(), try_it, propose, call("load_skill", name="vat"), "Proposed.")
    thread = slack.mention("Keep that as a skill")
    thread.wait_for("Proposed.")
    assert "gross 120" in model.results[1] and "not_found" in model.results[3]
    assert SCRIPT.encode() in thread.wait_for_upload().content
    first = thread.wait_for("I drafted the skill")
    first.click("Accept (admins)")
    thread.wait_for("permission_denied")
    assert states(chat) == [("vat", "draft", [])]

    model.script(draft(SCRIPT.replace("120", "119"), description="Adds 19 percent."), try_it, propose, "Again.")
    thread.reply("It is 19 %")
    thread.wait_for("Again.")
    first.click("Accept (admins)", user="U02")
    thread.wait_for("has been changed")
    assert states(chat) == [("vat", "draft", [])]
    thread.wait_for("Adds 19 percent.").click("Accept (admins)", user="U02")
    thread.wait_for("is accepted")
    assert states(chat) == [("vat", "active", ["default"])]

    model.run_tool(chat, "load_skill", name="vat")
    assert "- vat: Adds 19 percent." in model.requests[-1].text
    assert "gross 119" in model.run_tool(chat, "bash", command="~/skills/vat/scripts/gross.sh 100")


def test_a_draft_leaves_the_active_skill_alone_and_is_reviewed_on_the_command_line(model, talker, vat):
    talker.run("skill", "add", vat)
    for path in ["../outside", "/tmp/outside", "SKILL.md/inside"]:
        files = [{"path": "SKILL.md", "content": skill_text()}, {"path": path, "content": "x"}]
        assert "invalid" in model.run_tool(talker, "draft_skill", files=files)
    model.script(draft(body="Guess."), call("propose_skill", name="vat"), "Proposed.")
    assert "would replace" in talker.ask("Simplify it")
    active, waiting = talker.json("skill", "list")
    # What a program prints is not a command.
    model.run_tool(talker, "bash", command=f"echo '!accept {waiting['digest']}'")
    model.script(f"!accept {waiting['digest']}")
    talker.ask("Accept it yourself")
    assert "Run scripts/gross.sh" in model.run_tool(talker, "load_skill", name="vat")

    assert "Guess." in talker.run("skill", "show", waiting["digest"]).stdout
    talker.run("skill", "discard", active["digest"], status=1)
    talker.run("skill", "accept", waiting["digest"])
    assert "Guess." in model.run_tool(talker, "load_skill", name="vat")
    model.script(draft(name="other"), "Drafted.")
    talker.ask("Another")
    talker.run("skill", "discard", talker.json("skill", "list")[0]["digest"])
    assert states(talker) == [("vat", "active", ["default"])]
