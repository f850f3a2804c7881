"""Writes this version's sample: `./run test tests/backups/make_sample.py`. Never remake an older one."""

import lzma

from backups import SAMPLES, add_sample_repo
from fixtures.git import shell


def test_make_sample(new_thimble, github, model, installation, folder):
    add_sample_repo(github)
    thimble = new_thimble(github.token_env | model.env).start()
    thimble.grant("acme/shop")
    thimble.enable(installation)
    (thimble.folder / "notes.txt").write_text("attached\n")
    model.script("I will remember the blue door.")
    thimble.ask("remember the blue door", "--file", "notes.txt")
    shell(thimble, "echo committed >work; git add work; git commit -qm Unpushed; echo untracked >draft")
    thimble.run("backup", folder / "backup.tar")

    with thimble.store() as store:
        (last,) = store.execute("SELECT max(name) FROM migrations").fetchone()
    content = (folder / "backup.tar").read_bytes()
    assert str(folder).encode() not in content
    (SAMPLES / f"{last[:3]}.tar.xz").write_bytes(lzma.compress(content, preset=9 | lzma.PRESET_EXTREME))
