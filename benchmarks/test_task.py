"""An agent's task on the Python docs. Each round has its own files, words and globs."""

import random
import re
from collections import Counter

import pytest

from benchmarks.downloads import PYTHON_DOCS, corpus
from benchmarks.ours import Scopefs
from benchmarks.peers import AgentVfs, DeepAgents, matching_lines, paths_in

ROUNDS = 15
READ_LINES = 200
EDITED = "newly reworded"
STEPS = (
    "glob grep read read edit grep read read edit write "
    "glob grep read read edit grep read read edit write"
)
WORD_COUNTS = range(10, 100)
"""How often a word that is searched for occurs: few enough times that no peer cuts its answer."""


def arguments_by_step(files):
    """For each kind of step, arguments that never repeat."""
    chance = random.Random(0)

    def shuffled(items):
        return chance.sample(sorted(items), len(items))

    everything = "".join(files.values())
    counts = Counter(re.findall(r"\b[a-z_]{8,}\b", everything))
    words = shuffled([word for word, count in counts.items() if count in WORD_COUNTS])
    long = shuffled([path for path, text in files.items() if text.count("\n") >= READ_LINES])
    starts = shuffled({path.rpartition("/")[2][:2] for path in long})

    def edit(path):
        lines = shuffled(files[path].split("\n"))
        line = next(line for line in lines if len(line) > 30 and files[path].count(line) == 1)
        return path, line, f"{line} {EDITED}"

    return {
        "read": ((path, READ_LINES) for path in long),
        "grep": ((word,) for word in words if everything.count(word) in WORD_COUNTS),
        "glob": ((f"{start}*.txt",) for start in starts if start.isalpha()),
        "write": ((f"notes/{number}.md", files[path][:2000]) for number, path in enumerate(long)),
        "edit": map(edit, long),
    }


def perform(tools, task):
    return [(step, getattr(tools, step)(*arguments)) for step, arguments in task]


def same_answer(step, ours, peer):
    match step:
        case "grep":
            return {tuple(match.split(":", 2)[:2]) for match in ours} == matching_lines(peer)
        case "glob":
            return set(ours) == paths_in(peer)
        case "read":
            lines = [line.partition("\t")[2] for line in ours.split("\n")]
            return len(lines) == READ_LINES and all(line in peer for line in lines)
    return True  # A change shows in later answers.


def agree(ours, peer):
    pairs = zip(ours, peer, strict=True)
    return all(same_answer(step, mine, theirs) for (step, mine), (_, theirs) in pairs)


@pytest.mark.parametrize(
    ("backend", "name", "goal"),
    [("memory", "deepagents", 20), ("sqlite", "agent-vfs", 10), ("directory", "deepagents", 4)],
)
def test_agent_task(backend, name, goal, filled, locations, race, goals):
    files, folder = corpus(PYTHON_DOCS), locations.new_folder()
    ours = Scopefs(filled(backend, files))
    if name == "agent-vfs":
        peer = AgentVfs.holding(files, folder / "peer.db")
    else:
        peer = DeepAgents(files, folder if backend == "directory" else None)
    arguments = arguments_by_step(files)
    warm_up, *tasks = (
        [(step, next(arguments[step])) for step in STEPS.split()] for _ in range(ROUNDS + 1)
    )
    assert agree(perform(ours, warm_up), perform(peer, warm_up))
    times = race(tasks, lambda task: perform(ours, task), lambda task: perform(peer, task), agree)
    assert same_answer("grep", ours.grep(EDITED), peer.grep(EDITED))
    goals.faster(f"an agent's task, {backend}", *times.medians, name, at_least=goal)
