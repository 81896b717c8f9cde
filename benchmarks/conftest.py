"""Times our work and a peer's turn by turn, and ends the run with the table of goals."""

import gc
import operator
import statistics
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest

import scopefs
from benchmarks.downloads import put_on_path
from benchmarks.locations import Locations
from benchmarks.report import Goals, machine

GOALS = pytest.StashKey[Goals]()


@dataclass
class Times:
    """Seconds for each input."""

    ours: list = field(default_factory=list)
    peer: list = field(default_factory=list)

    @property
    def medians(self):
        return statistics.median(self.ours), statistics.median(self.peer)


@pytest.fixture
def race(benchmark):
    """Gives each input to both sides once, so no answer can be reused and both see the same load.

    Neither `agree`, which judges the two answers, nor a generator of inputs is timed.
    """

    def run(inputs, ours, peer, agree=operator.eq, rounds=None):
        times, waiting, answers = Times(), iter(inputs), {}

        def peer_turn():
            given = next(waiting)
            started = time.perf_counter()
            answers["peer"] = peer(given)
            times.peer.append(time.perf_counter() - started)
            return (given,), {}

        def our_turn(given):
            answers["ours"] = ours(given)

        def compare(given):
            assert agree(answers.pop("ours"), answers.pop("peer")), f"Answers differ for {given}"

        gc.collect()
        rounds = rounds or len(inputs)
        benchmark.pedantic(our_turn, setup=peer_turn, teardown=compare, rounds=rounds)
        times.ours = list(benchmark.stats.stats.data)
        benchmark.extra_info["peer_seconds"] = times.peer
        return times

    return run


@pytest.fixture(scope="session")
def locations():
    with Locations() as opened:
        yield opened


@pytest.fixture
def filled(locations):
    """Makes a new store with default settings, and gives a scope that holds the files."""
    with ExitStack() as stores:

        def fill(backend, files):
            scope = stores.enter_context(scopefs.open_store(locations.new(backend))).scope("acme")
            scope.write_many(files)
            return scope

        yield fill


@pytest.fixture
def goals(pytestconfig):
    return pytestconfig.stash.setdefault(GOALS, Goals())


@pytest.fixture(scope="session", autouse=True)
def ripgrep_on_path():
    """deepagents looks for it too."""
    put_on_path("rg", "ripgrep=15")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if goals := config.stash.get(GOALS, None):
        ripgrep = " ".join(subprocess.check_output(["rg", "--version"], text=True).split()[:2])
        peers = machine("deepagents", "agent-vfs", "langchain-core")
        terminalreporter.write(f"\n{goals}\n\n{peers}, {ripgrep}.\n")
