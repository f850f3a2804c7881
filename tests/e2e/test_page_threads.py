"""Following, finding and accounting for threads on the admin page."""

import csv
import io
import re

from playwright.sync_api import expect

from fixtures.git import outcomes
from fixtures.pulls import OnGitHub
from fixtures.slack import Hold
from harness.admin import owner_of
from harness.waiting import wait_until
from standins.model import call

# Each text, and what the page makes of it.
MARKDOWN = {
    "1. Build\n\n   - unit\n   - lint\n\n2. Ship": "<ol><li>Build<ul><li>unit</li><li>lint</li></ul></li>"
    "<li>Ship</li></ol>",
    "- one\n\t- inner\n- two": "<ul><li>one<ul><li>inner</li></ul></li><li>two</li></ul>",
    "1. a\n\n1. b\n\n1. c": "<ol><li>a</li><li>b</li><li>c</li></ol>",
    "- a\n  ```\n  x\n\n  y\n  ```\n- b": "<ul><li>a<pre>x\n\ny</pre></li><li>b</li></ul>",
    "    a *b* c": "<pre>a *b* c</pre>",
    "a | b\n--|--\n`x\\|y` | 2": "<table><thead><tr><th> a</th><th> b</th></tr></thead>"
    "<tbody><tr><td><code>x|y</code></td><td>2</td></tr></tbody></table>",
    "[docs](https://example.test/a_(b))": "<a>docs</a>",
    "__bold__ and ***both***": "<strong>bold</strong> and <em><strong>both</strong></em>",
    "<div>\n<i>kept</i>\n</div>": "&lt;div&gt;\n&lt;i&gt;kept&lt;/i&gt;\n&lt;/div&gt;\n",
    "[![badge](https://example.test/b.png)](https://example.test/ci)": "<a>badge</a>",
}
# Its links expand to gigabytes.
BOMB = "[x]: " + "x" * 90_000 + "\n" + "[x]" * 30_000


def shape(html):
    return re.sub(r"<(\w+) [^>]*>", r"<\1>", re.sub(r"</?(p|div)( [^>]*)?>", "", html))


def lose_next_reply(page):
    def lose(route):
        route.fetch()
        route.fulfill(status=504, body="")

    page.route("**/api/playground.send", lose, times=1)
    page.press("Send")
    page.shows("HTTP 504")


def test_nothing_is_lost_or_sent_twice_and_posts_are_commonmark(talker, model, open_page):
    held = Hold([call("update_plan", steps=[]) for _ in range(130)])
    model.script("\n\n***\n\n".join(MARKDOWN), held, "That was long.")
    owner = owner_of(talker)
    page = open_page(talker.json("login")["link"])
    page.go("Playground")
    page.field("Message").fill("first")
    lose_next_reply(page)
    page.reload()
    expect(page.field("Message")).to_have_value("first")
    page.press("Send")
    page.shows("Idle")
    assert shape(page.locator(".prose").inner_html()).split("<hr>") == list(MARKDOWN.values())
    expect(page.get_by_role("link", name="docs")).to_have_attribute("href", "https://example.test/a_(b)")
    page.inspect("thread-markdown")

    expect(page.field("Message")).to_have_value("")
    page.field("Message").fill("second")
    lose_next_reply(page)
    page.press("Send")
    expect(page.field("Message")).to_have_value("")
    held.wait()
    page.route("**/api/thread.get", lambda route: route.abort())
    page.shows("Thimble did not answer")
    held.release()
    wait_until(lambda: not talker.json("threads")[0]["busy"], "the turn to end")
    page.unroute("**/api/thread.get")
    page.shows("That was long.")
    expect(page.locator(".step")).to_have_count(130)
    [thread] = owner.call("thread.list")
    assert [row["text"] for row in owner.call("thread.get", thread=thread["id"])["messages"]] == ["second", "first"]

    with talker.store() as store:
        store.execute("UPDATE posts SET text = ? WHERE text = 'That was long.'", [BOMB])
    assert ["markdown" in post for post in owner.call("thread.get", thread=thread["id"])["posts"]] == [False, True]


