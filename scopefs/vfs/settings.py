"""What a store remembers about itself, so that every process that opens it obeys it.

The record is read again before each write. A process that opened the store before a setting was
turned on therefore cannot write past it either.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, TypedDict

from scopefs.vfs.errors import Error, UnsupportedFormat
from scopefs.vfs.records import Record, beforehand, read_record, update_record
from scopefs.vfs.volume import Volume

FORMAT = 1
STORE_RECORD = "store"
"""Its presence is also the mark of a store's root."""
FOLDER_RECORD = "folder"

QUOTAS = ("quota_bytes", "quota_files")


class Quotas(TypedDict, total=False):
    """False means no limit."""

    quota_bytes: int | Literal[False] | None
    quota_files: int | Literal[False] | None


class RememberedSettings(Quotas, total=False):
    """One that is None or left out stays as the store remembers it."""

    history: bool | None
    history_versions: int | None
    history_bytes: int | None


def parse_remembered(given: Mapping[str, Any]) -> Record:
    """Check settings, and give them as they are stored."""
    return {name: _stored(name, value) for name, value in given.items() if value is not None}


def _stored(name: str, value: Any) -> Any:
    if name == "history":
        if not isinstance(value, bool):
            raise TypeError(f"history must be True or False, not {value!r}")
        return value
    if name in QUOTAS and value is False:
        return None
    least = 0 if name in QUOTAS else 1
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")
    return value


class Settings:
    def __init__(self, books: Volume, name: str, asked: Record) -> None:
        """`asked` is what this process was opened with, and is stored at the first chance."""
        self._books = books
        self._name = name
        self._unsaved = bool(asked) or name == STORE_RECORD
        self._asked = asked
        self._format_checked = False
        self._is_opening = False

    def save_on_opening(self) -> None:
        """If this fails, the first use that reaches storage tries once more."""
        self._is_opening = True
        self.for_writing()
        self._is_opening = False

    def check_format(self) -> None:
        if not self._format_checked:
            self.read()
        if self._is_opening:
            self._is_opening = False
            with suppress(Error):  # Credentials that can only read are enough for reading.
                self.for_writing()

    def read(self) -> Record:
        return self._understood(read_record(self._books, self._name)[0])

    def current(self) -> Record:
        """What a write would obey, found without writing."""
        return {**self.read(), **self._asked} if self._unsaved else self.read()

    def for_writing(self) -> Record:
        return self.update({}) if self._unsaved else self.read()

    def update(self, changes: Record) -> Record:
        wanted = {**self._asked, **changes} if self._unsaved else changes

        def change(old: Record) -> Record:
            new = {"format": FORMAT, **self._understood(old), **wanted}
            if any(new.get(name) != old.get(name) for name in QUOTAS):
                # Counts were not kept up while there was no limit, so each is taken again.
                new["quota_epoch"] = os.urandom(8).hex()
            return new

        with beforehand():
            record = update_record(self._books, self._name, change)
        self._unsaved = False
        return record

    def _understood(self, record: Record) -> Record:
        if record.get("format", FORMAT) > FORMAT:
            raise UnsupportedFormat(
                f"This store has format {record['format']}, and this release of scopefs reads "
                f"up to format {FORMAT}. Upgrade scopefs."
            )
        self._format_checked = True
        return record
