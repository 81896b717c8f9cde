"""A writer that is killed leaves every file whole, and every acknowledged change in place."""

import signal
import time
from itertools import count
from pathlib import Path
from random import Random

import scopefs
from scopefs.vfs import leases
from tests.durability.processes import FORK, PATIENCE_SECONDS, start

KILLS = 200
LARGE_BYTES = 300_000
"""More than one row holds in SQL."""
CYCLE = 6
SHORT_LEASE_SECONDS = 0.3
"""On S3, a writer that is killed in a move holds up the next move for this long."""


def take_step(number, files, name):
    """Make one change. `files` is a scope or a `Model`."""
    text = f"<{number}>"
    match number % CYCLE:
        case 0:
            files.write(f"{name}-a", "START\n" + text * (LARGE_BYTES // len(text)))
        case 1:
            files.append(f"{name}-a", text)
        case 2:
            files.edit(f"{name}-a", "START", text)
        case 3:
            files.write(f"{name}-b", text)
        case 4:
            files.move(f"{name}-b", f"{name}/moved", overwrite=True)
        case 5:
            files.delete(f"{name}/moved")


class Model(dict):
    def write(self, path, text):
        self[path] = text

    def append(self, path, text):
        self[path] += text

    def edit(self, path, old, new):
        self[path] = self[path].replace(old, new)

    def move(self, source, destination, overwrite):
        self[destination] = self.pop(source)

    def delete(self, path):
        del self[path]


def state_after(steps, name):
    model = Model()
    for number in range(steps):
        take_step(number, model, name)
    return model


def kill_a_writer(files, name, random):
    """Gives how many steps it had acknowledged."""

    def write():
        for number in count():
            take_step(number, files, name)
            acknowledging.send_bytes(b"")

    acknowledged, acknowledging = FORK.Pipe(duplex=False)
    writer = start(write).process
    acknowledging.close()
    steps, began = random.randint(1, CYCLE), time.monotonic()
    for _ in range(steps):
        began = time.monotonic()
        assert acknowledged.poll(PATIENCE_SECONDS)
        acknowledged.recv_bytes()
    time.sleep(random.uniform(0, min(time.monotonic() - began, 0.02)))
    writer.kill()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    with acknowledged:
        while acknowledged.poll():
            try:
                acknowledged.recv_bytes()
            except EOFError:
                break
            steps += 1
    return steps


def test_killed_writers_lose_nothing_and_leave_nothing_behind(files, location, kind, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", SHORT_LEASE_SECONDS)
    random = Random(0)
    steps = {f"docs/{n:03}": 0 for n in range(KILLS)}
    for name in steps:
        steps[name] = kill_a_writer(files, name, random)

    with scopefs.open_store(location) as store:
        reopened = store.scope("acme")
        stored = {file.path: reopened.read(file.path).decode() for file in reopened.list()}
    if kind == "directory":
        root = Path(location, "acme")
        on_disk = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}
        assert on_disk == set(stored)
    for name, done in steps.items():
        left = {path: stored.pop(path) for path in list(stored) if path.startswith(name)}
        old, new = state_after(done, name), state_after(done + 1, name)
        # S3 has no rename, so a move that is cut short leaves both.
        is_whole = left in (old, new) or (kind == "minio" and left == old | new)
        assert is_whole, (name, done, sorted(left))
    assert stored == {}
