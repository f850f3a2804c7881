"""What the tests of the model's loop share."""

import subprocess

import pytest

from standins.model import call

PLAN = call("update_plan", steps=[{"title": "Work", "status": "in_progress"}])  # a call that needs no workspace
every_protocol = pytest.mark.parametrize("model", ["anthropic", "openai", "chat"], indirect=True)


def actions_of(thimble):
    return [row["action"] for row in thimble.json("history")]


def connect(thimble, status=0, **values):
    """Saves the values, which apply from the next step."""
    lines = "".join(f"{name}={value}\n" for name, value in values.items())
    command = [thimble.program, "connection", "set"]
    done = subprocess.run(command, input=lines, env=thimble.env, text=True, capture_output=True)
    assert done.returncode == status, done.stderr
    return done


def posts_of(thimble):
    with thimble.store() as store:
        return [text for (text,) in store.execute("SELECT text FROM posts ORDER BY id")]


def usage_of(thimble):
    columns = "sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(output_tokens), sum(cost_micros)"
    with thimble.store() as store:
        sums = store.execute(f"SELECT {columns} FROM usage").fetchone()
    return dict(zip(("input", "read", "written", "output", "micros"), sums, strict=True))
