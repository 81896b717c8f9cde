"""Reads a drive's journal, and tells the changes that landed from those that did not."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from scopefs.vfs.batches import batches
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import Error, InvalidArguments, NotFound, StorageError
from scopefs.vfs.history.entries import Entry, State, digest_of, look_at, same_bytes, state_now
from scopefs.vfs.history.journal import CONTENT, ENTRY, Item, tag_of
from scopefs.vfs.mounts import Mount
from scopefs.vfs.tree import Tree

READ_TOGETHER = 500


class Past:
    """One look at the journal. Entries are fetched when they are asked for."""

    def __init__(self, drive: Drive) -> None:
        self.drive = drive
        self.journal = drive.journal()
        stored = sorted(self.journal.items())
        self.head = self.journal.head()  # Read second, it accounts for all that a sweep removed.
        self.stored = dict(stored)
        kept = [item for item, _ in stored if item.number >= self.head.oldest_number]
        self.items = {item.number: item for item in kept if item.kind == ENTRY}
        self._contents = {item.number: item for item in kept if item.kind == CONTENT}
        self._fetched: dict[Item, Entry] = {}
        self._by_key_tag = defaultdict(list)
        for item in self.items.values():
            self._by_key_tag[item.key_tag].append(item)

    def entries(self, wanted: Callable[[Item], object]) -> list[Entry]:
        """Oldest first, whether or not they landed."""
        return self._entries_of(list(filter(wanted, self.items.values())))

    def _entries_of(self, items: list[Item]) -> list[Entry]:
        self.fetch(items)
        return [self._fetched[item] for item in items if item in self._fetched]

    def fetch(self, items: Iterable[Item]) -> dict[Item, Entry]:
        missing = (item for item in items if item not in self._fetched)
        for batch in batches(missing, lambda _: 0, READ_TOGETHER, 1):
            blobs = self.journal.books.read_many([self.stored[item] for item in batch])
            for item, blob in zip(batch, blobs, strict=True):
                if not isinstance(blob, Error):
                    self._fetched[item] = Entry.decoded(blob.data)
                elif not isinstance(blob, NotFound):
                    raise blob
        return self._fetched

    def changes_to(self, keys: Collection[str]) -> dict[str, list[Entry]]:
        """Each key's changes that landed, oldest first."""
        items = [item for tag in set(map(tag_of, keys)) for item in self._by_key_tag[tag]]
        by_key = defaultdict(list)
        for entry in self._entries_of(items):
            by_key[entry.key].append(entry)
        return {key: self._landed(key, by_key[key]) for key in keys}

    def _landed(self, key: str, entries: list[Entry]) -> list[Entry]:
        """Walk back from the file as it is now, since each change ends where the next begins."""
        if all(entry.landed for entry in entries):
            return entries
        files = self.drive.volume
        sides = [side for entry in entries for side in (entry.before, entry.after)]
        following = state_now(files, look_at(files, key), *sides)
        landed: list[Entry] = []
        for index in reversed(range(len(entries))):
            entry = entries[index]
            if entry.landed or _took_effect(entry, following, entries[:index], landed):
                landed.append(entry)
                following = entry.before
        return landed[::-1]

    def is_ours(self, turn_tag: str) -> bool:
        """Whoever has the files mounted has a say in their own turns only, and the owner in all."""
        return turn_tag.endswith(self.journal.visitor)

    def keeps(self, entry: Entry) -> bool:
        """Whether what the change replaced can be put back."""
        before = entry.before
        if before is None or before.link:
            return True
        return bool(before.digest) and entry.number in self._contents

    def version_id(self, entry: Entry) -> str:
        return f"{self.head.identity}-{entry.number}"

    def bytes_before(self, entry: Entry) -> bytes:
        assert entry.before is not None
        try:
            data = self.journal.books.read(self._contents[entry.number].path).data
        except NotFound:
            raise NotFound("That version is no longer in the history.") from None
        if digest_of(data) != entry.before.digest:
            raise StorageError("The stored copy of that version is damaged. Tell the user.")
        return data


def _took_effect(
    entry: Entry, following: State | None, earlier: list[Entry], later: list[Entry]
) -> bool:
    """Judge a change whose writer has not said how it went."""
    if same_bytes(entry.before, following):
        return False
    if same_bytes(entry.after, following):
        previous = next((other for other in reversed(earlier) if other.landed), None)
        # A rival may have made the very same change first.
        return not (
            previous
            and same_bytes(previous.after, following)
            and same_bytes(previous.before, entry.before)
        )
    # Something else came next. If that was another program, these old bytes are kept only here.
    others = (other.before for other in (*earlier, *later))
    return entry.before is not None and not any(same_bytes(entry.before, old) for old in others)


def remembering_mounts(tree: Tree) -> list[Mount]:
    """The mounts that a checkpoint or an undo covers: those that the scope can change, if any."""
    mounts = [mount for mount in tree.mounts if not mount.limits.read_only]
    if not mounts:
        mounts = [mount for mount in tree.mounts if mount.drive.has_history()] or [tree.mounts[-1]]
    for mount in mounts:
        require_history(mount)
    return mounts


def require_history(mount: Mount) -> None:
    if not mount.drive.has_history():
        where = mount.window.at or "these files"
        raise InvalidArguments(
            f"No history is kept for {where}.",
            detail="open the store or folder with history=True, or mount it read-only",
        )
