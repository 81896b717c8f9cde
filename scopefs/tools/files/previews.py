"""Shows the steps of a rehearsed call as a diff, for a person who is asked to approve it."""

from collections.abc import Sequence

from scopefs.vfs.changes import Rehearsed
from scopefs.vfs.comparing import COMPARED_BYTES, text_diff
from scopefs.vfs.editing.diffs import MAX_DIFF_CHARACTERS, unified_diff
from scopefs.vfs.mounts import Mount
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import FileInfo, Move, Put


def diff_of(tree: Tree, steps: Sequence[Rehearsed]) -> str:
    """Past the size of one diff, the remaining files are only named."""
    pieces: list[str] = []
    room = MAX_DIFF_CHARACTERS
    for step in steps:
        pieces.append(_diff_of_step(_mount_of(tree, step), step, in_full=room > 0))
        room -= len(pieces[-1])
    return "".join(pieces)


def _mount_of(tree: Tree, step: Rehearsed) -> Mount:
    return next(
        mount
        for mount in tree.mounts
        if mount.drive.volume is step.volume and mount.window.shows_file(step.intent.step.path)
    )


def _diff_of_step(mount: Mount, rehearsed: Rehearsed, *, in_full: bool) -> str:
    _, step, before = rehearsed.intent
    path = mount.window.path_of(step.path)
    if isinstance(step, Move):
        replaced = _change(mount, path, before, None, in_full=in_full) if before else ""
        return f"{replaced}rename from {mount.window.path_of(step.source.path)}\nrename to {path}\n"
    data = step.data if isinstance(step, Put) else None
    return _change(mount, path, before, data, in_full=in_full)


def _change(
    mount: Mount, path: str, before: FileInfo | None, data: bytes | None, *, in_full: bool
) -> str:
    names = path if before else None, None if data is None else path
    sizes = before.size if before else 0, len(data or b"")
    if in_full and max(sizes) <= COMPARED_BYTES and not (before and before.link):
        old = mount.drive.volume.read(before.path).data if before else None
        if diff := text_diff(path, old, data, mount.limits):
            return diff
    return f"{unified_diff(*names, '', '')}{sizes[0]:,} bytes become {sizes[1]:,}, not shown\n"
