"""What a request, a call and a start cost before any work is done."""

import subprocess
import sys
from pathlib import Path

import pytest
from langchain_core.tools import tool as langchain_tool

import scopefs

BATCH = 200
"""Calls timed together, since one is too short to time."""
BATCHES = [range(start, start + BATCH) for start in range(0, 20 * BATCH, BATCH)]
STARTS = range(5)
COMMANDS = {
    "import scopefs": [sys.executable, "-c", "import scopefs"],
    "scopefs --help": [Path(sys.executable).with_name("scopefs"), "--help"],
    "import deepagents": [sys.executable, "-c", "import deepagents"],
}


def each(work):
    return lambda batch: [work(number) for number in batch]


def per_call(times):
    return [seconds / BATCH for seconds in times.medians]


def test_a_request(race, goals):
    store = scopefs.open_store()
    paths = [f"notes/{number}.md" for number in range(5)]
    store.scope("acme").write_many(dict.fromkeys(paths, "A short line of a small note.\n" * 10))
    tools = scopefs.Registry(scopefs.file_tools(store.scope("acme")))

    def request(number):
        return scopefs.Registry(scopefs.file_tools(store.scope(number))).definitions()

    def five_reads(_):
        return [tools.dispatch("read_file", {"path": path}).text for path in paths]

    def worked(offers, reads):
        return offers[-1] == tools.definitions() and all("small note" in text for text in reads[-1])

    times = race(BATCHES, each(request), each(five_reads), worked)
    goals.within("scope, registry and definitions", *per_call(times), "five reads", at_most=1)


def test_a_trivial_dispatch(race, goals):
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    ours, peer = scopefs.Registry([scopefs.tool(add)]), langchain_tool(add)
    times = race(
        BATCHES,
        each(lambda number: ours.dispatch("add", {"a": number, "b": 1}).text),
        each(lambda number: str(peer.invoke({"a": number, "b": 1}))),
    )
    goals.faster("a trivial dispatch", *per_call(times), "LangChain's invoke", at_least=2)


def starting(*command):
    def start(_):
        return subprocess.run(command, stdout=subprocess.DEVNULL, check=True).returncode

    return start


@pytest.mark.parametrize(("work", "goal"), [("import scopefs", 4), ("scopefs --help", None)])
def test_start(work, goal, race, goals):
    """Whole processes, so each side's time includes the interpreter's start."""
    times = race(STARTS, starting(*COMMANDS[work]), starting(*COMMANDS["import deepagents"]))
    goals.faster(f"`{work}`", *times.medians, "`import deepagents`", at_least=goal)
