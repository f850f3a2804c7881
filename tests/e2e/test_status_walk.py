"""A seeded walk through the sandbox's actions, checked at each step against the tables of docs/admin.md."""

import random
import shutil
from dataclasses import dataclass

from harness.service import FOREGROUND_ONLY

STEPS = 150


@dataclass
class Expected:
    installed: bool = False
    requested: bool = False
    enabled: bool = False
    granted: bool = False

    def status(self):
        rows = [
            (self.requested and not self.installed, "Redeploy required"),
            (not self.installed, "Not installed in this deployment"),
            (self.enabled and not self.granted, "On, setup required"),
            (self.enabled, "On"),
            (True, "Installed but off"),
        ]
        return next(label for matches, label in rows if matches)


def test_any_order_of_actions_follows_the_table(new_thimble, new_remote, installation):
    thimble, remote, expected = new_thimble().start(), new_remote("shop", {"README.md": "# Shop\n"}), Expected()
    thimble.configure(**FOREGROUND_ONLY)
    present, away = thimble.state / "install", thimble.folder / "install"
    shutil.copytree(installation, away, symlinks=True)

    def request():
        thimble.run("sandbox", "request", status=int(expected.installed))
        expected.requested |= not expected.installed

    def cancel():
        thimble.run("sandbox", "cancel")
        expected.requested = expected.enabled = False

    def enable():
        ready = expected.installed and expected.granted
        thimble.run("sandbox", "enable", "--confirm-ready", status=int(not ready))
        expected.enabled |= ready
        expected.requested &= not ready

    def enable_unconfirmed():
        thimble.run("sandbox", "enable", status=1)

    def disable():
        thimble.run("sandbox", "disable")
        expected.enabled = False

    def install_or_lose():
        away.rename(present) if not expected.installed else present.rename(away)
        expected.installed = not expected.installed

    def grant_or_revoke():
        thimble.run("grant", "remove", "acme/shop") if expected.granted else thimble.grant("acme/shop", remote)
        expected.granted = not expected.granted

    def crash():
        thimble.kill()
        thimble.start()

    weights = {request: 4, cancel: 2, enable: 10, enable_unconfirmed: 2, disable: 2}
    weights |= {install_or_lose: 4, grant_or_revoke: 5, crash: 1}
    walked, seen = [], set()
    for action in random.Random(1).choices(list(weights), list(weights.values()), k=STEPS):
        walked.append(action.__name__)
        action()
        assert thimble.json("sandbox", "status")["status"] == expected.status(), walked
        seen.add(expected.status())
    assert len(seen) == 5
