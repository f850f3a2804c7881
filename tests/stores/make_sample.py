"""Writes the sample of a release's format: `./run test tests/stores/make_sample.py`. Never remake an older one."""

import re
from pathlib import Path

from fixtures.git import outcomes
from fixtures.slack import QUICK, Hold
from harness.waiting import wait_until
from standins.model import call
from standins.slack import BOB

SKILL = "---\nname: house-style\ndescription: How we write.\n---\nBe brief.\n"


def statements(store):
    """A search index makes tables of its own, which hold all of it. Python's dump would make and fill those twice."""
    for statement in store.iterdump():
        if not re.match(r"CREATE TABLE '\w+_search_|INSERT INTO .\w+_search. ", statement):
            yield re.sub(r"^INSERT(?= INTO .\w+_search_)", "REPLACE", statement)


def test_make_sample(on_github, slack, model, folder):
    files = {"README.md": "# Shop\n", ".thimble/check": "test -e price.txt\n"}
    thimble = on_github(files, slack.env | model.env, **QUICK, receipts=True, spares=True, session_cap=77)
    thimble.run("people", "set", BOB, "admin")
    (folder / "house-style").mkdir()
    (folder / "house-style/SKILL.md").write_text(SKILL)
    thimble.run("skill", "add", folder / "house-style")
    slack.wait_connected()

    model.script(
        call("bash", command="echo 2 >price.txt"),
        call("push", message="Raise the price"),
        call("open_pull_request", title="Raise the price", body="It is 2 now."),
    )
    model.respond("The price is raised.")
    thread = slack.mention("raise the price, naïvely ☃", files=[slack.attach("prices.txt", b"2\n")])
    thread.wait_for("The price is raised.")
    assert outcomes(thimble, "open_pull_request") == ["done"]

    thimble.ask("!run echo unpushed >work", thread="finished")
    thimble.ask("!repo acme/secret", thread="finished")
    model.script("I will remember 'the blue door'.")
    thimble.ask("remember the blue door", thread="finished")

    thinking = Hold("Never sent.")
    model.script(thinking)
    asking = thimble.popen("ask", "--thread", "unfinished", "think it over")
    thinking.wait()
    wait_until(lambda: thimble.json("spares", "list"), "a base")
    thimble.kill()
    asking.communicate()

    with thimble.store() as store:
        (last,) = store.execute("SELECT max(name) FROM migrations").fetchone()
        dump = "".join(f"{line}\n" for line in statements(store))
    Path(__file__).with_name(f"{last[:3]}.sql").write_text(dump.replace(str(folder), "/srv"))
