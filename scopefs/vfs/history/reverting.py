"""Puts many files back at once: check all of them first, then delete, then write.

A file that is as wanted already is passed over, so a run that was cut short can be repeated.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from scopefs.vfs.batches import batches
from scopefs.vfs.changes import Intent, current_rehearsal
from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.editing.diffs import unified_diff
from scopefs.vfs.errors import Conflict, Error, NotText, PathConflict, ReadOnly, TooLarge
from scopefs.vfs.formats import readable_text
from scopefs.vfs.history.entries import Entry, State, look_at, same_bytes
from scopefs.vfs.history.past import Past
from scopefs.vfs.mounts import Mount
from scopefs.vfs.paths import ancestors, appearance
from scopefs.vfs.policy import MIB
from scopefs.vfs.quotas import Amount
from scopefs.vfs.records import afterwards
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import Delete, Expect, FileInfo, Linked, Put
from scopefs.vfs.writing.landing import (
    BATCH_BYTES,
    BATCH_FILES,
    Task,
    land_batch,
    saying_how_far,
    some_of,
)

COMPARED_BYTES = 16 * MIB


@dataclass(frozen=True, slots=True)
class Reversion:
    """One file as it is, and as it should be."""

    mount: Mount
    past: Past
    key: str
    present: FileInfo | None
    now: State | None
    wanted: State | None
    source: Entry | None
    """The change that kept the wanted bytes."""
    obstacle: Error | None = None
    """Why it cannot be put back, in a few words."""

    @property
    def path(self) -> str:
        return self.mount.window.path_of(self.key)

    @property
    def is_done(self) -> bool:
        sides = (side and side.content_type for side in (self.now, self.wanted))
        kinds = {kind or content_type_for(self.key) for kind in sides}
        return same_bytes(self.now, self.wanted) and len(kinds) == 1

    @property
    def growth(self) -> Amount:
        wanted = Amount(self.wanted.size, 1) if self.wanted and not self.wanted.link else Amount()
        return wanted.less(Amount.of(self.present))

    def old_bytes(self) -> bytes:
        return self.past.bytes_before(self.source) if self.source and self.wanted else b""


@dataclass(frozen=True, slots=True)
class Difference:
    """How a file differs from what it was."""

    path: str
    kind: Literal["added", "changed", "deleted"]
    size_before: int | None
    size_after: int | None
    obstacle: str | None
    """Why it cannot be put back, if it cannot."""
    _reversion: Reversion = field(repr=False, compare=False)

    @classmethod
    def of(cls, reversion: Reversion) -> "Difference":
        old, new, obstacle = reversion.wanted, reversion.now, reversion.obstacle
        sizes = old.size if old else None, new.size if new else None
        kind: Literal["added", "changed", "deleted"]
        kind = "added" if old is None else "changed" if new else "deleted"
        return cls(reversion.path, kind, *sizes, obstacle.message if obstacle else None, reversion)

    def patch(self) -> str:
        """A unified diff from the old text to the present one. Without text, only its heading."""
        reversion = self._reversion
        mount, old, new = reversion.mount, reversion.wanted, reversion.now
        names = self.path if old else None, self.path if new else None
        is_plain = all(not side.link and side.size <= COMPARED_BYTES for side in (old, new) if side)
        if is_plain and (old is None or reversion.source):
            present = mount.open(self.path, 0, COMPARED_BYTES).data if new else b""
            try:
                before, after = (
                    readable_text(self.path, side, mount.limits) if side else ""
                    for side in (reversion.old_bytes(), present)
                )
                return unified_diff(*names, before, after)
            except (NotText, TooLarge):
                pass
        return unified_diff(*names, "", "")


def outstanding(reversions: Iterable[Reversion]) -> list[Reversion]:
    """Those that would change something, by path, each with whatever stands in its way."""
    # The same drive may be mounted twice.
    unique = {(one.mount.drive.identity, one.key): one for one in reversions}
    needed = [one for one in _apart_from_aliases(list(unique.values())) if not one.is_done]
    leaving = {
        (one.mount.drive.identity, one.key) for one in needed if not (one.wanted or one.obstacle)
    }
    judged = (replace(one, obstacle=one.obstacle or _obstacle_to(one, leaving)) for one in needed)
    return sorted(judged, key=lambda one: one.path)


def _apart_from_aliases(reversions: list[Reversion]) -> Iterable[Reversion]:
    """On a disk that ignores letter case, deleting the new spelling takes the old one too."""
    leaving = {_folded(one.key): one for one in reversions if one.present and not one.wanted}
    for one in reversions:
        twin = leaving.get(_folded(one.key)) if one.wanted and one.present else None
        if twin and not twin.obstacle and one.mount.drive.volume.is_alias(one.key, twin.key):
            yield replace(one, present=None, now=None)
        else:
            yield one


def _folded(key: str) -> str:
    return appearance(key.casefold())


def _obstacle_to(one: Reversion, leaving: Container[object]) -> Error | None:
    if one.wanted is None:
        return None
    if not (one.source and one.past.keeps(one.source)):
        return Conflict("the history does not hold what it was")
    if one.wanted.size > one.mount.limits.max_file_bytes:
        return TooLarge(f"it was over the limit of {one.mount.limits.max_file_bytes:,} bytes")
    if one.present is None:
        identity = one.mount.drive.identity
        if any((identity, key) not in leaving for key in _keys_in_the_way(one)):
            return PathConflict("it is a folder now, or a folder above it is a file")
    return None


def _keys_in_the_way(one: Reversion) -> list[str]:
    files = one.mount.drive.volume
    if above := [folder for folder in ancestors(one.key) if look_at(files, folder)]:
        return above
    try:
        return [file.path for file in files.scan(one.key)]
    except Linked as linked:
        return [linked.link]


def require_writable(tree: Tree) -> None:
    if all(mount.limits.read_only for mount in tree.mounts):
        raise ReadOnly("These files are read-only, so nothing was changed.")


def revert(reversions: Iterable[Reversion], *, partial: bool) -> list[Difference]:
    """Give what was put back and, with `partial`, what could not be."""
    needed = outstanding(reversions)
    if not partial:
        _require_no_obstacle(needed)
    by_mount = defaultdict(list)
    for one in needed:
        if one.obstacle is None:
            by_mount[one.mount].append(one)
    for mount, ones in by_mount.items():
        mount.drive.ledger().require_room([one.growth for one in ones])
    done: list[str] = []
    with saying_how_far("restored", done):
        for mount, ones in by_mount.items():
            _put_back(mount, ones, done)
    for mount in by_mount:
        finish_restoring(mount)
    return list(map(Difference.of, needed))


def finish_restoring(mount: Mount) -> None:
    if current_rehearsal() is None:
        with afterwards():
            journal = mount.drive.journal()
            journal.sweep(journal.head())


def _require_no_obstacle(reversions: list[Reversion]) -> None:
    blocked = [(one.path, one.obstacle) for one in reversions if one.obstacle]
    if blocked:
        reasons = some_of([f"{path} ({obstacle.message})" for path, obstacle in blocked])
        raise type(blocked[0][1])(
            f"Nothing was changed, because these cannot be put back: {reasons}.",
            detail="partial=True puts back the rest",
        )


def _put_back(mount: Mount, reversions: list[Reversion], done: list[str]) -> None:
    """Deletions free names and room, and files that shrink free room for those that grow."""
    removals = [one for one in reversions if one.present and _must_go_first(one)]
    writes = [one for one in reversions if one.wanted and not one.wanted.link]
    for batch in batches(removals, lambda _: 0, BATCH_FILES, BATCH_BYTES):
        land_batch(mount, [_task(one, _removal(one)) for one in batch], done)
    for grows in (False, True):
        group = (one for one in writes if (one.growth.size > 0) == grows)
        for batch in batches(group, _wanted_size, BATCH_FILES, BATCH_BYTES):
            land_batch(mount, [_task(one, _writing(one)) for one in batch], done)
    for one in reversions:
        if one.wanted and one.wanted.link:
            mount.drive.link(one.key, one.wanted.link, "restore")
            done.append(one.path)


def _must_go_first(one: Reversion) -> bool:
    return not one.wanted or any(side and side.link for side in (one.wanted, one.present))


def _wanted_size(one: Reversion) -> int:
    return one.wanted.size if one.wanted else 0


def _removal(one: Reversion) -> Intent:
    assert one.present is not None
    expect = Expect.ANYTHING if one.present.link else one.present.version
    return Intent("restore", Delete(one.key, expect), one.present)


def _writing(one: Reversion) -> Intent:
    assert one.wanted is not None
    before = None if _must_go_first(one) else one.present
    expect = before.version if before else Expect.ABSENT
    return Intent("restore", Put(one.key, one.old_bytes(), one.wanted.content_type, expect), before)


def _task(one: Reversion, intent: Intent) -> Task:
    return Task(one.path, intent, partial(_refuse_raced, one.path))


def _refuse_raced(path: str) -> None:
    raise Conflict(f"Someone changed {path} just now, so it was left alone.")
