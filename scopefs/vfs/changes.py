"""A change to one file: as it is intended, and as listeners hear of it once it has landed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scopefs.vfs.errors import Error, OutcomeUnknown
from scopefs.vfs.volume import FileInfo, Outcome, Step, Volume

Operation = Literal["write", "append", "edit", "delete", "move", "restore"]


class Intent(NamedTuple):
    operation: Operation
    step: Step
    before: FileInfo | None
    """What the step replaces or deletes. The step expects exactly this. A link has `link` set."""


Commit = Callable[[Sequence[Intent]], list[Outcome]]
"""Takes steps and gives each one's outcome, without raising."""


def changed_nothing(outcome: Outcome) -> bool:
    return isinstance(outcome, Error) and not isinstance(outcome, OutcomeUnknown)


@dataclass(frozen=True, slots=True)
class Change:
    tenant: str | None
    """None in `open_folder`."""
    path: str
    """From the tenant's root, whichever scope made the change."""
    operation: Operation
    size_before: int | None
    size_after: int | None
    source: str | None
    """Where a moved file came from."""
    session_id: str | None
    turn_id: str | None


class Rehearsed(NamedTuple):
    """A step that would have been taken."""

    volume: Volume
    intent: Intent


_rehearsal: ContextVar[list[Rehearsed] | None] = ContextVar("scopefs_rehearsal", default=None)
current_rehearsal = _rehearsal.get


@contextmanager
def rehearsal() -> Iterator[list[Rehearsed]]:
    """Collect the changes that the enclosed calls would make, and make none."""
    collected: list[Rehearsed] = []
    token = _rehearsal.set(collected)
    try:
        yield collected
    finally:
        _rehearsal.reset(token)
