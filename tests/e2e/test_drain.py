"""Stopping the service lets work in hand finish."""

import signal
import socket

from fixtures.operations import health
from fixtures.slack import QUICK, Hold, wait_seen
from harness.waiting import wait_until


def begin_drain(thimble):
    thimble.process.terminate()
    wait_until(lambda: health(thimble) == (503, "draining"), "the drain to begin")


def test_running_turns_finish_and_new_ones_wait_for_the_next_start(new_thimble, slack, model, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(60)
        thimble = new_thimble(slack.env | model.env | {"NOTIFY_SOCKET": str(folder / "notify")}).start()
        assert systemd.recv(1000) == b"READY=1"
        thimble.configure(**QUICK, drain_s=600)
        slack.wait_connected()
        in_slack, in_terminal = Hold("Finished in Slack."), Hold("Finished in the terminal.")
        model.script(in_slack, in_terminal, "Answered later.", "Answered later.")
        running = slack.mention("take your time")
        in_slack.wait()
        terminal = thimble.popen("ask", "you too")
        in_terminal.wait()
        begin_drain(thimble)
        assert systemd.recv(1000).split() == [b"STOPPING=1", b"STATUS=Draining", b"EXTEND_TIMEOUT_USEC=660000000"]

        late = slack.mention("one more")
        wait_seen(late.root)
        told = thimble.run("ask", "--thread", "late", "and another", status=1).stderr
        assert "shutting down" in told and "message is stored" in told
        in_slack.release()
        in_terminal.release()
        assert thimble.process.wait(60) == 0
        assert (running.texts(), late.texts(), len(model.requests)) == (["Finished in Slack."], [], 2)
        assert not any(post.buttons for post in running.progress())
        assert (terminal.communicate()[0], terminal.returncode) == ("Finished in the terminal.\n", 0)

        thimble.start()
        late.wait_for("Answered later.")
        wait_until(lambda: len(model.requests) == 4, "the terminal's message to be taken up")
        assert running.texts() == ["Finished in Slack."]


def test_the_time_limit_and_a_second_signal_cut_a_drain_short_and_the_turn_goes_on_later(chat, slack, model):
    first, second = Hold("Never sent."), Hold("Never sent.")
    model.script(first, second, "Finished.")
    thread = slack.mention("take your time")
    first.wait()
    chat.configure(drain_s=1)
    chat.process.terminate()
    assert chat.process.wait(60) == 0

    chat.start().configure(drain_s=600)
    second.wait()
    begin_drain(chat)
    chat.process.terminate()
    assert chat.process.wait(60) == 0

    chat.start()
    thread.wait_for("Finished.")
    assert thread.texts() == ["Finished."]


def test_a_command_keeps_its_workspace_while_the_service_drains(coding):
    thimble = coding()
    asking = thimble.popen("ask", "!run touch /tmp/began; until test -e /tmp/go; do sleep 0.05; done; echo $((6 * 7))")
    (began,) = wait_until(lambda: list(thimble.state.glob("host/disks/*/tmp/began")), "the command to begin")
    begin_drain(thimble)
    began.with_name("go").touch()
    assert ("\n42\n" in asking.communicate()[0], asking.returncode) == (True, 0)
    assert thimble.process.wait(60) == 0


def test_under_nohup_a_hangup_does_not_stop_the_service(new_thimble):
    thimble = new_thimble()
    thimble.launcher = ["nohup"]
    thimble.start().process.send_signal(signal.SIGHUP)
    thimble.run("ask", "help")
    assert health(thimble) == (200, "ok")
