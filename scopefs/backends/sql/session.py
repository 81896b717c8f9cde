"""One connection, as both databases present it: statements, transactions and bounded waits."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from scopefs.backends.sql.failures import CommitInDoubt
from scopefs.vfs.call import time_left

PATIENCE_SECONDS = 30.0
"""The longest wait for a lock, a connection or a silent server, in a call with no deadline too."""
SHARE_OF_TIME_LEFT = 0.9
"""Giving up early lets a call report the outage itself, before it is abandoned as too slow."""
SHORTEST_WAIT_SECONDS = 0.05

Row = tuple[Any, ...]
Parameters = Mapping[str, Any]


def call_deadline() -> float:
    return time.monotonic() + time_left(math.inf) * SHARE_OF_TIME_LEFT


def wait_limit(deadline: float, patience: float | None = None) -> float:
    """Seconds that one wait may take."""
    longest = min(patience or PATIENCE_SECONDS, deadline - time.monotonic())
    return max(SHORTEST_WAIT_SECONDS, longest)


class Session(ABC):
    """One connection, used by one thread at a time. It raises its driver's own exceptions."""

    deadline = math.inf
    patience: float | None = None
    has_failed = False

    @abstractmethod
    def rows(self, statement: str, parameters: Parameters) -> list[Row]:
        """Run a query. Outside a transaction it sees the latest committed state."""

    @abstractmethod
    def run(self, statement: str, each: Iterable[Parameters]) -> None:
        """Run a change once for each set of parameters."""

    @abstractmethod
    def listed(self, keys: list[str]) -> object:
        """Any number of keys as one parameter."""

    @abstractmethod
    def prepare_for_tables(self, schema: str | None) -> None: ...

    @abstractmethod
    def begin(self, volumes: Sequence[str]) -> None:
        """Start a transaction, once no other is writing to these volumes."""

    @abstractmethod
    def command(self, statement: str) -> None: ...

    @abstractmethod
    def was_refused(self, error: Exception) -> bool:
        """Whether a COMMIT that raised this is known to have changed nothing."""

    @property
    @abstractmethod
    def is_reusable(self) -> bool: ...

    @property
    def was_dropped(self) -> bool:
        """Whether the other end closed the connection, so that a new one may well work."""
        return False

    @abstractmethod
    def close(self) -> None: ...

    def roll_back(self) -> None:
        self.command("ROLLBACK")

    @contextmanager
    def transaction(self, volumes: Sequence[str]) -> Iterator[None]:
        self.begin(volumes)
        try:
            yield
            self._commit()
        except BaseException:
            # If this fails too, the session is not reusable, and closing it rolls back.
            with suppress(Exception):
                self.roll_back()
            raise

    def _commit(self) -> None:
        try:
            self.command("COMMIT")
        except Exception as error:
            if self.was_refused(error):
                raise
            raise CommitInDoubt(str(error)) from error
