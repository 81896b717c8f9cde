"""Writes an origin's files into a scope, a batch at a time, and notes each one that is refused."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from scopefs.transfer.origins import Offer, Origin
from scopefs.transfer.report import Progress, Transfer
from scopefs.vfs.batches import batches
from scopefs.vfs.changes import Intent
from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.errors import (
    AlreadyExists,
    Error,
    InvalidPath,
    NotAllowed,
    PathConflict,
    ReadOnly,
    TooLarge,
)
from scopefs.vfs.mounts import Found, Mount
from scopefs.vfs.paths import ancestors, appearance
from scopefs.vfs.quotas import Amount
from scopefs.vfs.scope import Scope
from scopefs.vfs.tree import Tree
from scopefs.vfs.views import View
from scopefs.vfs.volume import Expect, FileInfo, Put
from scopefs.vfs.window import Window
from scopefs.vfs.writing.contents import Contents, write
from scopefs.vfs.writing.landing import (
    BATCH_BYTES,
    BATCH_FILES,
    Task,
    land_batch,
    no_room,
    saying_how_far,
)

REFUSALS = (AlreadyExists, InvalidPath, NotAllowed, PathConflict, ReadOnly, TooLarge)
"""These are about one file, which is skipped. Any other error stops the transfer."""


class _Planned(NamedTuple):
    offer: Offer
    path: str
    before: FileInfo | None
    is_direct: bool
    """False for a link or a look-alike name, whose file only a single write works out."""


def load(scope: Scope, origin: Origin, overwrite: bool, progress: Progress | None) -> Transfer:
    if scope.read_only:
        raise ReadOnly("These files are read-only, so nothing was changed.")
    loader = _Loader(scope.tree, origin, overwrite)
    plans = loader.plan()
    origin.require_acceptable([one.offer for plan in plans.values() for one in plan])
    for mount, plan in plans.items():
        growths = (Amount(one.offer.size, 1).less(Amount.of(one.before)).growth for one in plan)
        mount.drive.ledger().require_room(list(growths))
    done, total = 0, sum(map(len, plans.values()))
    with saying_how_far("written", loader.written):
        for mount, plan in plans.items():
            for batch in batches(plan, lambda one: one.offer.size, BATCH_FILES, BATCH_BYTES):
                loader.write(mount, batch)
                done += len(batch)
                if progress:
                    progress(done, total)
    return loader.report


class _Loader:
    def __init__(self, tree: Tree, origin: Origin, overwrite: bool) -> None:
        self.report = Transfer()
        self.written: list[str] = []
        self._tree = tree
        self._origin = origin
        self._overwrite = overwrite

    def plan(self) -> dict[Mount, list[_Planned]]:
        allowed: defaultdict[Mount, dict[str, Offer]] = defaultdict(dict)
        for offer in self._origin.offers:
            try:
                mount, path = self._place_of(offer)
            except REFUSALS as error:
                self.report.skip(offer.name, error)
                continue
            if earlier := allowed[mount].get(path):
                self.report.skip(earlier.name, AlreadyExists("A later file has the same name."))
            allowed[mount][path] = offer
        return {mount: self._plan_in(mount, offers) for mount, offers in allowed.items()}

    def _place_of(self, offer: Offer) -> tuple[Mount, str]:
        if offer.refusal:
            raise offer.refusal
        path = self._tree.tidy(offer.name)
        mount = self._tree.writable_mount_of(path)
        if not mount.window.shows_file(mount.window.key_of(path)):
            raise mount.not_allowed(path)
        self._tree.require_file_path(path)
        mount.require_size(path, offer.size)
        return mount, path

    def _plan_in(self, mount: Mount, offers: dict[str, Offer]) -> list[_Planned]:
        folder = mount.window.root.removesuffix("/")
        stored = mount.drive.catalog.view(Window(), folder, respect_gitignore=False)
        looks = set(map(appearance, stored.inside(folder)))
        keys = set(map(mount.window.key_of, offers))
        plan = []
        for path, offer in offers.items():
            key = mount.window.key_of(path)
            before = stored.files.get(key)
            if _has_no_room(key, stored, keys):
                self.report.skip(offer.name, no_room(path))
            elif before and not self._overwrite:
                self.report.skip(offer.name, _taken(path))
            else:
                is_direct = before.path == key if before else appearance(key) not in looks
                plan.append(_Planned(offer, path, before, is_direct))
        return plan

    def write(self, mount: Mount, batch: Sequence[_Planned]) -> None:
        sizes: dict[str, int] = {}
        tasks = []
        for one, read in zip(batch, self._origin.read([one.offer for one in batch]), strict=True):
            if isinstance(read, Error):
                self.report.skip(one.offer.name, read)
                continue
            sizes[one.path] = len(read.data)
            contents = Contents(read.data, read.content_type or content_type_for(one.path))
            alone = partial(self._write_alone, one, contents, sizes)
            if one.is_direct and len(read.data) == one.offer.size:
                expect = one.before.version if one.before else Expect.ABSENT
                step = Put(mount.window.key_of(one.path), *contents, expect)
                tasks.append(Task(one.path, Intent("write", step, one.before), alone))
            else:
                alone()
        if tasks:
            land_batch(mount, tasks, self.written)
        for size in sizes.values():
            self.report.count(size)

    def _write_alone(self, one: _Planned, contents: Contents, sizes: dict[str, int]) -> None:
        try:
            write(self._tree, one.path, *contents, self._require_replaceable)
        except REFUSALS as error:
            self.report.skip(one.offer.name, error)
            del sizes[one.path]

    def _require_replaceable(self, found: Found) -> None:
        if found.file and not self._overwrite:
            raise _taken(found.path)


def _has_no_room(key: str, stored: View, coming: set[str]) -> bool:
    below_a_file = any(folder in coming or folder in stored.files for folder in ancestors(key))
    return below_a_file or stored.has_folder(key)


def _taken(path: str) -> AlreadyExists:
    return AlreadyExists(f"{path} exists already. Set overwrite to replace it.")
