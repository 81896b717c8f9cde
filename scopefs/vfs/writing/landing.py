"""The one write path: look, plan, compare-and-swap, and start again if someone else was first."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from scopefs.vfs.batches import batches
from scopefs.vfs.call import Pace, Raced, retrying
from scopefs.vfs.changes import Intent
from scopefs.vfs.errors import (
    Cancelled,
    Conflict,
    Error,
    OutcomeUnknown,
    PathConflict,
    StorageError,
    Timeout,
)
from scopefs.vfs.mounts import Mount
from scopefs.vfs.paths import ancestors
from scopefs.vfs.views import View
from scopefs.vfs.volume import Delete, FileInfo, Linked, Put

BATCH_FILES = 256
BATCH_BYTES = 16 << 20
NAMED_FILES = 20
REMEMBERED_PACES = 256


def land(mount: Mount, path: str, plan: Callable[[], Intent]) -> FileInfo | None:
    """Change the file at `path`. `plan` looks at storage afresh for every attempt."""
    drive = mount.drive

    def attempt() -> tuple[Intent, FileInfo | None]:
        intent = plan()
        try:
            if intent.before is None and not isinstance(intent.step, Delete):
                drive.volume.ensure_room(intent.step.path)
            [outcome] = drive.commit([intent])
            if isinstance(outcome, Error):
                raise outcome
        except (Conflict, Linked):
            raise Raced from None
        except PathConflict:
            raise no_room(mount.window.path_of(intent.step.path)) from None
        return intent, outcome

    key = mount.window.key_of(path)
    with drive.turn_at(key):
        pace = _pace_at(hash((drive.identity, key)))
        intent, outcome = retrying(attempt, pace)
        pace.won()
    drive.announce([intent], [outcome])
    return outcome


@lru_cache(REMEMBERED_PACES)
def _pace_at(file: int) -> Pace:
    """`file` is a hash, so that no name outlives its tenant."""
    return Pace()


def no_room(path: str) -> PathConflict:
    return PathConflict(
        f"{path} cannot be a file: it is a folder, or a folder above it is a file. "
        "Use another path."
    )


def require_room(mount: Mount, folder_key: str, stored: View, keys: Sequence[str]) -> None:
    """Check ahead that all `keys` can be files together. `stored` has the keys in their folder."""
    taken = set(keys)
    for folder in ancestors(f"{folder_key}/") if folder_key else ():
        try:
            if mount.drive.volume.stat(folder):
                taken.add(folder)
        except Linked:
            break
    for key in keys:
        below_a_file = any(
            folder in taken or (len(folder) > len(folder_key) and folder in stored.files)
            for folder in ancestors(key)
        )
        if below_a_file or stored.has_folder(key):
            raise no_room(mount.window.path_of(key))


class Task(NamedTuple):
    """One file's part in a change to many."""

    path: str
    intent: Intent | None
    """The step as planned from a listing, if it can go in a batch."""
    alone: Callable[[], object]
    """Makes the same change by itself, in case the listing was out of date."""


def land_all(mount: Mount, tasks: Sequence[Task], verb: str, done: list[str]) -> None:
    """Change many files, adding each path to `done`. A failure says how far the change got."""
    with saying_how_far(verb, done):
        planned = [task for task in tasks if task.intent]
        for batch in batches(planned, _bytes_written, BATCH_FILES, BATCH_BYTES):
            land_batch(mount, batch, done)
        for task in tasks:
            if task.intent is None:
                task.alone()
                done.append(task.path)


@contextmanager
def saying_how_far(verb: str, done: list[str]) -> Iterator[None]:
    """Make a failure name the files that were changed before it."""
    try:
        yield
    except Error as error:
        if not done:
            raise
        raise _partly_done(error, verb, done) from error


def land_batch(mount: Mount, batch: list[Task], done: list[str]) -> None:
    intents = [task.intent for task in batch if task.intent]
    outcomes = mount.drive.commit(intents)
    mount.drive.announce(intents, outcomes)
    failed = []
    for task, outcome in zip(batch, outcomes, strict=True):
        if isinstance(outcome, Error):
            failed.append((task, outcome))
        else:
            done.append(task.path)
    failed.sort(key=lambda failure: not isinstance(failure[1], OutcomeUnknown))
    for task, error in failed:
        if not isinstance(error, Conflict | Linked | PathConflict):
            raise error
        task.alone()
        done.append(task.path)


def _bytes_written(task: Task) -> int:
    return len(task.intent.step.data) if task.intent and isinstance(task.intent.step, Put) else 0


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED_FILES]) + ", …" * (len(names) > NAMED_FILES)


def _partly_done(error: Error, verb: str, done: list[str]) -> Error:
    # A timeout or a cancellation would promise that nothing changed.
    kind = StorageError if isinstance(error, Timeout | Cancelled) else type(error)
    return kind(
        f"Stopped after {len(done):,} file(s) were {verb} ({some_of(done)}). "
        f"Repeat the call for the rest. The cause: {error.message}",
        detail=error.detail,
    )
