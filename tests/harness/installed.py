"""An installed Thimble, commanded as root on a `Root` or a `Machine`."""

import shlex
import subprocess
from contextlib import contextmanager

from fixtures.slack import QUICK
from harness.waiting import wait_until

ENV_FILE = "/etc/thimble/thimble.env"


def write_env_file(system, variables, path=ENV_FILE):
    lines = "".join(f"{name}={value}\n" for name, value in variables.items())
    system.run(f"mkdir -p /etc/thimble && printf %s {shlex.quote(lines)} >>{path}")


def switch_on(system, repo, program="thimble"):
    """The README's steps from a connected service to one that runs code."""
    steps = [f"config set {key} {str(value).lower()}" for key, value in QUICK.items()]
    steps += [f"grant add {repo.name}", "agent set default --channels C01"]
    steps += ["sandbox install", "sandbox enable --confirm-ready"]
    system.run(" && ".join(f"{program} {step}" for step in steps))


@contextmanager
def serving(root, program="thimble"):
    """`thimble serve` in a root that has no systemd. It must end cleanly on SIGTERM."""
    log = root.path.with_name("serve.log")
    script = f"{program} serve </dev/null & read -r; kill $! && wait $!"
    with log.open("w") as output:
        process = subprocess.Popen([*root.entry, "bash", "-c", script], stdin=subprocess.PIPE, stderr=output)
    try:
        wait_until(lambda: "ready on" in log.read_text() or process.poll() is not None, "the service to be ready")
        yield
    finally:
        process.communicate(timeout=180)
        print(log.read_text())
    assert process.returncode == 0
