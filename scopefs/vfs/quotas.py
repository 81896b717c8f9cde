"""Counts a tenant's bytes and files, and refuses a change that would pass its limits.

One record holds the count, and changes by compare-and-swap. A writer puts a *hold* on the room that
it needs before it writes, and swaps the hold for what it used afterwards. Racing writers therefore
never pass a limit, and a crash leaves a hold behind, which can only over-count.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from scopefs.vfs.changes import Commit, Intent, changed_nothing
from scopefs.vfs.errors import Error, QuotaExceeded
from scopefs.vfs.records import Record, afterwards, beforehand, read_record, update_record
from scopefs.vfs.settings import QUOTAS
from scopefs.vfs.volume import FileInfo, Move, Outcome, Put, Volume

USAGE_RECORD = "usage"
DOUBT_AFTER_SECONDS = 60.0
"""An older count is taken again before a refusal: a crash or another program may have spoilt it."""
HOLD_SECONDS = 2.0
"""How long a recount waits for a hold before it takes its writer for dead."""
HOLD_POLL_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Usage:
    bytes: int
    files: int
    quota_bytes: int | None
    quota_files: int | None


class Amount(NamedTuple):
    size: int = 0
    files: int = 0

    @classmethod
    def of(cls, file: FileInfo | None) -> "Amount":
        return cls(file.size, 1) if file and not file.link else cls()

    def less(self, other: Sequence[int]) -> "Amount":
        return Amount(self.size - other[0], self.files - other[1])

    @property
    def growth(self) -> "Amount":
        return Amount(max(self.size, 0), max(self.files, 0))


def total(amounts: Iterable[Sequence[int]]) -> Amount:
    return Amount(*map(sum, zip(*amounts, strict=True)))


def has_quotas(settings: Record) -> bool:
    """Whether any tenant of the store may have a limit."""
    return "tenant_quotas" in settings or any(settings.get(name) is not None for name in QUOTAS)


@dataclass(frozen=True, slots=True)
class Ledger:
    files: Volume
    books: Volume
    settings: Record
    turn: Callable[[str], AbstractContextManager[None]]

    def usage(self) -> Usage:
        record = self._read()
        if not self._is_limited(record):
            return Usage(*self._scan(), None, None)
        return self._usage_in(self._counted(record))

    def recount(self) -> Usage:
        if not self._is_limited(self._read()):
            return self.usage()
        return self._usage_in(self._count(self._dead_holds()))

    def set_limits(self, limits: Record, inherited: Iterable[str]) -> None:
        def change(old: Record) -> Record:
            own = {**old.get("limits", {}), **limits}
            own = {name: limit for name, limit in own.items() if name not in inherited}
            # Nobody kept the count up while there was no limit.
            return {**old, "limits": own, "count": self._is_limited(old) and old.get("count")}

        self._update(change)

    def require_room(self, differences: Sequence[Amount]) -> None:
        """Check ahead that a job fits, if what shrinks goes first. This takes no room."""
        if has_quotas(self.settings) and self._is_limited(record := self._read()):
            growth, net = total(each.growth for each in differences), total(differences)
            record = self._fit_to_judge(record, net)
            freed = {"used": total([record["used"], net.less(growth)])}
            self._require_room(record | freed, growth)

    def commit(self, inner: Commit, intents: Sequence[Intent]) -> list[Outcome]:
        """Take the steps through `inner`, if there is room for all of them."""
        record = self._read()
        if not self._is_limited(record):
            return inner(intents)
        name = os.urandom(8).hex()
        growth = total(_difference(intent).growth for intent in intents)

        def hold(old: Record) -> Record:
            self._require_room(old, growth)
            return {**old, "holds": {**old.get("holds", {}), name: total(map(_most, intents))}}

        with beforehand():
            self._fit_to_judge(record, growth)
            count = self._update(hold).get("count")
        outcomes = inner(intents)
        with afterwards():
            self._update(lambda old: _settled(old, name, count, intents, outcomes))
        return outcomes

    def _read(self) -> Record:
        return read_record(self.books, USAGE_RECORD)[0]

    def _update(self, change: Callable[[Record], Record]) -> Record:
        with self.turn(USAGE_RECORD):
            return update_record(self.books, USAGE_RECORD, change)

    def _limits_in(self, record: Record) -> list[int | None]:
        return [record.get("limits", {}).get(name, self.settings.get(name)) for name in QUOTAS]

    def _is_limited(self, record: Record) -> bool:
        return any(limit is not None for limit in self._limits_in(record))

    def _usage_in(self, record: Record) -> Usage:
        used = total([record.get("used", Amount()), *record.get("holds", {}).values()])
        return Usage(*used, *self._limits_in(record))

    def _require_room(self, record: Record, growth: Amount) -> None:
        if refusal := _refusal(self._usage_in(record), growth):
            raise QuotaExceeded(refusal)

    def _is_counted(self, record: Record) -> bool:
        return bool(record.get("count")) and record["epoch"] == self.settings.get("quota_epoch")

    def _counted(self, record: Record) -> Record:
        return record if self._is_counted(record) else self._count(only_if_missing=True)

    def _fit_to_judge(self, record: Record, growth: Amount) -> Record:
        record = self._counted(record)
        is_old = abs(time.time() - record["counted_at"]) > DOUBT_AFTER_SECONDS
        if is_old and _refusal(self._usage_in(record), growth):
            return self._count(dead=record["holds_at_count"])
        return record

    def _scan(self) -> Amount:
        return total(map(Amount.of, self.files.scan()))

    def _count(self, dead: Iterable[str] = (), *, only_if_missing: bool = False) -> Record:
        """Writers go on meanwhile. What they add may have escaped the scan, so it counts too."""
        added_before = self._read().get("added", Amount())
        found = self._scan()

        def change(old: Record) -> Record:
            if only_if_missing and self._is_counted(old):
                return old
            added_since = Amount(*old.get("added", ())).less(added_before).growth
            return {
                **old,
                "used": total([found, added_since]),
                "holds": {k: held for k, held in old.get("holds", {}).items() if k not in dead},
                "holds_at_count": list(old.get("holds", ())),
                "count": os.urandom(8).hex(),
                "counted_at": time.time(),
                "epoch": self.settings.get("quota_epoch"),
            }

        return self._update(change)

    def _dead_holds(self) -> set[str]:
        holds = set(self._read().get("holds", ()))
        give_up_at = time.monotonic() + HOLD_SECONDS
        while holds and time.monotonic() < give_up_at:
            time.sleep(HOLD_POLL_SECONDS)
            holds.intersection_update(self._read().get("holds", ()))
        return holds


def _difference(intent: Intent) -> Amount:
    after = Amount(len(intent.step.data), 1) if isinstance(intent.step, Put) else Amount()
    return after.less(Amount.of(intent.before))


def _most(intent: Intent) -> Amount:
    """The most that a step can add. A move that is cut short may leave both files."""
    step = intent.step
    return Amount.of(step.source) if isinstance(step, Move) else _difference(intent).growth


def _settled(
    record: Record, hold: str, count: str | None, intents: Sequence[Intent], outcomes: list[Outcome]
) -> Record:
    holds = dict(record.get("holds", {}))
    if holds.pop(hold, None) is None:  # Taken for dead, so the count may have missed this write.
        return record and {**record, "count": None}
    taken = [pair for pair in zip(intents, outcomes, strict=True) if not changed_nothing(pair[1])]
    # A count that was taken meanwhile may have seen a deletion already, so none is refunded.
    is_exact = record.get("count") == count
    differences = [
        _difference(intent) if is_exact and not isinstance(outcome, Error) else _most(intent)
        for intent, outcome in taken
    ]
    used = total([record.get("used", Amount()), *differences])
    return {
        **record,
        "holds": holds,
        "used": used,
        "added": total([record.get("added", Amount()), *(_most(intent) for intent, _ in taken)]),
        # Below zero, another program must have added files.
        "count": record.get("count") if min(used) >= 0 else None,
    }


def _refusal(usage: Usage, growth: Amount) -> str | None:
    for unit, needed, used, limit, advice in (
        ("byte", growth.size, usage.bytes, usage.quota_bytes, "Delete or shorten other files."),
        ("file", growth.files, usage.files, usage.quota_files, "Delete or merge other files."),
    ):
        if needed > 0 and limit is not None and used + needed > limit:
            return (
                f"This needs room for {needed:,} more {unit}{'s' * (needed != 1)}, and the quota "
                f"of {limit:,} has {max(limit - used, 0):,} free. {advice}"
            )
    return None
