"""What a workspace can see of the machine and of its neighbours."""

import os
import re
import shutil
from pathlib import Path

import pytest

from fixtures.sandbox import start_restricted
from fixtures.workspaces import descendants
from harness.service import give_to_worker

ORDINARY_USER = 4321 if os.geteuid() == 0 else None

# Prints the files with a given name, in every folder that is not the machine's read-only /usr.
FIND = "find / \\( -path /proc -o -path /usr \\) -prune -o -name '{}' -printf 'found %p\\n' 2>/dev/null; echo searched"


def test_two_threads_see_nothing_of_each_other(coding):
    thimble = coding({"README.md": "served by the first thread"})
    thimble.ask(
        "!run touch mark ~/mark /tmp/mark /dev/shm/mark /run/mark; python3 -m http.server 8000 & "
        "until curl -s localhost:8000 >/dev/null; do sleep 0.1; done",
        thread="first",
    )
    look = (
        "!run echo servers: $(grep -ls 'http[.]server' /proc/[0-9]*/cmdline | wc -l); "
        "curl -s localhost:8000/README.md; echo; " + FIND.format("mark")
    )

    second = thimble.ask(look, thread="second")
    first = thimble.ask(look, thread="first")
    assert first.count("found /") == 5
    assert "servers: 0" not in first
    assert "served by the first thread" in first
    assert "searched" in second
    assert "found /" not in second
    assert "servers: 0" in second
    assert "served by the first thread" not in second


def test_the_state_folder_homes_and_other_mirrors_are_out_of_sight(coding, new_remote):
    thimble = coding()
    payroll = new_remote("payroll", {"salaries.txt": "private"})
    thimble.grant("acme/payroll", payroll)
    thimble.ask("!repo acme/payroll", thread="other")
    assert "private" in thimble.ask("!run cat salaries.txt", thread="other")
    thimble.ask("!repo acme/shop")
    # Each is the worker's own, so no file mode is what hides it. Only the borrowed objects may show.
    mirrors = [place for mirror in (thimble.state / "mirrors").glob("*.git") for place in (mirror, mirror / "objects")]
    assert len(mirrors) == 4
    planted = [place / "planted" for place in (thimble.state, thimble.state / "host", thimble.folder, *mirrors)]
    for path in planted:
        path.write_text("outside")
        give_to_worker(path)

    reply = thimble.ask("!run touch /tmp/planted; " + FIND.format("planted"))
    assert sorted(re.findall(r"found (/\S+)", reply)) == ["/opt/thimble/objects/planted", "/tmp/planted"]
    places = f"{thimble.state} /root /proc/1/root{thimble.state} /proc/self/root/..{thimble.state}"
    assert "visible: /home/thimble." in thimble.ask(f"!run echo visible: $(ls -d /home/* {places} 2>/dev/null).")
    commits = f"{thimble.remote.tip('main')} {payroll.tip('main')}"
    assert "has: 0 1." in thimble.ask(f"!run echo has: $(for c in {commits}; do git cat-file -e $c; echo $?; done).")
    assert "Read-only file system" in thimble.ask("!run touch /opt/thimble/objects/new")


def test_links_lead_nowhere_outside(coding, folder):
    outside = folder / "outside"
    outside.mkdir()
    (outside / "notes.txt").write_text("kept outside")
    give_to_worker(outside)
    thimble = coding({"README.md": "# Shop\n"})
    thimble.ask(
        f"!run ln -s {outside} out; ln -s {outside} ~/out; ln -sf {outside}/notes.txt README.md; "
        f"ln -s {outside} /tmp/out; rm -rf /tmp/thimble; ln -s {outside} /tmp/thimble"
    )

    reply = thimble.ask("!run cat README.md out/notes.txt; echo changed > README.md; seq 100000")
    assert "kept outside" not in reply
    thimble.ask("!push Add links")
    branch = thimble.remote.branches("thimble/")[0]
    assert thimble.remote.read(branch, "README.md") == f"{outside}/notes.txt"
    thimble.stop()
    thimble.start()
    assert "awake: 2" in thimble.ask("!run echo awake: $((1 + 1))")
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"notes.txt": "kept outside"}


def test_etc_has_what_tools_need_and_no_credentials(coding):
    reply = coding().ask(
        "!run set -e; echo 6 | awk '{print \"awk\", $1 * 7}'; cc --version >/dev/null; echo user $(whoami):$(id -gn); "
        "getent ahostsv4 localhost $(hostname) >/dev/null; getent ahostsv6 localhost >/dev/null; "
        "node -e 'dns.lookup(\"localhost\", {hints: dns.ADDRCONFIG}, error => { if (error) throw error })'; "
        "ldconfig -p | grep -c libc.so.6 >/dev/null; getent services https >/dev/null; "
        'grep -q "BEGIN CERTIFICATE" "$SSL_CERT_FILE"; cd /etc; '
        "echo leaked: $(ls -d shadow npmrc pip.conf gitconfig environment ssl/private ssh apt 2>/dev/null)."
    )
    assert "awk 42" in reply
    assert "user thimble:thimble" in reply
    assert "leaked: ." in reply


def test_the_sandboxs_own_processes_are_confined(coding):
    thimble = coding()
    assert "Operation not permitted" in thimble.ask("!run unshare --user true")
    gateways = [process.pid for process in descendants(thimble, "thimble-gateway")]
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in gateways if Path(f"/proc/{pid}").exists()]
    assert any("Seccomp:\t2" in status and "CapEff:\t0000000000000000" in status for status in statuses)


def test_root_may_start_it_from_a_folder_that_the_worker_cannot_enter(new_thimble, new_remote, installation, folder):
    if os.geteuid() != 0:
        pytest.skip("this is about being started as root")
    thimble = new_thimble()
    private = folder / "private"
    private.mkdir(mode=0o700)
    shutil.copytree(thimble.program.parent / "libexec", private / "libexec")
    thimble.program = Path(shutil.copy(thimble.program, private))
    (private / "libexec/thimble/thimble-launcher").chmod(0o700)
    thimble.start().grant("acme/shop", new_remote("shop", {"README.md": "# Shop\n"}))
    thimble.enable(installation)
    assert "# Shop" in thimble.ask("!run cat README.md")


FIXES = {
    "namespaces-off": "user.max_user_namespaces",
    "apparmor": "packaging/apparmor/install.sh",
    "container-seccomp": "--security-opt seccomp=unconfined",
    "masked-proc": "--security-opt systempaths=unconfined",
    "no-bubblewrap": "apt-get install bubblewrap",
    "old-bubblewrap": "bubblewrap 0.8 or later",
}


@pytest.mark.parametrize("restriction", FIXES)
def test_a_machine_that_cannot_isolate_is_told_why_and_runs_nothing(restriction, new_thimble):
    thimble = start_restricted(new_thimble(user=ORDINARY_USER), restriction)

    assert thimble.json("sandbox", "status")["status"] == "Unsupported on this host"
    checked = thimble.run("sandbox", "check", status=None)
    assert [name for name, fix in FIXES.items() if fix in checked.stdout + checked.stderr] == [restriction]
    assert "sandbox_unsupported" in thimble.ask(f"!run touch {thimble.folder}/ran")
    assert not (thimble.folder / "ran").exists()


def test_missing_landlock_is_reported(new_thimble):
    thimble = start_restricted(new_thimble(user=ORDINARY_USER), "no-landlock")
    assert thimble.json("sandbox", "status")["supported"]
    assert "Landlock is missing" in thimble.run("sandbox", "status").stdout
    assert "could open any file" in thimble.run("doctor", status=1).stdout
