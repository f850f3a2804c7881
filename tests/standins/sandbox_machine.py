"""usage: sandbox_machine.py RESTRICTION PROGRAM ARGUMENT...

Runs a program as on a machine that restricts isolation. The restriction is real, and holds only in namespaces that
this script makes for itself. Run it as an ordinary user."""

import ctypes
import errno
import os
import shutil
import sys
import tempfile
from pathlib import Path

CLONE_NEWNS, CLONE_NEWUSER, MS_BIND, SIOCSIFFLAGS = 0x20000, 0x10000000, 0x1000, 0x8914
SCMP_ACT_ALLOW, SCMP_ACT_ERRNO, SCMP_CMP_EQ = 0x7FFF0000, 0x50000, 4
libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    assert result == 0, os.strerror(ctypes.get_errno())


def cover(path, source):
    check(libc.mount(os.fsencode(source), os.fsencode(path), None, MS_BIND, None))


def deny(call, second_argument=None):
    seccomp = ctypes.CDLL("libseccomp.so.2", use_errno=True)
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(SCMP_ACT_ALLOW))
    condition = (ctypes.c_uint32 * 6)(1, SCMP_CMP_EQ, second_argument or 0)
    number = seccomp.seccomp_syscall_resolve_name(call.encode())
    check(seccomp.seccomp_rule_add_array(rules, SCMP_ACT_ERRNO | errno.EPERM, number, bool(second_argument), condition))
    check(seccomp.seccomp_load(rules))


def like_ubuntu():
    """AppArmor itself is not needed: its switch reads 1, and a new namespace cannot be used."""
    check(libc.mount(b"none", b"/proc/sys/kernel", b"tmpfs", 0, None))
    Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    deny("ioctl", SIOCSIFFLAGS)


def replace_bubblewrap(body):
    script = Path(tempfile.mkdtemp(dir=Path(__file__).parent)) / "bwrap"
    script.write_text(f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    cover(shutil.which("bwrap"), script)


def with_failing_bubblewrap():
    """It fails until a file named `mended` appears beside this script, and notes each try in `tries`."""
    folder = Path(__file__).parent
    real = shutil.copy(shutil.which("bwrap"), folder)
    refuse = f"echo >> {folder}/tries; echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    replace_bubblewrap(f'[ -e {folder}/mended ] && exec {real} "$@"\n{refuse}')


RESTRICTIONS = {
    "namespaces-off": lambda: Path("/proc/sys/user/max_user_namespaces").write_text("0"),
    "apparmor": like_ubuntu,
    "container-seccomp": lambda: deny("unshare"),
    "masked-proc": lambda: cover("/proc/version", "/dev/null"),
    "no-landlock": lambda: deny("landlock_create_ruleset"),
    "no-bubblewrap": lambda: cover(shutil.which("bwrap"), "/dev/null"),
    "old-bubblewrap": lambda: replace_bubblewrap("echo 'bwrap: Unknown option --disable-userns' >&2; exit 1"),
    "failing-bubblewrap": with_failing_bubblewrap,
}

if __name__ == "__main__":
    uid, gid = os.geteuid(), os.getegid()
    check(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
    Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    RESTRICTIONS[sys.argv[1]]()
    os.execv(sys.argv[2], sys.argv[2:])
