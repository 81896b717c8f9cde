"""What a backend implements: isolated volumes of bytes and versions.

Five methods are required. The rest have defaults built on those, and exist to be made faster or
atomic. Paths arrive valid and allowed, so a volume checks neither. It raises only `scopefs.Error`s:
`NotFound`, `Conflict` and `PathConflict` need no message, because `Scope` words them. A
`StorageError` promises that nothing changed; where that is not certain, raise `OutcomeUnknown`.
"""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from scopefs.vfs.call import attempts
from scopefs.vfs.errors import Conflict, Error, NotAllowed, NotFound, OutcomeUnknown, PathConflict
from scopefs.vfs.paths import ancestors
from scopefs.vfs.searchers import Searcher


class FileInfo(NamedTuple):
    """One version of one file. It is a tuple because listings make these by the million."""

    path: str
    size: int
    modified: float
    """Seconds since the epoch."""
    version: str
    """Opaque. It differs whenever the bytes do, and is the same from every method."""
    content_type: str | None = None
    """As it was given to `put`. A scan may leave it out."""
    link: str | None = None
    """In a scan: this is a link, which in the end leads to that path of the same volume."""

    @property
    def updated_at(self) -> datetime:
        return datetime.fromtimestamp(self.modified, UTC)


class Blob(NamedTuple):
    """Bytes, with the version that they belong to. `info.size` is that of the whole file."""

    info: FileInfo
    data: bytes


class Expect(enum.Enum):
    ABSENT = enum.auto()
    ANYTHING = enum.auto()


Expected = str | Expect
"""The state that a file must be in for a change to go ahead: a version, absent, or any."""

Skip = Callable[[str], bool]
"""Says whether a scan may leave out a folder, given its path."""


def require(expect: Expected, current: FileInfo | None) -> None:
    """Raise `Conflict` unless `current` is what was expected."""
    if expect not in (Expect.ANYTHING, current.version if current else Expect.ABSENT):
        raise Conflict


def half_moved(cause: Error) -> OutcomeUnknown:
    """The error of a move that made its copy, and then failed."""
    left = "both may exist" if isinstance(cause, OutcomeUnknown) else "both exist"
    return OutcomeUnknown(
        f"The file was copied to the destination, but removing the source failed, so {left}. "
        f"Compare them, and delete the one that you do not want. The cause: {cause.message}",
        detail=cause.detail,
    )


class Linked(NotAllowed):
    """A volume never follows a link. It raises this, and `Scope` judges where the link leads."""

    def __init__(self, link: str, target: str | None) -> None:
        """`link` is the path asked for or a folder above it. `target` is what the path asked for
        becomes when that link is replaced, or None if that is outside the volume."""
        super().__init__("The path goes through a link that cannot be followed.")
        self.link = link
        self.target = target


class Permissions(NamedTuple):
    """Who may use a file on a disk."""

    mode: int
    owner: int
    group: int
    access_list: str
    reach: int
    """The bits of a mode that count, because the folders above the file let those users in."""

    def of_a_copy(self) -> "Permissions":
        """For the same bytes in another folder, where no more users may read them."""
        return self._replace(mode=self.mode & self.reach & 0o044 | 0o600)


class Put(NamedTuple):
    path: str
    data: bytes
    content_type: str | None
    expect: Expected
    permissions: Permissions | None = None
    """Only for a volume whose `permissions_of` gives some, which heeds them in `apply`."""


class Delete(NamedTuple):
    path: str
    expect: Expected


class Move(NamedTuple):
    source: FileInfo
    path: str
    expect: Expected


Step = Put | Delete | Move
Outcome = FileInfo | Error | None
"""The file that a step left, None for a deletion, or the reason that it failed."""


class Changes(NamedTuple):
    files: Mapping[str, FileInfo | None]
    """The present state of each path that may have changed. None means no file."""
    complete: bool
    """`files` is the whole volume: whatever it does not name is gone."""


class Feed(Protocol):
    """Follows a volume's changes for one reader, and lets go of its resources when collected."""

    def poll(self) -> Changes:
        """Every change, by anyone, that finished since the last poll. The first is complete."""


