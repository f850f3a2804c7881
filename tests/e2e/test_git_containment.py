"""Git gives a workspace no way out, no token and no other repository."""

import os

from fixtures.git import push, set_hook, shell, value_of


def test_hooks_links_and_configuration_make_nothing_run_outside(coding, folder):
    outside = folder / "outside"
    outside.mkdir()
    outside.chmod(0o777)
    (outside / "private").write_text("private content\n")
    thimble = coding()
    # Inside, the same path leads to the workspace's own /tmp: a mark there shows that the trap works.
    trap = f"{outside}/trap"
    (outside / "trap").write_text(f"#!/bin/sh\ntouch {outside}/sprung\n")
    (outside / "trap").chmod(0o755)
    set_hook(thimble.remote, "post-receive", trap)
    shell(
        thimble,
        f"mkdir -p {outside}; printf '#!/bin/sh\\ntouch {outside}/sprung\\n' >{trap}; chmod +x {trap}; "
        f"for hook in pre-commit pre-push post-commit reference-transaction; do ln -s {trap} .git/hooks/$hook; done; "
        f"for key in core.fsmonitor core.sshCommand credential.helper uploadpack.packObjectsHook diff.trap.textconv; "
        f"do git config $key {trap}; done; git config filter.trap.clean '{trap}; cat'; "
        f"echo '* filter=trap diff=trap' >.gitattributes; ln -s {outside}/private link; ln -s {outside} folder; "
        "git add .",
    )
    branch = push(thimble)
    shell(thimble, f"test -e {outside}/sprung; git fetch -q; echo unpushed >unpushed")
    thimble.run("sandbox", "disable")
    thimble.run("sandbox", "remove")

    assert sorted(path.name for path in outside.iterdir()) == ["private", "trap"]
    assert thimble.remote.read(branch, "link") == f"{outside}/private"
    (saved,) = (thimble.state / "service/saved").iterdir()
    assert b"unpushed" in saved.read_bytes()
    assert b"private content" not in saved.read_bytes()


def test_a_workspace_sees_one_mirror_read_only_and_nothing_unpushed_of_other_threads(coding, new_remote):
    thimble = coding()
    payroll = new_remote("payroll", {"salaries": "private\n"})
    thimble.grant("acme/payroll", payroll)
    thimble.ask("!repo acme/payroll", thread="finance")
    thimble.run("grant", "remove", "acme/payroll")
    mirrors = list((thimble.state / "mirrors").iterdir())
    assert len(mirrors) == 1

    shell(
        thimble,
        "git commit -q --allow-empty -m Refused; mkdir -p .github/workflows; touch .github/workflows/x; git add .",
        "other",
    )
    assert "approval_required" in thimble.ask("!push", thread="other")
    refused = value_of(thimble, "git rev-parse HEAD", "other")

    def has(commit):
        return value_of(thimble, f"git fetch -q origin {commit} 2>/dev/null || true; git cat-file -t {commit} 2>&1")

    assert has(thimble.remote.tip("main")) == "commit"
    assert has(payroll.tip("main")) != "commit"
    assert has(refused) != "commit"
    shell(thimble, f"test ! -e {mirrors[0]}; test -d /opt/thimble/objects/pack")
    assert "Read-only file system" in thimble.ask("!run touch /opt/thimble/objects/pack/x")
    for url in (f"thimble::{mirrors[0]}", f"thimble::../{mirrors[0].name}", "thimble::acme/shop/../payroll"):
        assert payroll.tip("main") not in thimble.ask(f"!run git ls-remote {url}")
    assert list((thimble.state / "quarantine").iterdir()) == []


def test_no_token_is_in_a_workspace(on_github, github):
    thimble = on_github()
    shell(thimble, "echo x >x; git add .")
    assert "/pull/1" in thimble.ask("!pr Change")
    planted = "ghs_" + os.urandom(18).hex()
    shell(thimble, f"echo {planted}-file >~/.planted; PLANTED={planted}-process sleep 600 >/dev/null 2>&1 & true")
    # The search knows only the prefix, so that no real token has to enter the workspace.
    places = "/workspace $HOME /tmp /run /etc /opt/thimble/objects /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    # What it finds is printed backwards, or it would be masked.
    search = f"grep -rahosE 'gh[sp]_[A-Za-z0-9._-]{{30,}}' {places} | sort -u | rev || true"
    found = value_of(thimble, search)[::-1].split()
    assert {f"{planted}-file", f"{planted}-process"} <= set(found)
    assert all(text.startswith(planted) for text in found)
    assert len(github.secrets()) > 2
    assert all(secret.startswith(("ghs_", "ghp_")) for secret in github.secrets())
    for path in [thimble.log_path, *(thimble.state / "mirrors").glob("*/*")]:
        assert path.is_dir() or not any(secret.encode() in path.read_bytes() for secret in github.secrets())
