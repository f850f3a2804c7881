"""Fixtures for every black-box test. Those of one area are in fixtures/."""

import os
import shutil
from pathlib import Path

import pytest

from harness.remotes import Remote
from harness.service import Thimble
from harness.shared import made_once, temporary_folder

pytest.register_assert_rewrite("harness.main_job", "harness.fleet", "harness.installed")
pytest_plugins = [f"fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/[a-z]*.py"))]


@pytest.fixture
def folder():
    """Like tmp_path, but Thimble's unprivileged worker can enter it."""
    with temporary_folder() as path:
        yield path


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """The result of one real `thimble sandbox install`."""

    def install(target):
        with temporary_folder() as scratch:
            thimble = Thimble(scratch)
            thimble.run("sandbox", "install")
            shutil.copytree(thimble.state / "install", target, symlinks=True)

    base = tmp_path_factory.getbasetemp()
    return made_once((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "installation", install)


@pytest.fixture
def new_thimble(folder):
    """Makes installations that are not started yet, and stops them afterwards."""
    made = []

    def make(env=None, user=None):
        made.append(Thimble(folder / f"thimble{len(made)}", env, user))
        return made[-1]

    yield make
    for thimble in made:
        print(thimble.log()[-20000:])
        thimble.stop()


@pytest.fixture
def new_remote(folder):
    return lambda name, files=None, **options: Remote(folder / "remotes" / f"{name}.git", files, **options)


@pytest.fixture
def coding(new_thimble, new_remote, installation):
    """Starts a service whose coding sandbox is On, with `files` granted as acme/shop. Its `remote` is that."""

    def start(files=None, env=None, **settings):
        thimble = new_thimble(env).start()
        thimble.remote = new_remote("shop", files or {"README.md": "# Shop\n"})
        thimble.grant("acme/shop", thimble.remote)
        thimble.enable(installation)
        thimble.configure(**settings)
        return thimble

    return start
