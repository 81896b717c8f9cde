"""What an import, an export or a copy did."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from scopefs.vfs.errors import Error

Progress = Callable[[int, int], object]
"""Gets how many files are done, and how many there are."""


class Skipped(NamedTuple):
    path: str
    code: str
    reason: str


@dataclass(slots=True)
class Transfer:
    files: int = 0
    bytes: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    def count(self, size: int) -> None:
        self.files += 1
        self.bytes += size

    def skip(self, name: str, error: Error) -> None:
        printable = name.encode(errors="backslashreplace").decode()
        self.skipped.append(Skipped(printable, error.code, error.message))
