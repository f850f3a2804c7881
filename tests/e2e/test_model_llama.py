"""The doctor against a real llama-server, whose model answers but cannot call tools."""

import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from harness.service import OPENER, PROJECT
from harness.shared import CACHE, made_once, skip_outside_ci
from harness.waiting import free_port, wait_until

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def install(folder):
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", folder, "--override-channels"]
    subprocess.run([*create, "-c", "conda-forge", "llama.cpp=9222=cpu*"], check=True)
    python = folder / "converter/bin/python"
    subprocess.run([sys.executable, "-m", "venv", folder / "converter"], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "gguf", "huggingface_hub", "safetensors"], check=True)
    subprocess.run([python, "-P", PROJECT / "tests/harness/write_gguf.py", MODEL, folder / "model.gguf"], check=True)


def is_ready(url):
    with suppress(OSError), OPENER.open(f"{url}/health"):
        return True
    return False


@pytest.fixture(scope="module")
def llama():
    """Its base URL."""
    if not shutil.which("micromamba"):
        skip_outside_ci("llama.cpp comes from conda-forge, and this machine has no micromamba")
    folder, port = made_once(CACHE / "llama", install), free_port()
    options = f"--jinja --ctx-size 8192 --parallel 1 --threads 1 --temp 0 --host 127.0.0.1 --port {port}".split()
    with subprocess.Popen([folder / "bin/llama-server", "-m", folder / "model.gguf", *options]) as server:
        try:
            wait_until(lambda: is_ready(f"http://127.0.0.1:{port}/v1"), "llama-server")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.parametrize("protocol", ["chat", "anthropic", "openai"])
def test_the_doctor_fails_with_the_cause(llama, new_thimble, protocol):
    thimble = new_thimble({"THIMBLE_MODEL": f"{protocol}/local", "THIMBLE_MODEL_URL": llama})
    said = thimble.run("doctor", "model", status=1).stdout
    print(said)
    assert "made no call" in said and "never saw the tools" in said and "trained to call tools" in said
