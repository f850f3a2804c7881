"""Commands and background jobs, as a person or the model runs them."""

import re

import pytest

from fixtures.workspaces import descendants
from harness.waiting import wait_until

ESCAPING_SERVER = "(setsid sh -c 'python3 -m http.server 8080 & wait' >/dev/null 2>&1 &); "
AWAIT_SERVER = "until curl -so /dev/null localhost:8080; do sleep 0.05; done; "
LEFT_OF_SERVER = "!run echo processes=$(pgrep -cf 'http.serve[r]'); curl -s localhost:8080; echo curl=$?"


def test_command_ends_with_its_shell_and_what_it_left_goes_on(coding):
    thimble = coding()
    assert "job 1" in thimble.ask("!run sleep 600 &")
    # More than a pipe holds, written only after the shell has gone.
    noisy = "(until [ -e /tmp/go ]; do sleep 0.05; done; seq 100000 && touch /tmp/done; sleep 600) & echo started"
    assert "started" in thimble.ask(f"!run {noisy}")
    assert "survived" in thimble.ask("!run touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.05; done; echo survived")
    jobs = thimble.ask("!jobs")
    assert "Job 1 (sleep 600 &): running" in jobs and jobs.count("running for") == 2


def test_background_jobs_are_listed_read_and_stopped(coding, model):
    thimble = coding(env=model.env)

    def jobs(**args):
        return model.run_tool(thimble, "jobs", **args).text

    assert "no background jobs" in jobs()
    assert "job 1" in model.run_tool(thimble, "bash", command="python3 -m http.server 8080", background=True).text
    assert "README.md" in thimble.ask(f"!run {AWAIT_SERVER} curl -s localhost:8080")
    assert "listening on port 8080\n" in jobs(action="list") + "\n"
    assert '"GET / HTTP/1.1" 200' in jobs(action="read", job=1)
    assert "no new output" in jobs(action="read", job=1)

    model.run_tool(thimble, "bash", command="sleep 0.3; echo built-$((6*7)); exit 4", background=True)
    finished = jobs(action="read", job=2, wait_s=60)
    assert "exited with status 4" in finished and "built-42" in finished

    assert "stopped after" in jobs(action="stop", job=1)
    assert "processes=0\ncurl=7" in thimble.ask(LEFT_OF_SERVER)
    assert "not_found: " in jobs(action="stop", job=9)
    assert "invalid: " in jobs(action="stop")


def test_nothing_waits_for_a_person(coding):
    thimble = coding(command_timeout_s=60)
    assert "after-cat" in thimble.ask("!run cat; read -r line; echo after-cat")
    assert "not a tty" in thimble.ask("!run tty")
    assert "empty commit message" in thimble.ask("!run echo x >> README.md; git commit -a")
    commits = "for n in $(seq 200); do git commit -q --allow-empty -m step-$n; done; git log --format=%s"
    assert "step-200\nstep-199" in thimble.ask(f"!run {commits}")
    assert "____" in thimble.ask("!run npx cowsay@1.6.0 hello")
    folders = "$HOME $XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME $XDG_RUNTIME_DIR"
    written = thimble.ask(f"!run for folder in {folders}; do touch $folder/x && echo wrote $folder; done")
    assert written.count("wrote /") == 6 and "wrote /workspace" not in written


def test_failures_are_explained(coding):
    thimble = coding()
    assert "oops\n[exit status 3]" in thimble.ask(r"!run printf '\033[31moops\033[0m' >&2; exit 3")
    assert "```\ndone\n```" in thimble.ask(r"!run printf '50%%\rdone'")
    assert "SIGSEGV" in thimble.ask("!run kill -SEGV $$")
    missing = thimble.ask("!run cobolc --version")
    assert re.search("tool_missing:.*cobolc", missing) and "thimble sandbox install" in missing


def test_stop_ends_the_whole_tree_and_a_second_one_the_jobs(coding):
    thimble = coding()
    thimble.ask("!run sleep 601 &")
    running = thimble.popen(
        "ask", "--thread", "main", f"!run {ESCAPING_SERVER} {AWAIT_SERVER} touch /tmp/up; sleep 600"
    )
    wait_until(lambda: list(thimble.state.glob("host/*/*/tmp/up")), "the server to listen")
    assert "Background jobs are still running" in thimble.ask("stop")
    assert "stopped" in running.communicate(timeout=60)[0].lower()
    assert "processes=0\ncurl=7" in thimble.ask(LEFT_OF_SERVER)
    assert "(sleep 601 &): running" in thimble.ask("!jobs")

    assert descendants(thimble, "sleep")
    assert "Ended the background jobs" in thimble.ask("stop")
    assert not descendants(thimble, "sleep")
    assert "Nothing is running" in thimble.ask("stop")


def test_time_limit_ends_the_whole_tree_and_keeps_the_output(coding, model):
    thimble = coding(env=model.env)
    own_limit = model.run_tool(thimble, "bash", command="sleep 600", timeout_s=1).text
    assert "timed_out" in own_limit and "timeout_s" in own_limit and "command_timeout_s" not in own_limit
    thimble.configure(command_timeout_s=3)
    reply = thimble.ask(f"!run echo began-$((6*7)); {ESCAPING_SERVER} sleep 600")
    assert "began-42" in reply and "timed_out" in reply and "command_timeout_s" in reply
    thimble.configure(command_timeout_s=60)
    assert "processes=0\ncurl=7" in thimble.ask(LEFT_OF_SERVER)


@pytest.mark.parametrize("separator", [r"\n", ","])
def test_long_output_keeps_head_and_tail_and_is_saved_whole(coding, model, separator):
    thimble = coding(env=model.env)
    command = f"printf '%s{separator}' first $(seq 400000) last"
    text = model.run_tool(thimble, "bash", command=command).text
    assert len(text) < 31000 and "first" in text and "last" in text and text.count("left out") == 1
    saved = re.search(r"the whole output is in (\S+)", text)[1]
    assert "same=0" in thimble.ask(f"!run {command} | cmp - {saved}; echo same=$?")


def test_output_limit_ends_commands_and_jobs(coding):
    thimble = coding(command_output_mb=1)
    reply = thimble.ask("!run yes")
    assert "limit_reached" in reply and "command_output_mb" in reply
    thimble.ask("!run (until [ -e /tmp/go ]; do sleep 0.05; done; yes) &")
    thimble.ask("!run touch /tmp/go")
    wait_until(lambda: "command_output_mb" in thimble.ask("!jobs"), "the job to be ended")
