"""Figures as Markdown, and the machine that gave them."""

import os
import platform
from importlib.metadata import version

import psutil
from cpuinfo import get_cpu_info


def duration(seconds):
    """To three significant digits."""
    rounded = float(f"{seconds:.3g}")
    if rounded >= 1:
        return f"{rounded:g} s"
    return f"{rounded * 1e3:g} ms" if rounded >= 1e-3 else f"{rounded * 1e6:g} µs"


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


def table(heading, rows):
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def machine(*packages):
    return (
        f"{get_cpu_info().get('brand_raw', platform.machine())}, "
        f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.release()}, load {os.getloadavg()[1]:.1f}; "
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in ("scopefs", *packages))
    )


class Goals:
    """Collects the table. A missed goal is a row that says so; only a wrong answer fails a run."""

    def __init__(self):
        self.rows = []

    def faster(self, work, ours, peer, name, *, at_least=None):
        ratio = peer / ours
        goal = (f"at least {at_least}x", ratio >= at_least) if at_least else ()
        self.add(work, duration(ours), f"{duration(peer)}, {name}", f"{ratio:.2f}x as fast", *goal)

    def within(self, work, ours, base, name, *, at_most, unit=duration):
        ratio = ours / base
        figures = unit(ours), f"{unit(base)}, {name}", f"{ratio:.2f}x as much"
        self.add(work, *figures, f"at most {at_most}x", ratio <= at_most)

    def add(self, work, ours, peer="", ratio="", goal="", met=None):
        verdict = {True: "yes", False: "**no**", None: ""}[met]
        self.rows.append((work, ours, peer, ratio, goal, verdict))

    def __str__(self):
        return table(["work", "ours", "peer", "ratio", "goal", "met"], self.rows)
