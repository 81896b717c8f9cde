"""One file's earlier versions: list them, read or restore one, or erase them all."""

from dataclasses import dataclass
from datetime import UTC, datetime

from scopefs.vfs.changes import Intent, Operation
from scopefs.vfs.content_types import content_type_for, described
from scopefs.vfs.errors import NotFound
from scopefs.vfs.history.entries import Entry
from scopefs.vfs.history.journal import CONTENT, ENTRY, tag_of
from scopefs.vfs.history.past import Past, require_history
from scopefs.vfs.history.reverting import finish_restoring
from scopefs.vfs.mounts import Mount
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import Expect, FileInfo, Put
from scopefs.vfs.writing.landing import land


@dataclass(frozen=True, slots=True)
class Version:
    """What a file held until a change. The time, operation, session and turn are that change's."""

    id: str
    path: str
    """The file's name at the time, which differs if it has moved since."""
    size: int
    content_type: str
    time: datetime
    operation: Operation
    session_id: str | None
    turn_id: str | None


def history(tree: Tree, path: PathLike) -> list[Version]:
    mount, past, entries = _kept_versions(tree, path)
    return [
        Version(
            past.version_id(entry),
            mount.window.path_of(entry.key),
            entry.before.size,
            entry.before.content_type or content_type_for(entry.key),
            datetime.fromtimestamp(entry.time, UTC),
            entry.operation,
            *_ids_of(entry, past),
        )
        for entry in entries
        if entry.before
    ]


def _ids_of(entry: Entry, past: Past) -> tuple[str | None, str | None]:
    """In a shared mount, other tenants' sessions and turns are their own business."""
    is_shown = past.journal.visitor in ("", entry.visitor)
    return (entry.session_id, entry.turn_id) if is_shown else (None, None)


def read_version(tree: Tree, path: PathLike, version: Version | str) -> bytes:
    past, entry = _find_version(tree, path, version)
    return past.bytes_before(entry)


def restore_version(tree: Tree, path: PathLike, version: Version | str) -> FileInfo:
    tidy = tree.tidy(path)
    mount = tree.writable_mount_of(tidy)
    past, entry = _find_version(tree, tidy, version)
    data, old = past.bytes_before(entry), entry.before
    since = [one for one in past.changes_to([entry.key])[entry.key] if one.number >= entry.number]

    def plan() -> Intent:
        assert old is not None
        found = tree.find(tidy, writing=True)
        if found.file:  # Whatever a scope can delete, it can bring back.
            mount.require_size(tidy, len(data))
        has_stayed = found.file and all(change.keeps_permissions for change in since)
        permissions = None if has_stayed else entry.permissions
        step = Put(found.key, data, old.content_type, found.expect, permissions)
        return Intent("restore", step, found.file)

    restored = land(mount, tidy, plan)
    assert restored is not None
    finish_restoring(mount)
    return described(restored, mount.window.path_of(restored.path))


def _find_version(tree: Tree, path: PathLike, version: Version | str) -> tuple[Past, Entry]:
    wanted = version.id if isinstance(version, Version) else version
    _, past, entries = _kept_versions(tree, path)
    for entry in entries:
        if past.version_id(entry) == wanted:
            return past, entry
    raise NotFound(f"The history of {tree.tidy(path)} holds no such version.")


def _kept_versions(tree: Tree, path: PathLike) -> tuple[Mount, Past, list[Entry]]:
    """Newest first."""
    found = tree.find(tree.tidy(path))
    require_history(found.mount)
    past = Past(found.mount.drive)
    entries = past.changes_to([found.key])[found.key]
    # The bytes that a move carried here are the file's own, and no earlier version of it.
    earlier = [
        entry
        for entry in _under_earlier_names(found.mount, past, entries)
        if entry.after or entry.operation != "move"
    ]
    kept = {
        entry.number: entry
        for entry in entries + earlier
        if entry.before and not entry.before.link and past.keeps(entry)
    }
    return found.mount, past, [kept[number] for number in sorted(kept, reverse=True)]


def _under_earlier_names(mount: Mount, past: Past, entries: list[Entry]) -> list[Entry]:
    """The changes to files before they were moved here, as far as the scope may see them."""
    found: dict[int, Entry] = {}
    arrivals = list(entries)
    while arrivals:
        arrival = arrivals.pop()
        source = arrival.other_key
        if not (source and arrival.after and mount.window.shows_file(source)):
            continue
        for entry in reversed(past.changes_to([source])[source]):
            if entry.number > arrival.number:
                continue
            # Before a deletion or a move away, the name belonged to another file.
            if entry.number in found or not (entry.after or entry.number == arrival.number - 1):
                break
            found[entry.number] = entry
            arrivals.append(entry)
    return list(found.values())


def purge(tree: Tree, path: PathLike) -> int:
    """This works with history turned off too, since what was kept earlier is still there."""
    tidy = "" if path == "/" else tree.tidy(path)  # A blank from a form must not erase it all.
    mounts = [mount for mount in tree.mounts_in(tidy) if not mount.limits.read_only]
    holder = tree.mount_of(f"{tidy}/")
    if not mounts:
        tree.writable_mount_of(f"{tidy}/")
    is_file = bool(tidy) and holder.window.shows_file(holder.window.key_of(tidy))
    keys = {tree.find(tidy).key} if is_file and not tree.is_mount_point(tidy) else set()
    erased = sum(_purge_in(m, tidy, keys if m is holder else set()) for m in mounts)
    if tidy and not (erased or is_file or tree.has_folder(tidy)):
        raise holder.not_allowed(tidy)
    return erased


def _purge_in(mount: Mount, folder: str, keys: set[str]) -> int:
    if mount.drive.private:
        return 0
    past, window = Past(mount.drive), mount.window
    prefix = f"{window.folder_key_of(folder)}/".removeprefix("/")
    stored = past.fetch([item for item in past.stored if item.kind == ENTRY])
    entries = [
        entry
        for entry in stored.values()
        if entry.key in keys or (entry.key.startswith(prefix) and window.shows_file(entry.key))
    ]
    tags = set(map(tag_of, keys | {entry.key for entry in entries}))
    numbers = {entry.number for entry in entries + _under_earlier_names(mount, past, entries)}
    # By tag too, since a crash can leave bytes that no entry speaks of.
    doomed = [item for item in past.stored if item.number in numbers or item.key_tag in tags]
    contents = [item for item in doomed if item.kind == CONTENT]
    past.journal.remove(contents)
    past.journal.store(
        [
            Put(item.path, stored[item].erased().encoded(), None, Expect.ANYTHING)
            for item in doomed
            if item in stored
        ]
    )
    return len(contents)
