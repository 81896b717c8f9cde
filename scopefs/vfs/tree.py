"""A scope's mounts, and the way from a path to the file that it means.

Every operation reaches storage through `find` or `parts`, so policy is enforced here and in the
windows, once, for the host and the model alike.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import merge
from typing import Any

from scopefs.vfs import paths
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import Error, InvalidPath, NotFound, PathConflict, ReadOnly
from scopefs.vfs.mounts import Found, Mount, Part
from scopefs.vfs.paths import appearance, as_prefix, name_of, plain_folder_above
from scopefs.vfs.policy import Rules
from scopefs.vfs.volume import FileInfo
from scopefs.vfs.window import Layer

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Tree:
    home: Drive
    """The drive of the tenant whom the scope belongs to."""
    mounts: tuple[Mount, ...]
    """Deepest first, so the last one is at the root."""
    disk_prefixes: tuple[str, ...] = ()
    """The absolute paths of the root, when it is a folder on a disk."""

    def tidy(self, path: PathLike) -> str:
        tidied = paths.tidy(self.relative(path))
        self._require_short_key(tidied)
        return tidied

    def tidy_folder(self, path: PathLike) -> str:
        return paths.tidy_folder(self.relative(path))

    def relative(self, path: PathLike) -> str:
        """An absolute path that starts with the folder's own means the file in it."""
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        for prefix in self.disk_prefixes:
            if isinstance(text, str) and f"{text}/".startswith(prefix):
                return text[len(prefix) :]
        return text

    def _require_short_key(self, path: str) -> None:
        window = self.mount_of(path).window
        if window.root and not paths.is_tidy(window.key_of(path)):
            raise InvalidPath("The path is too long or too deep. Use a shorter one.")

    def mount_of(self, path: str) -> Mount:
        for mount in self.mounts:
            if path.startswith(mount.window.at):
                break
        return mount

    def writable_mount_of(self, path: str) -> Mount:
        mount = self.mount_of(path)
        if mount.limits.read_only:
            raise ReadOnly(f"{path.removesuffix('/')} is read-only, so nothing was changed.")
        return mount

    def mounts_in(self, folder: str) -> list[Mount]:
        """The mounts that can hold files of `folder`."""
        prefix = as_prefix(folder)
        holder = self.mount_of(prefix)
        return [m for m in self.mounts if m is holder or m.window.at.startswith(prefix)]

    def is_mount_point(self, folder: str) -> bool:
        return any(mount.window.at == as_prefix(folder) for mount in self.mounts)

    def parts(self, folder: str = "") -> list[Part]:
        return [mount.part(folder) for mount in self.mounts_in(folder)]

    def listing(self, folder: str = "", after: str = "") -> Iterator[tuple[str, FileInfo]]:
        """The visible files in a folder, sorted by path, beyond `after`."""
        runs = []
        for _, _, view in self.parts(folder):
            inside = view.inside(folder, after)
            runs.append(zip(inside, map(view.files.__getitem__, inside), strict=True))
        return runs[0] if len(runs) == 1 else merge(*runs)

    def has_folder(self, folder: str) -> bool:
        return any(part.view.has_folder(folder) for part in self.parts(folder))

    def is_folder(self, path: str) -> bool:
        """`has_folder`, for a path that seldom is one. Then no more than that path is listed."""
        stored = (m.drive.volume.scan(m.window.folder_key_of(path)) for m in self.mounts_in(path))
        return any(map(any, stored)) and self.has_folder(path)

    def shows_file(self, path: str) -> bool:
        window = self.mount_of(path).window
        return window.shows_file(window.key_of(path))

    def shows_folder(self, folder: str) -> bool:
        window = self.mount_of(as_prefix(folder)).window
        return window.shows_folder(window.folder_key_of(folder))

    def require_file_path(self, path: str) -> Mount:
        """The mount in which a file may have this path."""
        mount = self.mount_of(path)
        if len(self.mounts) > 1 and self.mounts_in(path) != [mount]:
            raise folder_in_the_way(path)
        if mount.window.shows_file(mount.window.key_of(path)):
            return mount
        if self.shows_folder(path) and self.is_folder(path):
            raise folder_in_the_way(path)
        raise mount.not_allowed(path)

    def find(
        self, path: str, *, start: int = 0, length: int | None = 0, writing: bool = False
    ) -> Found:
        """What a tidy path means, with up to `length` of its bytes. There may be no file."""
        mount = self.require_file_path(path)
        found = mount.open(path, start, length)
        if found.file or (path.isascii() and (writing or " " not in path)):
            return found
        twin = _only_lookalike(mount, path)
        return mount.open(twin, start, length) if twin else found

    def find_file(
        self, path: str, *, start: int = 0, length: int | None = 0
    ) -> tuple[Found, FileInfo]:
        found = self.find(path, start=start, length=length)
        if found.file is None:
            raise self.missing(path)
        return found, found.file

    def missing(self, path: str) -> Error:
        """Why a path that is allowed names no file."""
        if self.is_folder(path):
            return folder_in_the_way(path)
        return NotFound(f"{path} does not exist.")

    def empty_folder(self, folder: str) -> Error:
        """Why a path that is allowed as a folder holds nothing."""
        # With limits on extensions, only a name that has one was meant as a file.
        as_file = "." in name_of(folder) or self.shows_file(folder)
        if as_file and self.find(folder).file:
            return PathConflict(f"{folder} is a file, not a folder. Read it instead.")
        return NotFound(f"{folder} does not exist.")

    def find_folder(self, folder: str) -> str:
        """The folder that a tidy path means, which may hold nothing."""
        mount = self.mount_of(as_prefix(folder))
        if folder and not self.shows_folder(folder):
            raise mount.not_allowed(folder)
        if (folder.isascii() and " " not in folder) or self.has_folder(folder):
            return folder
        look, depth = appearance(folder), folder.count("/") + 1
        nearby = self.listing(plain_folder_above(folder))
        heads = {
            "/".join(path.split("/")[:depth]) for path, _ in nearby if path.count("/") >= depth
        }
        twins = [head for head in heads if appearance(head) == look]
        return twins[0] if len(twins) == 1 else folder

    def restricted(self, rules: Rules, limits: dict[str, Any]) -> "Tree":
        mounts = (
            Mount(m.drive, m.window.under(Layer(m.window.at, rules)), m.limits.narrowed(limits))
            for m in self.mounts
        )
        return replace(self, mounts=tuple(mounts))

    def inside(self, folder: str) -> "Tree":
        prefix = as_prefix(folder)
        mounts = (replace(m, window=m.window.inside(prefix)) for m in self.mounts_in(folder))
        return Tree(self.home, tuple(mounts), tuple(root + prefix for root in self.disk_prefixes))

    def with_mount(self, folder: str, other: "Tree") -> "Tree":
        prefix = as_prefix(folder)
        holder, *others = self.mounts_in(folder)
        if others or holder.window.at == prefix:
            raise PathConflict(f"Something is mounted at or below {folder} already.")
        outer = holder.window.inside(prefix)
        added = []
        for mount in other.mounts:
            at = mount.window.at
            window = mount.window.under(*(Layer(base + at, rules) for base, rules in outer.layers))
            limits = mount.limits.within(holder.limits)
            drive = mount.drive.mounted_by(self.home)
            added.append(Mount(drive, replace(window, at=prefix + at), limits))
        covering = replace(holder.window, covered=(*holder.window.covered, outer.root))
        kept = [replace(m, window=covering) if m is holder else m for m in self.mounts]
        deepest_first = sorted(added + kept, key=lambda mount: -len(mount.window.at))
        return replace(self, mounts=tuple(deepest_first))


def folder_in_the_way(path: str) -> PathConflict:
    return PathConflict(f"{path} is a folder, not a file. List it to see its files.")


def _only_lookalike(mount: Mount, path: str) -> str | None:
    window = mount.window
    folder_key = window.folder_key_of(plain_folder_above(path))
    keys = mount.drive.catalog.lookalikes(window.key_of(path), folder_key)
    visible = [key for key in keys if window.shows_file(key)]
    return window.path_of(visible[0]) if len(visible) == 1 else None
