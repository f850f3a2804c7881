"""The sandbox's status, roles, budgets, and changes that take effect at once."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixtures.slack import QUICK
from harness.waiting import wait_until
from standins.model import call


def status(thimble):
    return thimble.json("sandbox", "status")["status"]


def start_long_command(thimble, thread="main"):
    process = thimble.popen("ask", "--thread", thread, "!run touch ~/started; sleep 600")
    wait_until(lambda: list(thimble.state.glob("host/disks/????????????????/home/started")), "the command to start")
    return process


def test_the_status_follows_the_handshake(new_thimble, new_remote, installation):
    thimble = new_thimble().start()
    install = thimble.state / "install"
    assert status(thimble) == "Not installed in this deployment"
    assert "Not installed" in thimble.run("sandbox", "enable", "--confirm-ready", status=1).stderr
    assert thimble.json("sandbox", "request")["status"] == "Redeploy required"
    assert thimble.json("sandbox", "check")["status"] == "Redeploy required"
    assert thimble.json("sandbox", "cancel")["status"] == "Not installed in this deployment"

    thimble.run("sandbox", "request")
    shutil.copytree(installation, install, symlinks=True)
    assert status(thimble) == "Installed but off"
    refusal = thimble.run("sandbox", "enable", "--confirm-ready", status=1).stderr
    assert "not_configured" in refusal and "thimble grant add" in refusal and status(thimble) == "Installed but off"
    remote = new_remote("shop", {"README.md": "# Shop\n"})
    thimble.grant("acme/shop", remote)
    assert "--confirm-ready" in thimble.run("sandbox", "enable", status=1).stderr
    assert "Installed but off" in thimble.ask("!run true", thread="early")
    assert thimble.json("sandbox", "enable", "--confirm-ready")["status"] == "On"
    assert "Start a new thread" in thimble.ask("!run true", thread="early")

    thimble.run("grant", "remove", "acme/shop")
    assert status(thimble) == "On, setup required"
    thimble.grant("acme/shop", remote)
    refusal = thimble.run("sandbox", "remove", status=1).stderr
    assert "conflict" in refusal and "thimble sandbox disable" in refusal and install.exists()
    thimble.stop()
    assert status(thimble.start()) == "On"

    shutil.rmtree(install)
    assert status(thimble) == "Not installed in this deployment"
    shutil.copytree(installation, install, symlinks=True)
    assert status(thimble) == "On", "reading the status changed nothing"
    thimble.run("sandbox", "disable")
    assert "Not installed in this deployment" in thimble.run("sandbox", "remove").stdout
    assert not install.exists()
    shutil.copytree(installation, install, symlinks=True)
    assert status(thimble) == "Installed but off"


@pytest.mark.parametrize(
    ("change", "code", "undo"),
    [
        (["pause"], "paused", ["resume"]),
        (["pause", "--agent", "default"], "paused", ["resume", "--agent", "default"]),
        (["sandbox", "disable"], "sandbox_off", ["sandbox", "enable", "--confirm-ready"]),
        (["grant", "remove", "acme/shop"], "repo_not_granted", None),
    ],
    ids=["pause", "pause-one-agent", "disable", "revoke"],
)
def test_a_change_stops_running_work_at_once_and_keeps_the_files(coding, change, code, undo):
    thimble = coding()
    running = start_long_command(thimble)
    thimble.run(*change)
    assert f"`{code}`" in running.communicate()[0]
    assert f"`{code}`" in thimble.ask("!run true")
    assert code in [row["outcome"] for row in thimble.json("history", "--thread", "main")]

    thimble.run(*undo) if undo else thimble.grant("acme/shop", thimble.remote)
    assert "started" in thimble.ask("!run ls ~")


def test_stop_drops_waiting_messages_and_lists_what_was_pushed(coding):
    thimble = coding()
    thimble.ask("!run echo change > file; git add .")
    thimble.ask("!push A change")
    running = start_long_command(thimble)
    waiting = thimble.popen("ask", "--thread", "main", "!run touch ~/never")
    wait_until(lambda: "Messages waiting: 1" in thimble.ask("status"), "the second message to queue")

    answer = thimble.ask("Stop.")
    [branch] = thimble.remote.branches("thimble/")
    assert "Dropped 1 waiting message" in answer
    assert f"Stopped. Already pushed:\n- acme/shop: `{branch}`, pushed at `{thimble.remote.tip(branch)[:10]}`" in answer
    assert (running.wait(), waiting.wait()) == (1, 1)
    assert "never" not in thimble.ask("!run ls ~")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_command_cut_off_by_a_restart_is_reported_and_not_run_again(coding, ending):
    thimble = coding()
    running = start_long_command(thimble)
    getattr(thimble, ending)()
    assert "The message is stored" in running.communicate()[1]
    thimble.start()
    thimble.ask("!run true")
    steps = [(row["subject"], row["outcome"]) for row in thimble.json("history", "--search", "bash")]
    assert steps == [("true", "done"), ("touch ~/started; sleep 600", "interrupted")]


def test_fifty_threads_racing_for_ten_sessions_get_exactly_ten(coding):
    thimble = coding(session_cap=10)
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda n: thimble.ask("!run echo ran-$((6 * 7))", thread=f"t{n}"), range(50)))
    winners = [n for n, answer in enumerate(answers) if "ran-42" in answer and "standard tier" not in answer]
    assert len(winners) == 10
    assert sum("`session_cap_reached`" in answer for answer in answers) == 40
    assert "again" in thimble.ask("!run echo again", thread=f"t{winners[0]}")
    assert thimble.json("sandbox", "status")["sessions_this_month"] == 10


def test_the_code_budget_holds_in_a_workspace_until_the_month_ends(coding):
    thimble = coding(code_budget_min=1)
    thimble.ask("!run sleep 0.1")

    def edit_usage(change):
        thimble.stop()
        with thimble.store() as store:
            assert store.execute(f"UPDATE usage_days SET {change} WHERE code_ms >= 100").rowcount == 1
        thimble.start()

    edit_usage("code_ms = 60000")
    refused = thimble.ask("!run echo ran-$((6 * 7))")
    assert "`budget_exhausted`" in refused and "ran-42" not in refused
    edit_usage("day = date(day, 'start of month', '-1 day')")
    assert "ran-42" in thimble.ask("!run echo ran-$((6 * 7))")


def test_authority_is_that_of_each_message(coding, slack, model):
    thimble = coding(env=slack.env | model.env, **QUICK)
    slack.wait_connected()
    thread = slack.mention("!run echo ran-$((6 * 7))")
    thread.wait_for("ran-42")
    thread.mention("!allow pkg.example.test")
    thread.wait_for("admin.configure")
    assert thimble.json("network", "list")["hosts"] == []

    thimble.run("people", "permit", "member", "run_code", "off")
    model.script(call("bash", command="true"), call("read_rules"), call("read_history"), "I may not run code.")
    thread.mention("run it again")
    thread.wait_for("I may not run code.")
    assert "permission_denied" in model.results[0]
    assert '"may_run_code":false' in model.results[1]
    assert "bash true: permission_denied" in model.results[2]

    thimble.run("people", "set", "U01", "admin")
    thread.mention("!allow pkg.example.test")
    thread.wait_for("may now reach")
    [allowed] = thimble.json("network", "list")["hosts"]
    assert (allowed["host"], allowed["access"]) == ("pkg.example.test", "download-only")


def test_the_agent_can_preview_an_action_without_doing_it(coding, model):
    thimble = coding(env=model.env, session_cap=1)
    thimble.run("network", "allow", "pkg.example.test")

    def preview(action, **args):
        return model.run_tool(thimble, "preview_action", action=action, **args).text

    assert "would be allowed" in preview("use_workspace")
    assert "would be allowed" in preview("reach_host", host="pkg.example.test")
    assert "refused.\nhost_not_allowed" in preview("reach_host", host="pkg.example.test:8443")
    assert thimble.json("sandbox", "status")["sessions_this_month"] == 0
    thimble.ask("!run true", thread="other")
    assert "refused.\nsession_cap_reached" in preview("use_workspace")
    assert "refused.\nrepo_not_granted" in preview("read_repo", repo="acme/vault")
    assert "refused.\nbranch_not_allowed" in preview("push", branch="main")
    assert "would be allowed" in preview("push", branch="thimble/new")
    assert "refused.\nsession_cap_reached" in preview("reach_host", host="pkg.example.test")
