"""Keeps a model from replacing bytes that it has not been shown.

With a session, the memory belongs to the store, so that it outlives a request's tools. Without one
it belongs to the tool list. A tool that is made alone is a guest: it uses the memory of the tools
that it is registered with.
"""

from collections.abc import Hashable
from functools import cached_property

from scopefs.vfs.call import current_call
from scopefs.vfs.changes import current_rehearsal
from scopefs.vfs.errors import Conflict
from scopefs.vfs.formats.guards import require_nothing_unshown_lost
from scopefs.vfs.mounts import Found
from scopefs.vfs.reading import Page
from scopefs.vfs.sightings import END, Sighting, Sightings
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import Blob, FileInfo


class Seen:
    """Files are known by their keys, so that a link or another scope's path means the same one."""

    def __init__(self, tree: Tree, *, is_guest: bool = False) -> None:
        self._tree = tree
        self.is_guest = is_guest

    def sharing(self, host: "Seen") -> "Seen":
        shared = Seen(self._tree)
        shared._own = host._own
        return shared

    def page(self, page: Page, text: str) -> None:
        """A page whose text the registry will cut tells of the file's version, and no more."""
        cap = current_call().max_result_bytes
        is_cut = cap is not None and len(text.encode()) > cap
        stretches = () if is_cut else ((page.start, page.following or END),)
        fingerprint = None if page.data is None else hash(page.data)
        sighting = Sighting(page.file.version, page.file.size, fingerprint, stretches)
        self._set(page.file.path, page.key, sighting.added_to(self._get(page.file.path, page.key)))

    def wrote(self, key: str, after: Blob) -> None:
        self._set(after.info.path, key, _whole(after))

    def changed(self, key: str, before: Blob, after: Blob) -> None:
        """The model's own edit is not someone else's, but it shows no more of the file either."""
        earlier = self._get(after.info.path, key)
        if earlier and earlier.is_of(_whole(before)):
            stretches = earlier.stretches if earlier.whole else ()
            self._set(after.info.path, key, _whole(after)._replace(stretches=stretches))

    def moved(self, source: str, destination: str) -> None:
        self._set(destination, self._key(destination), self._get(source, self._key(source)))
        self.deleted(source)

    def deleted(self, path: str) -> None:
        self._set(path, self._key(path), None)

    def require_replaceable(self, found: Found, file: FileInfo, data: bytes) -> None:
        earlier = self._get(found.path, found.key)
        if earlier is None:
            return
        if not _has_same_bytes(found, file, earlier):
            raise Conflict(
                f"{found.path} has changed since you last saw it, so it was not replaced. "
                "Read it again, or change part of it with an edit."
            )
        if not earlier.whole:
            raise Conflict(
                f"You have seen only part of {found.path}, and replacing it would drop the rest. "
                "Change part of it with an edit, or first read all of it, with a limit that is "
                "small enough for no result to be truncated."
            )
        require_nothing_unshown_lost(found, data)

    @cached_property
    def _own(self) -> Sightings:
        return Sightings()

    def _key(self, path: str) -> str:
        return self._tree.mount_of(path).window.key_of(path)

    def _place(self, path: str, key: str) -> tuple[Sightings, Hashable]:
        session = current_call().session_id
        sightings = self._own if session is None else self._tree.home.state.sightings
        return sightings, hash((session, self._tree.mount_of(path).drive.identity, key))

    def _get(self, path: str, key: str) -> Sighting | None:
        sightings, name = self._place(path, key)
        return sightings.get(self._tree.home.tenant, name)

    def _set(self, path: str, key: str, sighting: Sighting | None) -> None:
        if current_rehearsal() is None:
            sightings, name = self._place(path, key)
            sightings.set(self._tree.home.tenant, name, sighting)


def _whole(blob: Blob) -> Sighting:
    return Sighting(blob.info.version, blob.info.size, hash(blob.data))


def _has_same_bytes(found: Found, file: FileInfo, earlier: Sighting) -> bool:
    """A new version of the same bytes, as after a move or a second upload, is no change."""
    if file.version == earlier.version:
        return True
    if file.size != earlier.size or earlier.fingerprint is None:
        return False
    return hash(found.mount.open(found.path, 0, file.size).data) == earlier.fingerprint
