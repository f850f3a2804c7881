"""Things that are made once and shared by every test process."""

import fcntl
import os
import shutil

import pytest


def made_once(folder, make):
    """Calls make(folder) unless an earlier call finished, and returns the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder.with_name(folder.name + ".done")
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            done.touch()
    return folder


def skip_outside_ci(reason):
    """For what a user's machine may lack but CI must have."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
