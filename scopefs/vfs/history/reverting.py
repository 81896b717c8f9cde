"""Puts many files back at once: check all of them first, then delete, then write.

A file that is as wanted already is passed over, so a run that was cut short can be repeated.
"""

from collections import defaultdict
from collections.abc import Iterable

from scopefs.vfs.batches import batches
from scopefs.vfs.changes import Intent, current_rehearsal
from scopefs.vfs.errors import Conflict, ReadOnly
from scopefs.vfs.history.differences import Difference, Reversion
from scopefs.vfs.history.obstacles import outstanding
from scopefs.vfs.mounts import Mount
from scopefs.vfs.records import afterwards
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import Delete, Expect, Put
from scopefs.vfs.writing.landing import (
    BATCH_BYTES,
    BATCH_FILES,
    Task,
    land_batch,
    saying_how_far,
    some_of,
)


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
            detail="partial=True, or --partial, puts back the rest",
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
    step = Put(one.key, one.old_bytes(), one.wanted.content_type, expect, one.permissions)
    return Intent("restore", step, before)


def _task(one: Reversion, intent: Intent) -> Task:
    return Task(one.path, intent, lambda: _refuse_raced(one.path))


def _refuse_raced(path: str) -> None:
    raise Conflict(f"Someone changed {path} just now, so it was left alone.")
