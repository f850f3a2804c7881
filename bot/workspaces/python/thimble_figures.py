"""Turns the matplotlib figures of a call into picture files, whether the code shows, saves or merely draws them."""

from __future__ import annotations

import functools
import importlib.machinery
import itertools
import os
import sys
import weakref
from collections.abc import Sequence
from types import ModuleType
from typing import Any

FOLDER = "/tmp/figures"
PYPLOT = "matplotlib.pyplot"


class Figures:
    """Also an import hook: importing matplotlib takes a second, so it is adapted only once the code asks for it."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.saved: weakref.WeakSet[Any] = weakref.WeakSet()
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target) if name == PYPLOT else None
        if spec:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                self.adapt(module)

            loader.exec_module = execute_and_adapt
        return spec

    def adapt(self, pyplot: Any) -> None:
        save = pyplot.Figure.savefig

        @functools.wraps(save)
        def save_and_note(figure: Any, fname: Any, *args: Any, **options: Any) -> None:
            save(figure, fname, *args, **options)
            if isinstance(fname, (str, os.PathLike)) and os.fsdecode(fname).lower().endswith((".png", ".jpg", ".jpeg")):
                self.paths.append(os.path.abspath(os.fsdecode(fname)))
                self.saved.add(figure)

        pyplot.Figure.savefig = save_and_note
        pyplot.show = lambda *args, **options: self.show()

    def show(self) -> None:
        """Saves each open figure that the code has not saved itself, and closes them all, as a notebook does."""
        pyplot = sys.modules.get(PYPLOT)
        if not pyplot:
            return
        try:
            for figure in map(pyplot.figure, pyplot.get_fignums()):
                if figure not in self.saved and (figure.axes or figure.images or figure.texts):
                    figure.savefig(unused_path(), bbox_inches="tight", dpi=120)
        finally:
            pyplot.close("all")

    def take(self) -> list[str]:
        """The pictures since the last time."""
        paths, self.paths = self.paths, []
        return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]


def unused_path() -> str:
    os.makedirs(FOLDER, exist_ok=True)
    paths = (f"{FOLDER}/figure-{number}.png" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))
