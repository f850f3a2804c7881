"""Private registries on loopback, as an admin adds them."""

import subprocess


def try_registry(thimble, name, lane, url, token, *options):
    options = ["--address", "127.0.0.1", *options, *(["--token-stdin"] if token else [])]
    command = [thimble.program, "registry", "add", name, lane, url, *options]
    return subprocess.run(command, input=token or "", env=thimble.env, text=True, capture_output=True, check=False)


def add_registry(thimble, lane, url, token=None):
    try_registry(thimble, "ours", lane, url, token).check_returncode()
