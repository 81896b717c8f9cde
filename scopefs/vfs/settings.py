"""What a store remembers about itself, so that every process that opens it obeys it.

The record is read again before each write. A process that opened the store before a setting was
turned on therefore cannot write past it either.
"""

from scopefs.vfs.errors import UnsupportedFormat
from scopefs.vfs.records import Record, read_record, update_record
from scopefs.vfs.volume import Volume

FORMAT = 1
STORE_RECORD = "store"
"""Its presence is also the mark of a store's root."""
FOLDER_RECORD = "folder"


class Settings:
    def __init__(self, books: Volume, name: str, asked: Record) -> None:
        """`asked` is what this process was opened with, and is stored at the first chance."""
        self._books = books
        self._name = name
        self._unsaved = bool(asked) or name == STORE_RECORD
        self._asked = asked
        self._format_checked = False

    def check_format(self) -> None:
        if not self._format_checked:
            self.read()

    def read(self) -> Record:
        return self._understood(read_record(self._books, self._name)[0])

    def for_writing(self) -> Record:
        return self.update({}) if self._unsaved else self.read()

    def update(self, changes: Record) -> Record:
        wanted = {**self._asked, **changes} if self._unsaved else changes
        record = update_record(
            self._books,
            self._name,
            lambda old: {"format": FORMAT, **self._understood(old), **wanted},
        )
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
