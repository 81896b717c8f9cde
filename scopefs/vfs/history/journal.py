"""Where a tenant's history lies in its books, and how the oldest of it expires.

A small head record hands out numbers, which order changes without any clock. It also totals the
bytes ever kept, and each item's name holds its number and that total. Names alone therefore tell
what has expired, and nothing has to be refunded after a crash.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from scopefs.vfs.errors import Error
from scopefs.vfs.history.entries import digest_of
from scopefs.vfs.paths import name_of
from scopefs.vfs.records import Record, read_record, update_record
from scopefs.vfs.volume import Delete, Expect, FileInfo, Step, Volume

DEFAULT_VERSIONS = 10_000
DEFAULT_BYTES = 256 << 20

HEAD_RECORD = "history/head"
LOG_FOLDER = "history/log"
ENTRY, CONTENT, LISTING = "json", "bytes", "listing"

PAGE_NUMBERS = 128
SWEPT_PAGES = 8
"""Bounds what one write spends on expiry. It is more than the largest batch adds."""
SPARE_NUMBERS = 32
SPARE_SHARE = 16
"""Expiry frees up to this part of a limit beyond what it must, so that most writes skip it."""
REMEMBERED_TURNS = 64


class Head(NamedTuple):
    identity: str = ""
    """Random, so that a mark from another tenant, or from before an erasure, means nothing here."""
    next_number: int = 0
    next_offset: int = 0
    oldest_number: int = 0
    oldest_offset: int = 0
    swept_number: int = 0
    """Items from here up to the oldest have expired, but may not have been deleted."""
    expired_turns: Sequence[str] = ()
    """The latest turns to lose a change, which can no longer be undone whole."""


class Item(NamedTuple):
    """The name of a stored object. Its tags let a listing stand in for an index."""

    number: int
    offset: int
    key_tag: str
    turn_tag: str
    kind: str

    @property
    def path(self) -> str:
        return f"{LOG_FOLDER}/{self.number // PAGE_NUMBERS}/{'.'.join(map(str, self))}"


def tag_of(*values: str | None) -> str:
    return digest_of(json.dumps(values).encode())[:12]


def turn_tag_of(turn_id: str | None, session_id: str | None, visitor: str = "") -> str:
    return "" if turn_id is None else f"{tag_of(turn_id)}-{tag_of(session_id)}-{visitor}"


@dataclass(frozen=True, slots=True)
class Journal:
    books: Volume
    settings: Record
    turn: Callable[[str], AbstractContextManager[None]]
    visitor: str
    """Stands for the tenant who has these files mounted. Empty for their owner."""

    @property
    def most_bytes(self) -> int:
        return int(self.settings.get("history_bytes", DEFAULT_BYTES))

    @property
    def most_versions(self) -> int:
        return int(self.settings.get("history_versions", DEFAULT_VERSIONS))

    def head(self) -> Head:
        return Head(**read_record(self.books, HEAD_RECORD)[0])

    def reserve(self, sizes: Sequence[int]) -> tuple[Head, list[tuple[int, int]]]:
        """The new head, and a number and an offset for each item."""
        size = sum(sizes)
        head = self._update(
            lambda old: old._replace(
                identity=old.identity or os.urandom(6).hex(),
                next_number=old.next_number + len(sizes),
                next_offset=old.next_offset + size,
            )
        )
        offsets = accumulate(sizes[:-1], initial=head.next_offset - size)
        return head, list(enumerate(offsets, head.next_number - len(sizes)))

    def release(self, reserved: Head, first: Item) -> None:
        """Take back numbers that came to nothing, if none was handed out since."""

        def rewind(old: Head) -> Head:
            is_last = (old.identity, old.next_number) == (reserved.identity, reserved.next_number)
            if not is_last or old.oldest_number > first.number:
                return old
            return old._replace(next_number=first.number, next_offset=first.offset)

        self._update(rewind)

    def store(self, steps: Sequence[Step]) -> None:
        for outcome in self.books.apply(steps) if steps else ():
            if isinstance(outcome, Error):
                raise outcome

    def remove(self, items: Iterable[Item]) -> None:
        self.store([Delete(item.path, Expect.ANYTHING) for item in items])

    def items(self, folder: str = LOG_FOLDER) -> Iterator[tuple[Item, FileInfo]]:
        for file in self.books.scan(folder):
            parts = name_of(file.path).split(".")
            # A file browser may leave files of its own in any folder.
            if len(parts) == len(Item._fields) and parts[0].isdecimal() and parts[1].isdecimal():
                yield Item(int(parts[0]), int(parts[1]), *parts[2:]), file

    def sweep(self, head: Head) -> None:
        """Let the oldest items go if the journal is over a limit."""
        number = head.next_number - self.most_versions
        offset = head.next_offset - self.most_bytes
        too_many, too_large = head.oldest_number < number, head.oldest_offset < offset
        if not (too_many or too_large):
            return
        number += too_many * min(self.most_versions // SPARE_SHARE, SPARE_NUMBERS)
        spare_offset = offset + too_large * self.most_bytes // SPARE_SHARE

        def is_kept(item: Item, size: int) -> bool:
            is_recent = item.number >= max(number, head.oldest_number)
            return is_recent and item.offset >= offset and item.offset + size >= spare_offset

        expired, oldest = self._expiring(head, is_kept)
        turns = [item.turn_tag for item in expired if item.turn_tag]

        def advance(old: Head) -> Head:
            if old.identity != head.identity or old.oldest_number >= oldest[0]:
                return old
            latest = list(dict.fromkeys(reversed([*old.expired_turns, *turns])))
            return old._replace(
                oldest_number=oldest[0],
                oldest_offset=oldest[1],
                # The next sweep looks here again, for what a crash or a slow writer leaves.
                swept_number=head.oldest_number,
                expired_turns=latest[:REMEMBERED_TURNS][::-1],
            )

        if self._update(advance).identity == head.identity:
            self.remove(expired)

    def _expiring(
        self, head: Head, is_kept: Callable[[Item, int], bool]
    ) -> tuple[list[Item], tuple[int, int]]:
        """The items before the first that is kept, and the number and offset that follow them."""
        expired: list[Item] = []
        end = min(head.next_number, head.oldest_number + SWEPT_PAGES * PAGE_NUMBERS)
        reached = head.oldest_offset
        for page in range(head.swept_number // PAGE_NUMBERS, (end - 1) // PAGE_NUMBERS + 1):
            for item, file in sorted(self.items(f"{LOG_FOLDER}/{page}")):
                if item.number >= end or is_kept(item, 0 if item.kind == ENTRY else file.size):
                    return expired, (min(item.number, end), item.offset)
                expired.append(item)
                reached = max(reached, item.offset)
        return expired, (end, head.next_offset if end == head.next_number else reached)

    def _update(self, change: Callable[[Head], Head]) -> Head:
        def change_record(old: Record) -> Record:
            head = Head(**old)
            return old if (new := change(head)) == head else new._asdict()

        with self.turn(HEAD_RECORD):
            return Head(**update_record(self.books, HEAD_RECORD, change_record))
