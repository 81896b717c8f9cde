"""Stores many independent changes in batches, since one by one each costs several round trips.

It is only a short cut. Whatever does not land here is tried again alone, which finds the reason.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from posixpath import commonpath

from scopefs.tools.host.shell.originals import Original
from scopefs.vfs.changes import Intent, changed_nothing
from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.errors import PathConflict
from scopefs.vfs.mounts import Mount
from scopefs.vfs.paths import parent_of
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import Delete, Expect, Outcome, Put
from scopefs.vfs.window import Window
from scopefs.vfs.writing.landing import require_room

MIN_FILES = 16
MAX_FILE_BYTES = 256 << 10
"""For a larger file, the round trips matter less than holding a batch in memory."""
BATCH_FILES = 64
"""Few enough that a batch is seldom still out when the call ends."""


def store_in_bulk(
    tree: Tree,
    paths: Sequence[str],
    originals: Mapping[str, Original],
    read: Callable[[str], bytes] | None,
) -> Iterator[list[tuple[str, Outcome]]]:
    """Write paths that the policy allows or, with no `read`, delete them. A batch at a time."""
    for mount in tree.mounts if len(paths) >= MIN_FILES else ():
        own = [path for path in paths if tree.mount_of(path) is mount]
        direct = [] if mount.limits.read_only else _direct(mount, own, originals)
        for start in range(0, len(direct), BATCH_FILES):
            batch = direct[start : start + BATCH_FILES]
            intents = [_intent(mount, path, originals.get(path), read) for path in batch]
            outcomes = mount.drive.commit(intents)
            mount.drive.announce(intents, outcomes)
            yield [
                pair for pair in zip(batch, outcomes, strict=True) if not changed_nothing(pair[1])
            ]


def _direct(mount: Mount, paths: Sequence[str], originals: Mapping[str, Original]) -> list[str]:
    """Links and look-alike names mean another file, which only a single write works out."""
    key_of = mount.window.key_of
    old = [p for p in paths if p in originals and originals[p].info.path == key_of(p)]
    old = [path for path in old if not originals[path].is_link]
    if new := [path for path in paths if path not in originals and path.isascii()]:
        keys = list(map(key_of, new))
        folder = commonpath(list(map(parent_of, keys)))
        stored = mount.drive.catalog.view(Window(), folder, respect_gitignore=False)
        with suppress(PathConflict):
            require_room(mount, folder, stored, keys)
            return old + new
    return old


def _intent(
    mount: Mount, path: str, old: Original | None, read: Callable[[str], bytes] | None
) -> Intent:
    key, before = mount.window.key_of(path), old.info if old else None
    expect = before.version if before else Expect.ABSENT
    if read is None:
        return Intent("delete", Delete(key, expect), before)
    kind = content_type_for(path, before.content_type if before else None)
    return Intent("write", Put(key, read(path), kind, expect), before)
