"""The README's commands, on systems that have none of this machine's packages."""

import re

import pytest

from harness.main_job import GREEN, pixels_of
from harness.roots import CODENAMES, Root, copy_project, scratch_folder

pytestmark = [pytest.mark.slow, pytest.mark.timeout(4 * 3600)]
CHECKOUT = "/root/thimble"


@pytest.fixture(scope="module", params=CODENAMES, ids=lambda release: f"debian{release}")
def root(request):
    """Shared by a release's tests, which run in the README's order. Each also works alone."""
    with scratch_folder(f"debian{request.param}") as folder:
        root = Root.fresh(request.param, folder / "root")
        root.run("! command -v cc cmake git node python3 bwrap")
        copy_project(root / CHECKOUT)
        yield root


def test_run_demo(root):
    assert "The button is green, the tests pass and the branch is pushed" in root.run(f"cd {CHECKOUT} && ./run demo")
    assert pixels_of((root / CHECKOUT / "build/demo/screenshot.png").read_bytes(), GREEN) > 5000


def test_run_test(root):
    printed = root.run(f"cd {CHECKOUT} && ./run test")
    assert "100% tests passed" in printed
    assert re.search(r"\b\d{3,} passed", printed.splitlines()[-1])
