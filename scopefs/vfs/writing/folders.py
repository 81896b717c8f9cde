"""The files that a folder's move or deletion takes along."""

from dataclasses import dataclass
from typing import NamedTuple

from scopefs.vfs.catalog import ignore_files
from scopefs.vfs.errors import NotAllowed, NotFound, PathConflict
from scopefs.vfs.mounts import Mount
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import FileInfo


@dataclass(frozen=True, slots=True)
class Affected:
    """What a move or a deletion did."""

    path: str
    """The file or folder that it was given."""
    paths: list[str]
    """The files that went, under their old names."""
    left_ignored: int = 0
    """How many files stayed behind because a .gitignore covers them."""
    destination: str | None = None


class Members(NamedTuple):
    folder: str
    mount: Mount
    files: list[FileInfo]
    """By key, with links as themselves."""
    left_ignored: int


def members_of(tree: Tree, path: str) -> Members:
    """The visible files in a folder. Raises if there are none."""
    folder = tree.find_folder(path)
    mount = tree.writable_mount_of(f"{folder}/")
    window, volume = mount.window, mount.drive.volume
    if tree.mounts_in(folder) != [mount] or tree.is_mount_point(folder):
        raise NotAllowed(f"{folder} is or holds a mounted folder. Name what is inside it instead.")
    # Not from the catalog, which may never have entered the ignored folders that must be counted.
    stored = volume.scan(window.folder_key_of(folder), lambda key: not window.shows_folder(key))
    visible = sorted(
        file
        for file in stored
        if window.shows_file(file.path) and window.shows_file(file.link or file.path)
    )
    files = visible
    if mount.limits.respect_gitignore:
        ignore = ignore_files(volume)
        files = [file for file in visible if not ignore.ignores_file(file.path)]
    if visible and not files:
        raise NotFound(f"{folder} holds only files that .gitignore covers. Name each one instead.")
    if not files:
        error = tree.empty_folder(folder)
        # The caller found no file of this name, so one that is there now came too late.
        raise NotFound(f"{folder} does not exist.") if isinstance(error, PathConflict) else error
    return Members(folder, mount, files, len(visible) - len(files))
