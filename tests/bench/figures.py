"""Samples, targets, and the lines of the table."""

import time
from dataclasses import dataclass
from statistics import median

HEADING = "| Row | Work | Thimble | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|---|"
MB = 1_000_000
VERDICTS = {True: "met", False: "missed", None: ""}


def timed(action, *args):
    began = time.perf_counter()
    action(*args)
    return time.perf_counter() - began


def interleave(rounds, *sides):
    """Each side returns a sample. They take turns, in an order that is reversed every round."""
    samples = [[] for _ in sides]
    for number in range(rounds):
        for index, side in list(enumerate(sides))[:: -1 if number % 2 else 1]:
            samples[index].append(side())
    return samples


def summarise(samples, unit):
    if unit not in ("bytes", "seconds"):
        return f"{median(samples):g} {unit} ({min(samples)} to {max(samples)}, n={len(samples)})"
    scale, name = (1 / MB, "MB") if unit == "bytes" else (1, "s") if median(samples) >= 1 else (1000, "ms")
    middle, least, most = (value * scale for value in (median(samples), min(samples), max(samples)))
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    return f"{middle:.{digits}f} {name} ({least:.{digits}f} to {most:.{digits}f}, n={len(samples)})"


@dataclass
class Figure:
    """It has at most one target: so many times `faster`, `within` so many times, or `at_most` so much."""

    work: str
    ours: list
    baseline: list | None = None
    faster: float | None = None
    within: float | None = None
    at_most: float | None = None
    unit: str = "seconds"

    def judge(self):
        if self.at_most:
            most = f"{self.at_most / MB:g} MB" if self.unit == "bytes" else f"{self.at_most:g}"
            return "", f"at most {most}", median(self.ours) <= self.at_most
        ratio = median(self.ours) / median(self.baseline)
        if self.faster:
            return f"{1 / ratio:.1f}× faster", f"{self.faster:g}× faster", 1 / ratio >= self.faster
        if not self.within:
            return f"{ratio:.2f}×", "", None
        return f"{ratio:.2f}×", f"within {self.within:.3g}×", ratio <= self.within

    def line(self, row):
        ratio, target, met = self.judge()
        sides = [summarise(side, self.unit) if side else "" for side in (self.ours, self.baseline)]
        return f"| {' | '.join([row, self.work, *sides, ratio, target, VERDICTS[met]])} |"
