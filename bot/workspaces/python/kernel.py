"""usage: kernel.py LISTENER_FD

The interpreter that keeps a thread's variables. It runs one piece of code for each connection from client.py."""

from __future__ import annotations

import ast
import contextlib
import faulthandler
import fcntl
import importlib
import json
import linecache
import os
import select
import signal
import socket
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any

from thimble_figures import Figures

SYSTEM_PYTHON, SYSTEM_PACKAGES = "/usr/bin/python3", "/usr/lib/python3/dist-packages"


def say(text: str) -> None:
    """Not through sys.stdout, which the code may have replaced or closed."""
    with open(1, "w", encoding="utf-8", errors="backslashreplace", closefd=False) as output:
        output.write(text)


def flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
        with contextlib.suppress(Exception):
            stream.flush()


def redirect_output(target: int) -> None:
    flush()
    os.dup2(target, 1)
    os.dup2(target, 2)
    os.close(target)


@contextlib.contextmanager
def dying_with(lifeline: int) -> Iterator[None]:
    """Has Linux kill this process group once the pipe's writer is gone. A thread or a signal handler could not: code
    such as 9**9**9 never lets go of the interpreter."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        os.killpg(0, signal.SIGKILL)
    yield
    fcntl.fcntl(lifeline, fcntl.F_SETFL, 0)
    os.close(lifeline)


def describe(error: BaseException) -> str:
    """The traceback without the kernel's own frames."""
    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith("<call "):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


class Kernel:
    def __init__(self, listener: socket.socket) -> None:
        self.id, self.pid = os.urandom(8).hex(), os.getpid()
        self.sockets = [listener]
        self.calls = 0
        self.folder = os.getcwd()
        self.env: dict[str, str] = {}
        self.figures = Figures()
        # A real __main__, so that pickle, and with it multiprocessing, finds the functions that the code defines.
        self.own_module = sys.modules["__main__"]
        self.module = sys.modules["__main__"] = types.ModuleType("__main__")
        os.register_at_fork(after_in_child=self.close_sockets)

    def close_sockets(self) -> None:
        """A forked child that held them would hide the kernel's death from the client."""
        for each in self.sockets:
            each.close()

    def follow(self, folder: str, env: dict[str, str]) -> None:
        """Moves along when the thread opens another repository. Otherwise what the code has set stays."""
        if folder != self.folder:
            os.chdir(folder)
        for name in self.env.keys() - env.keys():
            os.environ.pop(name, None)
        os.environ.update(env.items() - self.env.items())
        self.folder, self.env = folder, env
        importlib.invalidate_caches()  # a package may have been installed since

    def evaluate(self, code: str) -> None:
        self.calls += 1
        name = f"<call {self.calls}>"
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        tree = ast.parse(code, name)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, name, "exec", dont_inherit=True), vars(self.module))
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), vars(self.module))
            flush()
            if value is not None:
                say(f"{value!r}\n")

    def succeeds(self, code: str) -> bool:
        try:
            self.evaluate(code)
        except BaseException as error:
            if isinstance(error, SystemExit) and not error.code:
                return True
            flush()
            say(describe(error))
            return False
        finally:
            if os.getpid() != self.pid:  # the child of a bare os.fork()
                os._exit(0)
        return True

    def answer(self, connection: socket.socket) -> dict[str, Any]:
        connection.sendall(b"\0")
        output, lifeline = socket.recv_fds(connection, 1, 2)[1]
        with connection.makefile("rb") as lines:
            request = json.loads(lines.readline())
        redirect_output(output)
        with dying_with(lifeline):
            self.follow(request["folder"], request["env"])
            failed = not self.succeeds(request["code"])
            try:
                self.figures.show()
            except Exception as error:
                failed = True
                say(f"A figure could not be saved: {''.join(traceback.format_exception_only(type(error), error))}")
        redirect_output(os.open(os.devnull, os.O_WRONLY))
        return {"kernel": self.id, "failed": failed, "figures": self.figures.take()}

    def serve(self) -> None:
        while True:
            with self.sockets[0].accept()[0] as connection:
                self.sockets[1:] = [connection]
                connection.sendall(json.dumps(self.answer(connection)).encode() + b"\n")


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv.pop()))
    listener.set_inheritable(False)
    faulthandler.enable()
    os.environ.setdefault("MPLBACKEND", "Agg")
    os.environ.setdefault("COLUMNS", "200")  # pandas drops the columns that do not fit
    sys.path[0] = ""
    # The distribution's pandas and the like, after whatever a project has installed for itself.
    if SYSTEM_PACKAGES not in sys.path and os.path.realpath(sys.executable) == os.path.realpath(SYSTEM_PYTHON):
        import site

        site.addsitedir(SYSTEM_PACKAGES)
    Kernel(listener).serve()


if __name__ == "__main__":
    main()
