"""What drivers and archives have in common: a volume that can only be read."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from scopefs.vfs.errors import Error, NotFound, ReadOnly, StorageError
from scopefs.vfs.volume import Expected, FileInfo, Volume


@contextmanager
def translated_errors() -> Iterator[None]:
    """Keep only an exception's type, since drivers quote URLs, and those can hold passwords."""
    try:
        yield
    except Error:
        raise
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise NotFound from None
    except Exception as error:
        cause = "refused permission" if isinstance(error, PermissionError) else "could not be read"
        raise StorageError(
            f"Storage {cause}. Try again, and tell the user if it goes on.",
            detail=type(error).__name__,
        ) from None


def span_within(size: int, start: int, length: int | None) -> tuple[int, int]:
    """Where a read starts and ends."""
    return min(start, size), size if length is None else min(start + length, size)


class Source(Volume):
    @abstractmethod
    def is_folder(self) -> bool:
        """Whether the root exists, and is not a file."""

    @abstractmethod
    def below(self, folder: str) -> "Source":
        """A source whose root is `folder`. This does no I/O."""

    @abstractmethod
    def fetch(self, file: FileInfo, start: int, length: int | None) -> bytes:
        """Part of a file that `stat` gave, without looking at its version again."""

    def put(self, path: str, data: bytes, content_type: str | None, expect: Expected) -> NoReturn:
        self.delete(path, expect)

    def delete(self, path: str, expect: Expected) -> NoReturn:
        raise ReadOnly("This storage can only be read.")
