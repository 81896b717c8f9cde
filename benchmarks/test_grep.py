"""grep on the Linux docs: against ripgrep, after an edit, and in a new process."""

import json
import statistics
import subprocess
import sys

import pytest

import scopefs
from benchmarks.downloads import LINUX_DOCS, ROOT, corpus, corpus_folder
from benchmarks.ours import Scopefs
from benchmarks.peers import AgentVfs, matching_lines

KINDS = {
    "literal": ["copy_from_user", "spin_lock_irqsave", "kmalloc", "page table", "EINVAL"],
    "case-blind": ["(?i)deadlock", "(?i)watchdog", "(?i)huge page", "(?i)NUMA node", "(?i)rcu_"],
    "alternation": [
        "(TODO|FIXME|XXX)",
        "mutex|semaphore",
        "ext4|btrfs|xfs",
        "(read|write)_lock",
        "GFP_(KERNEL|ATOMIC)",
    ],
    "class": [r"\w+@\w+\.org", r"0x[0-9a-f]{8}", r"\d+\.\d+\.\d+", r"CONFIG_[A-Z]+_FS", r"\w{30,}"],
    r"\b": [
        r"\b[A-Z]{3,}_[A-Z]{8,}\b",
        r"\bmmap\b",
        r"\bioctl\(",
        r"\b\w+_init\b",
        r"\b\d+ ?MHz\b",
    ],
}
PATTERNS = [pattern for patterns in KINDS.values() for pattern in patterns]
WARM_UP = ["scheduler", "(?i)firmware blob", "inode|dentry", r"irq\d+", r"\bswap\b"]
GOALS = {"memory": 4, "sqlite": 4, "postgresql": 4, "directory": 2}
FLAGS = {"files_with_matches": "--files-with-matches", "content": "--line-number"}


def ripgrep(pattern, mode):
    command = ["rg", "--no-config", "--no-ignore", "--hidden", FLAGS[mode], "-e", pattern]
    folder = corpus_folder(LINUX_DOCS)
    return subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL).decode()


def places(matches):
    """Paths and line numbers. The text is left out, since we cut long lines."""
    return sorted(tuple(match.split(":", 2)[:2]) for match in matches)


def warmed(scope):
    """Warm from use alone, as for a host that never calls `scope.warm()`."""
    ours = Scopefs(scope)
    for pattern in WARM_UP:
        ours.grep(pattern)
    return ours


@pytest.mark.parametrize("mode", FLAGS)
@pytest.mark.parametrize("backend", GOALS)
def test_warm_grep(backend, mode, filled, race, goals):
    ours = warmed(filled(backend, corpus(LINUX_DOCS)))
    ripgrep(WARM_UP[0], mode)
    times = race(
        PATTERNS,
        lambda pattern: ours.grep(pattern, mode),
        lambda pattern: ripgrep(pattern, mode),
        lambda matches, text: places(matches) == places(text.split("\n")[:-1]),
    )
    means = map(statistics.geometric_mean, (times.ours, times.peer))
    goals.faster(f"warm grep, {backend}, {mode}", *means, "ripgrep", at_least=GOALS[backend])
    each = zip(PATTERNS, times.ours, times.peer, strict=True)
    pattern, *worst = min(each, key=lambda timed: timed[2] / timed[1])
    shown = pattern.replace("|", r"\|")
    goals.faster(f"its worst pattern, `{shown}`", *worst, "ripgrep", at_least=0.5)


@pytest.mark.parametrize("backend", GOALS)
def test_grep_after_an_edit(backend, filled, race, goals):
    """Two equal stores get each pattern once, and one of them has just been edited."""
    files = {path: f"{text}\nLast line.\n" for path, text in corpus(LINUX_DOCS).items()}
    edited, untouched = (warmed(filled(backend, files)) for _ in range(2))
    paths = iter(list(files)[::100])

    def edit_first(patterns):
        for pattern in patterns:
            edited.edit(next(paths), "\nLast line.\n", "\nLast line, edited.\n")
            yield pattern

    times = race(edit_first(PATTERNS), edited.grep, untouched.grep, rounds=len(PATTERNS))
    assert len(edited.grep("^Last line, edited")) == len(PATTERNS)
    means = map(statistics.geometric_mean, (times.ours, times.peer))
    goals.within(f"grep after an edit, {backend}", *means, "a warm one", at_most=1.5)


@pytest.fixture(scope="module")
def databases(locations):
    location, database = locations.new("sqlite"), locations.new_folder() / "peer.db"
    with scopefs.open_store(location) as store:
        store.scope("acme").write_many(corpus(LINUX_DOCS))
    AgentVfs.holding(corpus(LINUX_DOCS), database)
    return location, database


@pytest.mark.parametrize("kind", ["literal", "class"])
def test_first_grep_in_a_new_process(kind, databases, race, goals):
    """agent-vfs lets SQLite filter for a literal, and reads every file for any other pattern."""
    location, database = databases
    grep_seconds = {"scopefs": [], "agent-vfs": []}

    def first_grep(side, where, pattern):
        command = [sys.executable, "-m", "benchmarks.first_grep", side, where, pattern]
        seconds, answer = json.loads(subprocess.check_output(command, cwd=ROOT))
        grep_seconds[side].append(seconds)
        return answer

    times = race(
        KINDS[kind],
        lambda pattern: first_grep("scopefs", location, pattern),
        lambda pattern: first_grep("agent-vfs", database, pattern),
        lambda matches, text: set(places(matches)) == matching_lines(text),
    )
    medians = map(statistics.median, grep_seconds.values())
    goals.faster(f"first grep in a new process, sqlite, {kind}", *medians, "agent-vfs", at_least=1)
    goals.faster("that whole process, with imports and opening", *times.medians, "agent-vfs")
