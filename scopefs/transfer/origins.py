"""Where files come from. Their names and sizes are known first, and their bytes on request."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.errors import Conflict, Error, NotAllowed, NotFound
from scopefs.vfs.scope import Scope
from scopefs.vfs.writing.contents import Contents

PIECE_BYTES = 8 << 20


class Offer(NamedTuple):
    name: str
    """As the origin spells it, which need not be a valid path."""
    size: int
    refusal: Error | None = None
    """Why the origin cannot give this file."""


class Origin(Protocol):
    offers: Sequence[Offer]

    def read(self, offers: Sequence[Offer]) -> Iterable[Contents | Error]:
        """Each file, or why it is to be skipped. Raises if the whole transfer should stop."""

    def require_acceptable(self, offers: Sequence[Offer]) -> None:
        """Raise if these, which policy allows, are too much together."""
        return


class ScopeOrigin(Origin):
    def __init__(self, scope: Scope) -> None:
        self._tree = scope.tree
        self.files = dict(scope.tree.listing())
        self.offers = [Offer(path, file.size) for path, file in self.files.items()]

    def read(self, offers: Sequence[Offer]) -> Iterator[Contents | Error]:
        for mount, group in groupby((offer.name for offer in offers), self._tree.mount_of):
            paths = list(group)
            blobs = mount.drive.volume.read_many([self.files[path] for path in paths])
            for path, blob in zip(paths, blobs, strict=True):
                if isinstance(blob, NotFound | NotAllowed):
                    yield NotFound(f"{path} went away during the transfer.")
                elif isinstance(blob, Error):
                    raise blob
                else:
                    yield Contents(blob.data, blob.info.content_type or content_type_for(path))

    def pieces_of(self, path: str) -> Iterator[Contents]:
        """One version of a large file, a piece at a time."""
        mount, start, version = self._tree.mount_of(path), 0, None
        while True:
            found = mount.open(path, start, PIECE_BYTES)
            if found.file is None or version not in (None, found.file.version):
                raise Conflict(f"{path} changed while it was being read. Try again.")
            yield Contents(found.data, found.file.content_type or content_type_for(path))
            start, version = start + PIECE_BYTES, found.file.version
            if start >= found.file.size:
                return