def test_a_running_command_its_jobs_and_the_whole_diff(coding, model, open_page):
    thimble = coding({"list.txt": "one\ntwo\nthree\n", "other.txt": "-- note\nred\n"}, env=model.env)
    thimble.run("repo", "variable", "acme/shop", "KEY", "hidden-value")
    model.script(
        call("write_file", path="list.txt", content="one\nthree\n"),
        call("bash", command="sed -i '1d;s/red/green/' other.txt; echo $KEY >new.txt"),
        call("bash", command="sleep 601", background=True),
        call("bash", command="sleep 602", background=True),
        call("bash", command="echo line-$((6 * 7)) $KEY; sleep 1; seq 400000; echo end-$((6 * 7)); sleep 600"),
    )
    owner = owner_of(thimble)
    thread = owner.call("playground.send", text="change it")["thread"]
    page = open_page(thimble.json("login")["link"])
    page.get_by_role("link", name="change it").click()
    live = page.get_by_role("group", name="Output so far")
    expect(live).to_contain_text(re.compile(r"line-42 \[masked:KEY\].*left out.*end-42", re.S))
    assert live.evaluate("e => e.firstChild.getBoundingClientRect().bottom - e.getBoundingClientRect().bottom") < 1
    page.inspect("thread-running")
    assert "end-42" in owner.call("thread.get", thread=thread)["steps"][0]["output"]
    page.press("Stop")
    page.shows("Idle")

    page.locator("summary", has_text="list.txt").click()
    expect(page.locator(".step :is(.added, .removed)")).to_have_text(["-two"])
    page.get_by_text("All changes").click()
    changes = ["-two", "+[masked:KEY]", "--- note", "-red", "+green"]
    expect(page.locator(".thread-changes :is(.added, .removed)")).to_have_text(changes)

    owner.call("playground.send", thread=owner.call("thread.list")[0]["address"], text="!run sleep 603 &")
    jobs = page.get_by_role("list", name="Background jobs").get_by_role("listitem")
    expect(jobs).to_contain_text(["sleep 601", "sleep 602", "sleep 603"])
    page.shows("Idle")
    page.inspect("thread-changes")
    page.press("Stop job 2")
    expect(jobs).to_contain_text(["sleep 601", "sleep 603"])
    expect(jobs).to_have_count(2)
    assert outcomes(thimble, "job.stop") == ["done"]
    assert owner.post("thread.stop_job", thread=thread, job=99).code == "not_found"

    def state():
        return owner.call("thread.get", thread=thread)["workspace"]["state"]

    thimble.configure(idle_sleep_s=1)
    wait_until(lambda: state() == "asleep", "the workspace to sleep")
    thimble.configure(idle_sleep_s=300)
    [asleep] = owner.call("thread.diff", thread=thread)
    assert ("+green" in asleep["diff"], asleep["problem"], state()) == (True, None, "asleep")
    thimble.run("grant", "remove", "acme/shop")
    [revoked] = owner.call("thread.diff", thread=thread)
    assert (revoked["diff"], revoked["problem"]["code"]) == ("", "repo_not_granted")


def test_the_diff_of_a_thread_without_a_workspace_comes_in_pages(new_thimble, new_remote, model):
    thimble = new_thimble(model.env).start()
    thimble.grant("acme/shop", new_remote("shop", {"a.txt": "one\ntwo\n", "long.txt": "an old line\n" * 30_000}))
    model.script(
        call("write_file", path="a.txt", content="one\n"), call("push"), call("remove_file", path="long.txt"), "Done."
    )
    thimble.ask("tidy up")
    owner = owner_of(thimble)
    [first] = owner.call("thread.diff", thread="main")
    [rest] = owner.call("thread.diff", thread="main", repo="acme/shop", offset=first["next_offset"])
    lines = (first["diff"] + rest["diff"]).splitlines()
    assert (lines.count("-two"), lines.count("-an old line"), rest["next_offset"]) == (1, 30_000, 0)
    assert owner.call("thread.get", thread="main")["steps"][-1]["result"]["diff"] == "@@ -1,2 +1,1 @@\n one\n-two\n"


