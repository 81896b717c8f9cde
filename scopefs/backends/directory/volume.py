"""One folder as a volume. Each call walks to its file afresh, and holds nothing afterwards."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TypeVar

from scopefs.backends.directory import moving
from scopefs.backends.directory.attributes import ContentTypes
from scopefs.backends.directory.failures import after_change, before_change
from scopefs.backends.directory.feed import DirectoryFeed
from scopefs.backends.directory.folders import locked, remove_if_hollow, status_in
from scopefs.backends.directory.linux import is_local
from scopefs.backends.directory.permissions import permissions_in
from scopefs.backends.directory.reading import read_file
from scopefs.backends.directory.scanning import Scanner
from scopefs.backends.directory.tree import NO_SUCH_FOLDER, Trail, Tree
from scopefs.backends.directory.writing import MAX_BATCH, Batch, replaceable
from scopefs.vfs.call import attempts, check_call
from scopefs.vfs.errors import Conflict, Error, NotAllowed, NotFound, PathConflict
from scopefs.vfs.paths import name_of, parent_of
from scopefs.vfs.volume import (
    Blob,
    Expect,
    Expected,
    Feed,
    FileInfo,
    Outcome,
    Permissions,
    Put,
    Skip,
    Step,
    Volume,
    require,
)

T = TypeVar("T")


class DirectoryVolume(Volume):
    def __init__(self, tree: Tree, types: ContentTypes) -> None:
        self._tree = tree
        self._types = types

    def stat(self, path: str) -> FileInfo | None:
        blob = self._read(path, 0, 0)
        return blob.info if blob else None

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        if blob := self._read(path, start, length):
            return blob
        raise NotFound

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterable[FileInfo]:
        return Scanner(self._tree, skip).below(folder)

    def read_many(self, files: Sequence[FileInfo]) -> Iterator[Blob | Error]:
        for folder, group in groupby(files, lambda file: parent_of(file.path)):
            siblings = list(group)
            unchanged = self._read_unchanged(folder, siblings)
            for file in siblings:
                blob = unchanged.pop(file.path, None)
                yield blob or next(super().read_many([file]))

    def put(self, path: str, data: bytes, content_type: str | None, expect: Expected) -> FileInfo:
        [outcome] = self._put_together([Put(path, data, content_type, expect)])
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    def apply(self, steps: Sequence[Step]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        by_folder: defaultdict[str, list[tuple[int, Put]]] = defaultdict(list)
        for index, step in enumerate(steps):
            if isinstance(step, Put):
                by_folder[parent_of(step.path)].append((index, step))
            else:
                outcomes[index] = self._outcome_of(step)
        for numbered in by_folder.values():
            for start in range(0, len(numbered), MAX_BATCH):
                indexes, puts = zip(*numbered[start : start + MAX_BATCH], strict=True)
                outcomes.update(zip(indexes, self._outcomes_of(puts), strict=True))
        return [outcomes[index] for index in range(len(steps))]

    def delete(self, path: str, expect: Expected) -> None:
        with before_change:
            trail = self._trail_to(path)
            if trail is None:
                require(expect, None)
                return
            with trail, locked(trail.end):
                self._unlink(trail, path, expect)

    def move(self, source: FileInfo, path: str, expect: Expected) -> FileInfo:
        def rename(target: Trail) -> FileInfo:
            origin = self._trail_to(source.path)
            if origin is None:
                raise Conflict
            with origin:
                return moving.move(origin, source, target, path, expect, self._types)

        if current := self.stat(source.path):  # A scan leaves the content type out.
            source = source._replace(content_type=current.content_type)
        return self._in_folder_of(path, expect, rename)

    def ensure_room(self, path: str) -> None:
        """The kernel checks this as part of `put` and `move`."""

    def follow(self, skip: Skip | None = None) -> Feed | None:
        return DirectoryFeed(self._tree, skip) if is_local(self._tree.root) else None

    def is_alias(self, path: str, other: str) -> bool:
        with before_change:
            try:
                with (
                    Trail(self._tree, parent_of(path), path) as first,
                    Trail(self._tree, parent_of(other), other) as second,
                ):
                    return moving.same_entry(first.end, name_of(path), second.end, name_of(other))
            except (NotAllowed, *NO_SUCH_FOLDER):
                return False

    def permissions_of(self, path: str) -> Permissions:
        with before_change:
            try:
                with Trail(self._tree, parent_of(path), path) as trail:
                    return permissions_in(trail, name_of(path))
            except NO_SUCH_FOLDER:
                raise NotFound from None

    def put_link(self, path: str, target: str) -> None:
        """`target` is a path in this volume. The link is relative, so the volume can be moved."""

        def link(trail: Trail) -> None:
            name = name_of(path)
            with locked(trail.end):
                status = status_in(trail.end, name)
                if (
                    status
                    and stat.S_ISDIR(status.st_mode)
                    and not remove_if_hollow(trail.end, name)
                ):
                    raise PathConflict
                text = os.path.relpath(f"/{target}", f"/{parent_of(path)}")
                try:
                    os.symlink(text, name, dir_fd=trail.end)
                except FileExistsError:
                    raise Conflict from None
                with after_change:
                    trail.sync()

        self._in_folder_of(path, Expect.ABSENT, link)

    def _trail_to(self, path: str) -> Trail | None:
        try:
            return Trail(self._tree, parent_of(path), path)
        except NO_SUCH_FOLDER:
            return None

    def _read(self, path: str, start: int, length: int | None) -> Blob | None:
        with before_change:
            trail = self._trail_to(path)
            if trail is None:
                return None
            with trail:
                return read_file(trail, path, start, length, self._types)

    def _read_unchanged(self, folder: str, files: Sequence[FileInfo]) -> dict[str, Blob]:
        """Walk to the folder once. It may be moved away meanwhile, so only a file that is still as
        it was listed counts. Any other, and any failure, is left to a read of its own."""
        blobs = {}
        with suppress(OSError, Error), Trail(self._tree, folder, folder) as trail:
            for file in files:
                check_call()
                blob = read_file(trail, file.path, 0, file.size, self._types)
                if blob and blob.info.version == file.version and blob.info.size == file.size:
                    blobs[file.path] = blob
        return blobs

    def _in_folder_of(self, path: str, expect: Expected, change: Callable[[Trail], T]) -> T:
        """Make the folder if need be, and again if someone prunes it before the change is in."""
        with before_change:
            for _ in attempts():
                try:
                    with Trail(self._tree, parent_of(path), path, create=True) as trail:
                        return change(trail)
                except NotADirectoryError:
                    require(expect, None)
                    raise PathConflict from None
                except FileNotFoundError:
                    continue
        raise AssertionError("attempts() ends by raising")

    def _put_together(self, puts: Sequence[Put]) -> list[FileInfo | Error]:
        def write(trail: Trail) -> list[FileInfo | Error]:
            with locked(trail.end):
                return Batch(trail, self._types).run(puts)

        return self._in_folder_of(puts[0].path, puts[0].expect, write)

    def _outcomes_of(self, puts: Sequence[Put]) -> Sequence[Outcome]:
        try:
            check_call()
            return self._put_together(puts)
        except (NotAllowed, Conflict, PathConflict) as error:
            if len(puts) == 1:
                return [error]
            # What is wrong with the folder means something different for each path.
            return [self._outcomes_of([put])[0] for put in puts]
        except Error as error:
            return [error] * len(puts)

    def _unlink(self, trail: Trail, path: str, expect: Expected) -> None:
        name = name_of(path)
        if expect is Expect.ANYTHING:
            status = status_in(trail.end, name)
        else:
            status = replaceable(trail, path, expect)
        if status is None or not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return
        try:
            os.unlink(name, dir_fd=trail.end)
        except FileNotFoundError:
            require(expect, None)
            return
        with after_change:
            trail.sync()
        self._types.forget(status)
        trail.prune()
