"""usage: client.py [--freeze] < CODE

One call of the python tool. Hands the code to the kernel, which it starts if there is none, and writes report.json
beside this file. The kernel prints to this process's own output, and dies if this process does, so the limits of an
ordinary command hold for the code. Any exit status but 0 means that the kernel is gone.

--freeze, for a scratch sandbox, stops everything in it between calls, so that what was left running gets no time."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import sys
from collections import deque
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
SOCKET, PID, REPORT = (os.path.join(FOLDER, name) for name in ("kernel.sock", "kernel.pid", "report.json"))
INTERPRETER = os.path.join(FOLDER, "kernel.python")
SKIPPED = {"node_modules", "__pycache__", "venv", "/tmp/thimble"}
MAX_SCANNED, MAX_LISTED = 20_000, 50

Snapshot = dict[str, tuple[int, int]]


def signal_kernel(number: int) -> None:
    with contextlib.suppress(ProcessLookupError), open(PID) as file:
        os.killpg(int(file.read()), number)


def signal_others(number: int) -> None:
    """Not by process group, which a daemon leaves. The guest and its supervisors must go on."""
    for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1, os.getpid()}:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/comm", "rb") as name:
            if name.read() != b"thimble-watch\n":
                os.kill(pid, number)


def start_kernel() -> None:
    import subprocess

    with contextlib.suppress(FileNotFoundError):
        os.unlink(SOCKET)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(SOCKET)
        listener.listen()
        kernel = subprocess.Popen(
            [sys.executable, os.path.join(FOLDER, "kernel.py"), str(listener.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    with open(PID, "w") as file:
        file.write(str(kernel.pid))
    with open(INTERPRETER, "w") as file:
        file.write(sys.executable)


def connect() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(SOCKET)
    # A kernel that is being killed still listens for a moment, but does not greet.
    if not connection.recv(1):
        raise ConnectionResetError
    return connection


def end_kernel_of_another_python() -> None:
    """A repository that was opened since may have a Python of its own, and only that finds what set-up installed."""
    with open(INTERPRETER) as file:
        if file.read() != sys.executable:
            signal_kernel(signal.SIGKILL)
            os.unlink(SOCKET)


def run(code: str) -> dict[str, Any]:
    try:
        end_kernel_of_another_python()
        connection = connect()
    except (ConnectionError, FileNotFoundError):
        start_kernel()
        connection = connect()
    lifeline, _held_until_exit = os.pipe()
    socket.send_fds(connection, [b"\0"], [sys.stdout.fileno(), lifeline])
    connection.sendall(json.dumps({"code": code, "folder": os.getcwd(), "env": dict(os.environ)}).encode() + b"\n")
    reply = connection.makefile("rb").readline()
    if not reply:
        raise ConnectionResetError
    return dict(json.loads(reply))


def take_snapshot() -> Snapshot:
    """Each file's size and time. Shallow folders come first, since in a large checkout the rest is left out."""
    files: Snapshot = {}
    folders = deque([os.getcwd(), "/workspace", "/tmp"])
    seen: set[str] = set()
    while folders and len(files) + len(seen) < MAX_SCANNED:
        folder = folders.popleft()
        if folder in seen:
            continue
        seen.add(folder)
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    status = entry.stat()
                    files[entry.path] = (status.st_size, status.st_mtime_ns)
                elif entry.is_dir(follow_symlinks=False) and not is_skipped(entry):
                    folders.append(entry.path)
    return files


def is_skipped(folder: os.DirEntry[str]) -> bool:
    return folder.name.startswith(".") or folder.name in SKIPPED or folder.path in SKIPPED


def main() -> int:
    freeze = "--freeze" in sys.argv
    before = take_snapshot()
    if freeze:
        signal_others(signal.SIGCONT)
    try:
        report = run(sys.stdin.buffer.read().decode())
    except ConnectionError:
        signal_kernel(signal.SIGKILL)
        return 1
    if freeze:
        signal_kernel(signal.SIGSTOP)
        signal_others(signal.SIGSTOP)
    made = sorted((path, facts[0]) for path, facts in take_snapshot().items() if before.get(path) != facts)
    report["files"] = [{"path": path, "size": size} for path, size in made[:MAX_LISTED]]
    report["more_files"] = len(made[MAX_LISTED:])
    with open(REPORT, "w", encoding="utf-8", errors="replace") as file:
        json.dump(report, file, ensure_ascii=False)
    return 0


if __name__ == "__main__":
    sys.exit(main())
