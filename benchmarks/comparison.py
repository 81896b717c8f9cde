"""What each library does with racing edits, and with a file that is not plain UTF-8 with LF."""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import Manager
from pathlib import Path

import scopefs
from benchmarks.ours import Scopefs
from benchmarks.peers import AgentVfs, DeepAgents

WRITERS, EDITS = 8, 25
ON_DISK = {
    "scopefs, directory": lambda folder: Scopefs(scopefs.open_folder(folder)),
    "deepagents, directory": lambda folder: DeepAgents({}, folder),
}
SIDES = ON_DISK | {
    "scopefs, SQLite": lambda folder: Scopefs(
        scopefs.open_store(f"sqlite:///{folder}/files.db").scope("acme")
    ),
    "agent-vfs, SQLite": lambda folder: AgentVfs(Path(folder, "files.db")),
}
SAVED_AS = {
    "CRLF": "café old\r\nend\r\n".encode(),
    "BOM": "café old\nend\n".encode("utf-8-sig"),
    "Windows-1252": "café old\nend\n".encode("cp1252"),
}


def edit_own_marks(side, folder, start, writer):
    """Gives the marks whose edit was reported as done."""
    tools, done = SIDES[side](folder), []
    start.wait()
    for mark in (f"{writer}.{number}" for number in range(EDITS)):
        with suppress(Exception):
            tools.edit("a.txt", f"<{mark}>", f"[{mark}]")
            done.append(mark)
    return done


def write_marks(side, folder):
    marks = (f"<{writer}.{number}>\n" for writer in range(WRITERS) for number in range(EDITS))
    SIDES[side](folder).write("a.txt", "".join(marks))


def read_marks(side, folder):
    """The marks that are edited, and how many of either kind are left."""
    text = SIDES[side](folder).read("a.txt", 2000)
    return set(re.findall(r"\[(\d+\.\d+)\]", text)), len(re.findall(r"\d\.\d+[]>]", text))


def race(side):
    with (
        tempfile.TemporaryDirectory() as folder,
        Manager() as manager,
        ProcessPoolExecutor(WRITERS) as pool,
    ):
        pool.submit(write_marks, side, folder).result()
        each = pool.map(
            partial(edit_own_marks, side, folder, manager.Barrier(WRITERS)), range(WRITERS)
        )
        done = {mark for marks in each for mark in marks}
        edited, left = pool.submit(read_marks, side, folder).result()
    return f"{len(done)} reported as done, {len(done - edited)} of those lost, {left} lines left"


def edit_one_word(side, data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_bytes(data)
        try:
            SIDES[side](folder).edit("a.txt", "old", "new")
        except AssertionError:
            return "refused"
        after = Path(folder, "a.txt").read_bytes()
    return "kept" if after == data.replace(b"old", b"new") else f"changed to {after!r}"


if __name__ == "__main__":
    for side in SIDES:
        print(f"{side}: {race(side)}")
    for side in ON_DISK:
        for name, data in SAVED_AS.items():
            print(f"{side}, {name}: {edit_one_word(side, data)}")