def test_work_is_found_and_accounted_for(new_thimble, github, slack, model, installation, open_page):
    project = OnGitHub(github, "acme/shop", {".thimble/check": "true", ".thimble/setup": "true"})
    thimble = new_thimble(model.env | slack.env | github.app_env).start()
    thimble.configure(receipts=True, pull_poll_s=1, pull_poll_max_s=1, slack_pacing=False)
    thimble.grant("acme/shop")
    thimble.enable(installation, spares=True, spare_count=1)
    slack.wait_connected()
    owner = owner_of(thimble)
    model.script(
        call("bash", command="exit 3"),
        call("write_file", path="a", content="a"),
        call("push"),
        call("open_pull_request", title="Round the Größe", body="Rounded."),
        "Shipped.",
        "Hello.",
    )
    slack.mention("fix the rounding of GRÖSSE", user="U02").wait_for("Shipped.")
    thimble.ask("just talking")
    wait_until(lambda: owner.call("usage.get")["total"]["receipts"], "the receipt")
    project.merge()
    wait_until(lambda: outcomes(thimble, "workspace.remove"), "the merge to be seen")
    wait_until(lambda: owner.call("usage.get")["total"]["spare_ms"], "a base")

    page = open_page(thimble.json("login")["link"])
    for words in ["rounding", "bob ray", "ACME/shop Bob ounding", "grösse", "Ö", "bo", '"fix the"']:
        assert [row["id"] for row in owner.call("thread.list", search=words)] == [1], words
    for words in ["bob talking", '"the fix"', 'NOT " * OR (']:
        assert owner.call("thread.list", search=words) == [], words
    page.field("Search the threads").fill("Bob")
    expect(page.locator("tbody tr")).to_contain_text(["fix the rounding"])
    expect(page.locator("tbody tr")).to_have_count(1)
    page.inspect("threads-search")
    page.get_by_role("link", name="fix the rounding").click()
    expect(page.locator(".about")).to_contain_text(re.compile("for receipts.*Receipt: passed.*Pull request #1 merged"))
    page.get_by_text("All changes").click()
    expect(page.locator(".thread-changes .added")).to_have_text(["+a"])
    expect(page.locator(".thread-changes .note")).to_have_count(0)
    page.inspect("thread-merged")

    page.go("History")
    page.field("Search the history").fill("bob failed acme/shop")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Bob Ray.*exit 3.*Ran, failed")])
    page.inspect("history-search")
    [row] = csv.DictReader(io.StringIO(thimble.run("history", "--csv", "--thread", "1", "--search", "failed").stdout))
    assert (row["outcome"], row["actor"], row["actor_name"]) == ("failed", "slack:U02", "Bob Ray")
    assert re.search(r"Bob Ray .* failed +exit 3", thimble.run("history", "--thread", "1", "--search", "exit 3").stdout)

    usage = owner.call("usage.get")
    worked, talked = (owner.call("thread.get", thread=thread) for thread in (1, 2))
    assert 0 < worked["receipt_ms"] == usage["total"]["receipt_ms"] < worked["code_ms"] == usage["total"]["code_ms"]
    for kind, names in {"people": ["Bob Ray", "operator"], "repos": ["acme/shop", ""]}.items():
        figures = [
            (row["name"], row["cost_micros"], row["pulls_merged"], row["receipts_passed"]) for row in usage[kind]
        ]
        assert figures == [(names[0], worked["cost_micros"], 1, 1), (names[1], talked["cost_micros"], 0, 0)]
    assert usage["agents"][0]["cost_per_merged_micros"] == worked["cost_micros"] + talked["cost_micros"]
    assert usage["merged"][0]["cost_micros"] == worked["cost_micros"]
    assert owner.call("usage.get", month="2001-01")["people"] == []
    assert owner.post("usage.get", month="January").code == "invalid"
    page.go("Usage")
    for name in ["Bob Ray", "default", "acme/shop"]:
        expect(page.get_by_role("row", name=name).first).to_contain_text("1 of 1")
    page.shows("Code time of receipts")
    page.shows("Building spares")
    page.inspect("usage-results")
