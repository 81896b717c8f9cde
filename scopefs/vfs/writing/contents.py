"""Gives a file new contents: write, append, edit, or any function of the old bytes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from posixpath import commonpath
from typing import NamedTuple

from scopefs.vfs.changes import Intent, Operation
from scopefs.vfs.content_types import content_type_for, described
from scopefs.vfs.display import diff_html
from scopefs.vfs.editing.diffs import Region, unified_diff
from scopefs.vfs.editing.edits import Edit, Revision, revise, revise_by
from scopefs.vfs.editing.splicing import Draft
from scopefs.vfs.errors import InvalidArguments, TooLarge
from scopefs.vfs.formats.guards import require_no_document, require_valid_notebook
from scopefs.vfs.formats.notebooks import is_notebook
from scopefs.vfs.formats.notebooks.editing import Notebook, apply_to_cells
from scopefs.vfs.mounts import Found, Mount
from scopefs.vfs.paths import appearance, plain_folder_above
from scopefs.vfs.policy import MIB
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import Blob, Expect, Put
from scopefs.vfs.window import Window
from scopefs.vfs.writing.landing import Task, land, land_all, require_room

SHRINKABLE_BYTES = 16 * MIB
"""A file up to this size can be edited down to fit the scope's limit."""

Data = bytes | bytearray | memoryview | str


class Contents(NamedTuple):
    data: bytes
    content_type: str | None


class Rewritten(NamedTuple):
    key: str
    before: Blob | None
    """Its bytes are there only if they had to be read."""
    after: Blob


@dataclass(frozen=True, slots=True)
class Edited:
    key: str
    before: Blob
    after: Blob
    revision: Revision

    @property
    def path(self) -> str:
        return self.after.info.path

    @property
    def replacements(self) -> int:
        return self.revision.replacements

    @property
    def diff(self) -> str:
        change = self.revision
        return unified_diff(self.path, self.path, change.old_text, change.new_text, change.regions)

    def _repr_html_(self) -> str:
        return diff_html(self.diff)


def as_bytes(data: Data) -> bytes:
    if not isinstance(data, Data):
        raise InvalidArguments(f"A file's contents are bytes or str, not {type(data).__name__}.")
    try:
        return data.encode() if isinstance(data, str) else bytes(data)
    except UnicodeEncodeError:
        raise InvalidArguments("The text holds a lone surrogate. Remove it.") from None


def rewrite(
    tree: Tree,
    path: PathLike,
    operation: Operation,
    compute: Callable[[Found], Contents],
    *,
    read: bool,
    as_text: bool = False,
) -> Rewritten:
    """Store what `compute` makes of the present file. It runs again if that file changes.

    A change `as_text` comes from someone who sees files as text, and so cannot write a document.
    """
    tidy = tree.tidy(path)
    mount = tree.writable_mount_of(tidy)
    length = max(mount.limits.max_file_bytes, SHRINKABLE_BYTES) if read else 0
    found: Found
    contents: Contents

    def plan() -> Intent:
        nonlocal found, contents
        found = tree.find(tidy, length=length, writing=operation != "edit")
        if as_text:
            require_no_document(found)
        if read and found.file and found.file.size > length:
            raise TooLarge(f"{tidy} has {found.file.size:,} bytes, which is too many to change.")
        contents = compute(found)
        mount.require_size(tidy, len(contents.data))
        return Intent(operation, Put(found.key, *contents, found.expect), found.file)

    after = land(mount, tidy, plan)
    assert after is not None
    mount.drive.note_written(Blob(after, contents.data), mount.limits)
    before = found.file and Blob(described(found.file, found.path), found.data)
    return Rewritten(found.key, before, Blob(described(after, found.path), contents.data))


def write(
    tree: Tree,
    path: PathLike,
    data: bytes,
    content_type: str | None = None,
    check: Callable[[Found], object] | None = None,
) -> Rewritten:
    """`check` sees what would be replaced, and raises to keep it."""

    def compute(found: Found) -> Contents:
        if check:
            check(found)
        return Contents(data, content_type_for(found.path, content_type))

    return rewrite(tree, path, "write", compute, read=False)


