"""`./run lint` keeps each folder to those below it."""

import subprocess

import pytest

from harness.service import PROJECT


@pytest.mark.parametrize(
    ("path", "header", "passes"),
    [
        ("bot/tools/a.c", '"bot/repos/repos.h"', True),
        ("bot/repos/spares/a.c", '"bot/repos/repos.h"', True),
        ("bot/store/a.c", "<sqlite3.h>", True),
        ("admin/a.c", '"bot/app/bot.h"', True),
        ("bot/repos/a.c", '"bot/tools/tool.h"', False),
        ("bot/repos/a.h", "<bot/tools/tool.h>", False),
        ("bot/repos/a.c", '"../tools/tool.h"', False),
        ("bot/chat/a.c", '"bot/app/bot.h"', False),
        ("base/a.c", '"workspace/protocol/layout.h"', False),
        ("admin/a.c", '"bot/store/sql.h"', False),
        ("bot/agent/a.c", "<sqlite3.h>", False),
        ("bot/unheard_of/a.c", '"base/error.h"', False),
    ],
)
def test_an_include_may_only_point_downwards(tmp_path, path, header, passes):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include {header}\n")
    done = subprocess.run([PROJECT / "scripts/layers.sh", path], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0, done.stdout.startswith(f"{path}:1: ")) == (passes, not passes)
