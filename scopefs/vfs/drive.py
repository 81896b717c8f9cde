"""One tenant's files within an open store, and the one function that changes them."""

import logging
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property, partial

from scopefs.vfs.call import Call, current_call, holding
from scopefs.vfs.catalog import Catalog, Pruning
from scopefs.vfs.changes import (
    Change,
    Commit,
    Intent,
    Operation,
    Rehearsed,
    changed_nothing,
    current_rehearsal,
)
from scopefs.vfs.errors import Error
from scopefs.vfs.history.journal import Journal, tag_of
from scopefs.vfs.history.recording import record, record_link
from scopefs.vfs.leases import leased
from scopefs.vfs.policy import Limits
from scopefs.vfs.quotas import Ledger, has_quotas
from scopefs.vfs.records import Record
from scopefs.vfs.state import StoreState
from scopefs.vfs.tenants import encode_tenant
from scopefs.vfs.volume import Blob, Delete, FileInfo, Move, Outcome, Put, Step, Volume

MOVING_RECORD = "moving"

logger = logging.getLogger("scopefs")


class Drive:
    def __init__(
        self, state: StoreState, tenant: str, *, private: bool = False, visitor: str = ""
    ) -> None:
        """The tenant is "" in `open_folder`. A private drive serves the tenant's bookkeeping."""
        self.state = state
        self.tenant = tenant
        self.private = private
        self._visitor = visitor
        self.name = encode_tenant(tenant)
        self.identity = state.serial, tenant, private

    def mounted_by(self, home: "Drive") -> "Drive":
        """Tenants who share a mount may well have the same session and turn ids."""
        visitor = "" if home.tenant == self.tenant else tag_of(home.tenant)
        return Drive(self.state, self.tenant, private=self.private, visitor=visitor)

    @cached_property
    def volume(self) -> Volume:
        self.state.settings.check_format()
        return self.books if self.private else self.state.backend.files(self.name)

    @cached_property
    def books(self) -> Volume:
        return self.state.backend.books(self.name)

    @property
    def catalog(self) -> Catalog:
        volume, pruning = self.volume, Pruning() if self.private else self.state.pruning
        return self.state.cache.get(
            self.identity, lambda account: Catalog(volume, account, pruning)
        )

    def note_written(self, written: Blob, limits: Limits) -> None:
        catalog: Catalog | None = self.state.cache.peek(self.identity)
        if catalog and current_rehearsal() is None:
            catalog.texts.renew(written, limits)

    def turn_at(self, key: str) -> AbstractContextManager[None]:
        """Wait for this process's other writers of `key`."""
        return holding(self.state.queue_for((self.identity, key)))

    def has_history(self) -> bool:
        return bool(self._settings().get("history"))

    def journal(self, settings: Record | None = None) -> Journal:
        settings = settings or self._settings()
        return Journal(self.books, settings, self._turn_at_record, self._visitor)

    def ledger(self, settings: Record | None = None) -> Ledger:
        return Ledger(self.volume, self.books, settings or self._settings(), self._turn_at_record)

    def _settings(self) -> Record:
        return {} if self.private else self.state.settings.current()

    def _turn_at_record(self, name: str) -> AbstractContextManager[None]:
        return self.turn_at(f"/{name}")  # No key starts with a slash.

    def commit(self, intents: Sequence[Intent]) -> list[Outcome]:
        """Take the steps, and give each one's outcome. If this raises, none was taken."""
        if (rehearsed := current_rehearsal()) is not None:
            rehearsed += [Rehearsed(self.volume, intent) for intent in intents]
            return [_imagined(intent.step) for intent in intents]
        settings = self.state.settings.for_writing()
        commit: Commit = self._apply
        if settings.get("history") and not self.private:
            commit = partial(record, self.journal(settings), self.volume, commit)
        if has_quotas(settings) and not self.private:
            commit = partial(self.ledger(settings).commit, commit)
        return commit(intents)

    def _apply(self, intents: Sequence[Intent]) -> list[Outcome]:
        call, steps = current_call(), [intent.step for intent in intents]
        with ExitStack() as held:
            try:
                if self._needs_lease(steps):
                    held.enter_context(self._turn_at_record(MOVING_RECORD))
                    held.enter_context(leased(self.books, MOVING_RECORD))
                call.begin_write()
            except Error as error:
                return [error] * len(steps)
            outcomes = self.volume.apply(steps)
            if all(map(changed_nothing, outcomes)):
                call.retract_write()
            return outcomes

    def _needs_lease(self, steps: Sequence[Step]) -> bool:
        return not self.state.backend.moves_atomically and any(isinstance(s, Move) for s in steps)

    def link(self, key: str, target: str, operation: Operation = "move") -> None:
        """Make a link. It holds no bytes, so there is nothing to count or announce."""
        if current_rehearsal() is None:
            has_history = self.has_history()
            current_call().begin_write()
            self.volume.put_link(key, target)
            if has_history:
                record_link(self.journal(), FileInfo(key, 0, 0, "", link=target), operation)

    def announce(self, intents: Sequence[Intent], outcomes: Sequence[Outcome]) -> None:
        """Tell the listener what landed. It may use the store, so hold no turn meanwhile."""
        listener = self.state.on_change
        if listener is None or self.private or current_rehearsal() is not None:
            return
        call = current_call()
        for (operation, step, before), after in zip(intents, outcomes, strict=True):
            if isinstance(after, Error):
                continue
            change = Change(
                tenant=self.tenant or None,
                path=step.path,
                operation=operation,
                size_before=before.size if before else None,
                size_after=after.size if after else None,
                source=step.source.path if isinstance(step, Move) else None,
                session_id=call.session_id,
                turn_id=call.turn_id,
            )
            try:
                with Call():
                    listener(change)
            except Exception:
                logger.exception("The on_change listener failed")


def _imagined(step: Step) -> Outcome:
    if isinstance(step, Delete):
        return None
    size = len(step.data) if isinstance(step, Put) else step.source.size
    return FileInfo(step.path, size, time.time(), "")
