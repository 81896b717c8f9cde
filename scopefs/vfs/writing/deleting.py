"""Deletes a file, or the visible files of a folder."""

from contextlib import suppress
from functools import partial

from scopefs.vfs.changes import Intent
from scopefs.vfs.errors import Conflict, InvalidArguments, NotAllowed, NotFound, PathConflict
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import Delete, Expect, FileInfo
from scopefs.vfs.writing.folders import Affected, members_of
from scopefs.vfs.writing.landing import Task, land, land_all


def delete(tree: Tree, path: PathLike, *, recursive: bool, if_version: str | None) -> Affected:
    if recursive and if_version is not None:
        raise InvalidArguments("A folder has no version. Give recursive or if_version, not both.")
    tidy = tree.tidy(path)
    try:
        deleted = delete_file(tree, tidy, if_version)
    except PathConflict:
        if not recursive:
            advice = "Set recursive to delete it with its files."
            raise PathConflict(f"{tidy} is a folder. {advice}") from None
    except (NotFound, NotAllowed):
        if not recursive:
            raise
    else:
        return Affected(deleted, [deleted])
    return _delete_folder(tree, tidy)


def delete_file(tree: Tree, path: str, if_version: str | None = None) -> str:
    """Give the path of the file that went, which differs for a look-alike name."""
    mount = tree.writable_mount_of(path)
    deleted = path

    def plan() -> Intent:
        nonlocal deleted
        found, file = tree.find_file(path)
        if if_version not in (None, file.version):
            raise Conflict(f"{path} has changed since that version, so it was not deleted.")
        deleted = found.path
        return _deletion(file._replace(path=found.link, link=found.key) if found.link else file)

    land(mount, path, plan)
    return deleted


def _deletion(file: FileInfo) -> Intent:
    return Intent("delete", Delete(file.path, Expect.ANYTHING if file.link else file.version), file)


def _delete_folder(tree: Tree, path: str) -> Affected:
    folder, mount, files, left_ignored = members_of(tree, path)
    tasks = []
    for file in files:
        member = mount.window.path_of(file.path)
        tasks.append(Task(member, _deletion(file), partial(_delete_if_there, tree, member)))
    done: list[str] = []
    land_all(mount, tasks, "deleted", done)
    return Affected(folder, done, left_ignored)


def _delete_if_there(tree: Tree, path: str) -> None:
    with suppress(NotFound):
        delete_file(tree, path)
