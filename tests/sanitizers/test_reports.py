"""A sanitized run that is silent means something: every kind of fault, in every kind of process, is heard."""

import os
import signal
import subprocess
import sys

import pytest

from fixtures.sanitizers import CANARY, take_reports
from fixtures.workspaces import descendants
from harness.service import CLEAN_ENV, PROGRAM, PROJECT
from harness.waiting import wait_until

HEARD = {
    "asan": [
        ("use-after-free", "heap-use-after-free"),
        ("overflow", "signed integer overflow"),
        ("leak", "detected memory leaks"),
        ("critical", "AddressSanitizer: TRAP"),
    ],
    "tsan": [("race", "data race"), ("json-race", "data race")],
}


@pytest.mark.parametrize(("fault", "words"), HEARD[PROGRAM.parent.name])
def test_a_fault_in_a_helper_is_reported(pytestconfig, fault, words):
    subprocess.run([CANARY, fault], env=CLEAN_ENV, check=True)
    assert words in take_reports(pytestconfig)


@pytest.mark.parametrize("name", ["thimble-gateway", "thimble-host", "thimble-keeper"])
def test_a_crash_of_a_real_helper_is_reported(pytestconfig, coding, name):
    thimble = coding()
    assert "42" in thimble.ask("!run echo $((6*7))")
    helper = descendants(thimble, name)[0]
    os.kill(helper.pid, signal.SIGSEGV)
    wait_until(lambda: not helper.is_alive(), f"{name} to end")
    assert "Sanitizer: SEGV" in take_reports(pytestconfig)


def test_a_report_fails_a_test_that_saw_nothing_wrong(folder):
    fault, words = HEARD[PROGRAM.parent.name][0]
    (folder / "test_unaware.py").write_text(
        "import subprocess\n"
        "from harness.service import CLEAN_ENV\n"
        f"def test_it(): subprocess.run([{str(CANARY)!r}, {fault!r}], env=CLEAN_ENV, check=True)\n"
    )
    env = CLEAN_ENV | {"PYTHONPATH": str(PROJECT / "tests"), "THIMBLE_TEST_PROGRAM": str(PROGRAM)}
    command = [sys.executable, "-m", "pytest", "-p", "fixtures.sanitizers"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "a sanitizer reported" in done.stdout and words in done.stdout, done.stdout
