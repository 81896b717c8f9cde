"""Moves a file, or the visible files of a folder."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from scopefs.vfs.changes import Intent
from scopefs.vfs.errors import (
    AlreadyExists,
    Conflict,
    Error,
    InvalidArguments,
    NotAllowed,
    NotFound,
    OutcomeUnknown,
    PathConflict,
)
from scopefs.vfs.mounts import Found, Mount
from scopefs.vfs.paths import appearance
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.views import View
from scopefs.vfs.volume import Delete, Expect, FileInfo, Move
from scopefs.vfs.writing.deleting import delete_file
from scopefs.vfs.writing.folders import Affected, members_of
from scopefs.vfs.writing.landing import Task, land, land_all, require_room

_LEAVE_IT = "Leave it where it is, or ask the user to move it."


def move(tree: Tree, source: PathLike, destination: PathLike, *, overwrite: bool) -> Affected:
    start, end = tree.tidy(source), tree.tidy(destination)
    tree.writable_mount_of(start)
    _require_elsewhere(start, end)
    try:
        found, file = tree.find_file(start)
    except (NotFound, NotAllowed, PathConflict) as error:
        if isinstance(error, NotAllowed) and not tree.has_folder(start):
            raise
        return _move_folder(tree, start, end, overwrite)
    if os.fspath(destination).endswith("/"):
        raise PathConflict(f"{end}/ is a folder. Give the file's new path, with its name.")
    if found.link:
        return _move_link(tree, found, end, overwrite)
    return _move_file(tree, found.path, end, overwrite, (found, file))


def _require_elsewhere(source: str, destination: str) -> None:
    if f"{destination}/".startswith(f"{source}/"):
        raise InvalidArguments("That would move it onto or into itself. Give another destination.")


def _destination(tree: Tree, source: Found, path: str, overwrite: bool) -> Found:
    _require_same_mount(tree, source.mount, path)
    target = tree.find(path, writing=True)
    if (
        target.file
        and not target.link
        and source.key != target.key
        and source.mount.drive.volume.is_alias(source.key, target.key)
    ):
        return target._replace(file=None)
    _require_elsewhere(source.key, target.key)
    if target.file and not overwrite:
        raise _taken(target.path)
    return target


def _require_same_mount(tree: Tree, mount: Mount, destination: str) -> None:
    if tree.writable_mount_of(destination) is not mount:
        raise NotAllowed(
            f"{destination} is in another mounted folder. Write a copy there, then delete this one."
        )


def _taken(path: str) -> AlreadyExists:
    return AlreadyExists(f"{path} exists already. Give another destination, or set overwrite.")


def _moving(file: FileInfo, key: str, before: FileInfo | None) -> Intent:
    return Intent("move", Move(file, key, before.version if before else Expect.ABSENT), before)


def _move_file(
    tree: Tree,
    source: str,
    destination: str,
    overwrite: bool,
    seen: tuple[Found, FileInfo] | None = None,
) -> Affected:
    """`seen` is a look at the source, which serves for the first attempt."""
    mount = tree.mount_of(source)

    def plan() -> Intent:
        nonlocal destination, seen
        (found, file), seen = seen or tree.find_file(source), None
        target = _destination(tree, found, destination, overwrite)
        mount.require_size(destination, file.size, _LEAVE_IT)
        destination = target.path
        return _moving(file, target.key, target.file)

    land(mount, source, plan)
    return Affected(source, [source], destination=destination)


def _move_link(tree: Tree, link: Found, destination: str, overwrite: bool) -> Affected:
    target = _destination(tree, link, destination, overwrite)
    if target.file:
        delete_file(tree, target.path)
    assert link.link is not None
    with _after(f"{target.path} was deleted to make room") if target.file else nullcontext():
        _relink(link.mount, FileInfo(link.link, 0, 0, "", link=link.key), target.path, link.key)
    return Affected(link.path, [link.path], destination=target.path)


def _relink(mount: Mount, link: FileInfo, destination: str, target_key: str) -> None:
    try:
        mount.drive.link(mount.window.key_of(destination), target_key)
    except Conflict:
        raise _taken(destination) from None
    removal = Intent("delete", Delete(link.path, Expect.ANYTHING), link)
    with _after(f"The link {destination} was made"):
        land(mount, destination, lambda: removal)


@contextmanager
def _after(step: str) -> Iterator[None]:
    """A failure in this block must not claim that nothing changed."""
    try:
        yield
    except Error as error:
        message = f"{step}, and then the move failed. List the files before you try again."
        raise OutcomeUnknown(message, detail=str(error)) from error


def _move_folder(tree: Tree, source: str, destination: str, overwrite: bool) -> Affected:
    source, mount, files, left_ignored = members_of(tree, source)
    _require_elsewhere(source, destination)
    window, volume = mount.window, mount.drive.volume
    new_keys = {}
    for file in files:
        path = tree.tidy(destination + window.path_of(file.path)[len(source) :])
        _require_same_mount(tree, mount, path)
        tree.require_file_path(path)
        mount.require_size(path, file.size, _LEAVE_IT)
        new_keys[file.path] = window.key_of(path)
    folder_key = window.key_of(destination)
    stored = View({file.path: file for file in volume.scan(folder_key)})
    new_keys |= _onto_lookalikes(mount, stored, new_keys)
    require_room(mount, folder_key, stored, list(new_keys.values()))
    tasks = []
    for file in files:
        key = new_keys[file.path]
        old_path, new_path = window.path_of(file.path), window.path_of(key)
        before = None if volume.is_alias(file.path, key) else stored.files.get(key)
        if key in new_keys:
            raise PathConflict(f"{new_path} is itself to be moved. Go through another folder.")
        if before and (not overwrite or before.link or file.link):
            raise _taken(new_path)
        if file.link:
            target_key = new_keys.get(file.link, file.link)
            tasks.append(Task(old_path, None, partial(_relink, mount, file, new_path, target_key)))
        else:
            alone = partial(_move_file, tree, old_path, new_path, overwrite)
            tasks.append(Task(old_path, _moving(file, key, before), alone))
    done: list[str] = []
    land_all(mount, tasks, "moved", done)
    return Affected(source, done, left_ignored, destination)


def _onto_lookalikes(mount: Mount, stored: View, new_keys: dict[str, str]) -> dict[str, str]:
    """As for one file, a new name that is not ASCII means the file that looks just like it."""
    odd = {old: key for old, key in new_keys.items() if not (key.isascii() or key in stored.files)}
    twins = defaultdict(list)
    for key in stored.files.keys() - new_keys.values() if odd else ():
        if mount.window.shows_file(key):
            twins[appearance(key)].append(key)
    found = {old: twins.pop(appearance(key), []) for old, key in odd.items()}
    return {old: keys[0] for old, keys in found.items() if len(keys) == 1}