class Volume(ABC):
    @abstractmethod
    def stat(self, path: str) -> FileInfo | None:
        """The file as it is now. None if there is none, as for a folder."""

    @abstractmethod
    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        """Up to `length` bytes, and none past the end. Raises `NotFound`."""

    @abstractmethod
    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterable[FileInfo]:
        """Every file below `folder`, in any order. Heeding `skip` is optional."""

    @abstractmethod
    def put(self, path: str, data: bytes, content_type: str | None, expect: Expected) -> FileInfo:
        """Replace the file atomically and durably, or raise `Conflict` if not as expected."""

    @abstractmethod
    def delete(self, path: str, expect: Expected) -> None:
        """Remove the file, or raise `Conflict` if not as expected. With `ANYTHING`, a missing
        file is no error, and a link is removed itself."""

    def read_many(self, files: Sequence[FileInfo]) -> Iterator[Blob | Error]:
        """Each file's present bytes or failure, in order. The caller bounds the total size."""
        for file in files:
            try:
                yield self.read(file.path)
            except Error as error:
                yield error

    def apply(self, steps: Sequence[Step]) -> list[Outcome]:
        """Take steps that touch different paths, and give each one's outcome. Does not raise."""
        return [self._outcome_of(step) for step in steps]

    def _outcome_of(self, step: Step) -> Outcome:
        try:
            if isinstance(step, Put):
                return self.put(step.path, step.data, step.content_type, step.expect)
            if isinstance(step, Move):
                return self.move(*step)
            self.delete(*step)
        except Error as error:
            return error
        return None

    def move(self, source: FileInfo, path: str, expect: Expected) -> FileInfo:
        """Rename a file, or raise `Conflict` if either end is not as expected.

        This default copies and then deletes. An edit that lands in between is copied too, and no
        other move runs meanwhile: see `Backend.moves_atomically`.
        """
        try:
            original = self.read(source.path)
        except NotFound:
            raise Conflict from None
        require(source.version, original.info)
        copy = self.put(path, original.data, original.info.content_type, expect)
        try:
            for _ in attempts():
                try:
                    self.delete(source.path, original.info.version)
                    break
                except Conflict:
                    original = self.read(source.path)
                    copy = self.put(path, original.data, original.info.content_type, copy.version)
        except NotFound:
            pass  # Someone else removed the source, so the copy is all that is left.
        except Error as error:
            raise half_moved(error) from error
        return copy

    def ensure_room(self, path: str) -> None:
        """Raise `PathConflict` if a new file here would share its name with a folder, or lie below
        a file. A volume that checks this atomically in `put` and `move` can do nothing here."""
        if any(self.stat(folder) for folder in ancestors(path)) or any(self.scan(path)):
            raise PathConflict

    def follow(self, skip: Skip | None = None) -> Feed | None:
        """An exact feed of changes, or None to be scanned again for every listing."""
        return None

    def is_alias(self, path: str, other: str) -> bool:
        """Whether two spellings name one file, as on a disk that ignores letter case."""
        return False

    def permissions_of(self, path: str) -> Permissions | None:
        """None where files have none of their own. Otherwise raises `NotFound`."""
        return None

    def put_link(self, path: str, target: str) -> None:
        """Make a link, or raise `Conflict` if the name is taken. Only for volumes with links."""
        raise NotImplementedError


class Backend(ABC):
    """Hands out volumes. Doing so is cheap, and involves no I/O.

    A tenant arrives as at most 255 characters of `[a-z0-9_-]` and `%XX`. The tenant "" is the
    location itself: its files are what `open_folder` serves, and its books are the store's own.
    """

    may_hang: bool = True
    """Whether a call can block past `time_left`, so that tools must wait on another thread."""
    moves_atomically: bool = False
    """Whether `move` is one step. If not, a tenant's moves take turns under a lease."""
    versions_last: bool = True
    """False if a touch or a backup gives the same bytes a new version, so checkpoints hash them."""
    writable: bool = True
    """False makes every scope read-only."""
    disk_path: str | None = None
    """Where on this machine the files are kept, so that no sandbox is shown that place."""
    searcher: Searcher | None = None
    """Replaces the built-in search, unless the store is given a searcher of its own."""

    @abstractmethod
    def files(self, tenant: str) -> Volume:
        """The tenant's files."""

    @abstractmethod
    def books(self, tenant: str) -> Volume:
        """The tenant's bookkeeping, which no path in `files` can name."""

    @abstractmethod
    def tenants(self) -> Iterable[str]:
        """The tenants that have files."""

    def delete_tenant(self, tenant: str) -> None:
        """Remove all that both of the tenant's volumes hold."""
        for volume in (self.files(tenant), self.books(tenant)):
            for file in list(volume.scan()):
                volume.delete(file.path, Expect.ANYTHING)

    def close(self) -> None:  # noqa: B027
        """Release what the backend opened itself."""
