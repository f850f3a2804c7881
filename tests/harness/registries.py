"""Private registries on loopback, as an admin adds them."""

import subprocess


def add_registry(thimble, lane, url, token=None):
    options = ["--address", "127.0.0.1", *(["--token-stdin"] if token else [])]
    command = [thimble.program, "registry", "add", "ours", lane, url, *options]
    subprocess.run(command, input=token or "", env=thimble.env, text=True, stdout=subprocess.DEVNULL, check=True)