def write_text(
    tree: Tree,
    path: PathLike,
    text: str,
    content_type: str | None = None,
    check: Callable[[Found], object] | None = None,
) -> Rewritten:
    """A model's `write`: it replaces no document, and leaves no notebook invalid."""
    data = as_bytes(text)

    def guard(found: Found) -> None:
        require_no_document(found)
        require_valid_notebook(found, data)
        if check:
            check(found)

    return write(tree, path, data, content_type, guard)


def append(tree: Tree, path: PathLike, data: Data, content_type: str | None = None) -> Rewritten:
    """Text follows the file's encoding and line endings. Bytes are added as they are."""
    addition = as_bytes(data)

    def compute(found: Found) -> Contents:
        keeps_type = found.file.content_type if found.file and not content_type else None
        kind = keeps_type or content_type_for(found.path, content_type)
        if isinstance(data, str):
            longer = Draft.of(found.data, found.mount.limits.legacy_encoding).appended(data)
            require_valid_notebook(found, longer)
            return Contents(longer, kind)
        return Contents(found.data + addition, kind)

    return rewrite(tree, path, "append", compute, read=True, as_text=isinstance(data, str))


def update(
    tree: Tree, path: PathLike, change: Callable[[Found], bytes], *, as_text: bool = False
) -> Rewritten:
    """Change the bytes of a file that exists."""

    def compute(found: Found) -> Contents:
        if found.file is None:
            raise tree.missing(found.path)
        return Contents(change(found), found.file.content_type)

    return rewrite(tree, path, "edit", compute, read=True, as_text=as_text)


def edit(tree: Tree, path: PathLike, edits: Sequence[Edit]) -> Edited:
    revision: Revision

    def change(found: Found) -> bytes:
        nonlocal revision

        def require_size(size: int) -> None:
            if size > len(found.data):  # A file that is over the limit may shrink in steps.
                found.mount.require_size(found.path, size)

        if is_notebook(found.key) and (notebook := Notebook.of(found.data)):
            revision = revise_by(apply_to_cells, notebook, edits, require_size)
            return revision.data
        draft = Draft.of(found.data, found.mount.limits.legacy_encoding)
        revision = revise(draft, edits, require_size)
        require_valid_notebook(found, revision.data)
        if is_notebook(found.key) and (repaired := Notebook.of(revision.data)):
            revision = _as_shown(revision, repaired.shown)
        return revision.data

    key, before, after = update(tree, path, change, as_text=True)
    assert before is not None
    return Edited(key, before, after, revision)


def _as_shown(revision: Revision, shown: str) -> Revision:
    """A notebook that has been repaired reads as cells again, so all of its text is new."""
    everything = Region(0, len(revision.old_text), 0, len(shown))
    return replace(revision, new_text=shown, regions=[everything])


def write_many(tree: Tree, files: Mapping[str, Data]) -> None:
    """Nothing is written unless every path and size is acceptable."""
    by_mount: dict[Mount, dict[str, bytes]] = {}
    for path, data in files.items():
        tidy, encoded = tree.tidy(path), as_bytes(data)
        mount = tree.writable_mount_of(tidy)
        tree.require_file_path(tidy)
        mount.require_size(tidy, len(encoded))
        by_mount.setdefault(mount, {})[tidy] = encoded
    plans = [(mount, _plan_writes(tree, mount, files)) for mount, files in by_mount.items()]
    done: list[str] = []
    for mount, tasks in plans:
        land_all(mount, tasks, "written", done)


def _plan_writes(tree: Tree, mount: Mount, files: dict[str, bytes]) -> list[Task]:
    keys = {mount.window.key_of(path): path for path in files}
    folder = commonpath([plain_folder_above(key) for key in keys])
    stored = mount.drive.catalog.view(Window(), folder, respect_gitignore=False)
    require_room(mount, folder, stored, list(keys))
    looks = set() if all(map(str.isascii, keys)) else set(map(appearance, stored.inside(folder)))
    tasks = []
    for key, path in keys.items():
        before = stored.files.get(key)
        step = Put(
            key, files[path], content_type_for(path), before.version if before else Expect.ABSENT
        )
        # Links and look-alike names mean another file, which only a single write works out.
        is_direct = before.path == key if before else appearance(key) not in looks
        looks.add(appearance(key))
        intent = Intent("write", step, before) if is_direct else None
        tasks.append(Task(path, intent, partial(write, tree, path, files[path])))
    return tasks
