"""`Scope`: one tenant's files under one policy, for the host and the model alike.

This is the public face. Each method hands its work to the module named after it, and all of those
reach storage through the scope's `Tree`, which applies the policy.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping
from types import EllipsisType
from typing import Any, Unpack

from scopefs.vfs import paths
from scopefs.vfs.content_types import described
from scopefs.vfs.display import tree_html
from scopefs.vfs.drive import Drive
from scopefs.vfs.editing.edits import Edit
from scopefs.vfs.errors import AlreadyExists, Conflict, InvalidArguments, PathConflict
from scopefs.vfs.globs import glob
from scopefs.vfs.grep import Matches, grep, prepare
from scopefs.vfs.history import checkpoints, undoing, versions
from scopefs.vfs.history.differences import Difference
from scopefs.vfs.history.versions import Version
from scopefs.vfs.mounts import Found, Mount
from scopefs.vfs.pages import PAGE_LINES
from scopefs.vfs.policy import Limits, Options, parse_options
from scopefs.vfs.reading import Page, read_page
from scopefs.vfs.search import Hits, search, warm
from scopefs.vfs.tree import PathLike, Tree
from scopefs.vfs.volume import FileInfo
from scopefs.vfs.window import Layer, Window
from scopefs.vfs.writing import contents, deleting, moving
from scopefs.vfs.writing.contents import Data, Edited, as_bytes
from scopefs.vfs.writing.folders import Affected

PRIVATE_FILE_BYTES = 1 << 30


class Scope:
    """Get one from `Store.scope` or `open_folder`. It is cheap, and safe to share by threads."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        """For this package's own tools. It is not part of the public interface."""

    @classmethod
    def of(cls, drive: Drive, options: Options, disk_prefixes: tuple[str, ...] = ()) -> Scope:
        rules, asked = parse_options(options)
        if not drive.state.backend.writable:
            asked["read_only"] = True
        mount = Mount(drive, Window().under(Layer("", rules)), Limits(**asked))
        return cls(Tree(drive, (mount,), disk_prefixes))

    def __repr__(self) -> str:
        return f"<Scope of {self.tenant!r}>" if self.tenant else "<Scope of a folder>"

    def _repr_html_(self) -> str:
        return tree_html(self.tenant or "folder", {file.path: file.size for file in self.list()})

    @property
    def tenant(self) -> str | None:
        """None in `open_folder`."""
        return self.tree.home.tenant or None

    @property
    def read_only(self) -> bool:
        return all(mount.limits.read_only for mount in self.tree.mounts)

    # Other scopes

    def restrict(self, **options: Unpack[Options]) -> Scope:
        """A scope under these options as well as its own. It can only be narrower."""
        return Scope(self.tree.restricted(*parse_options(options)))

    def subtree(self, folder: PathLike) -> Scope:
        """A scope whose root is `folder`."""
        return Scope(self.tree.inside(self.tree.tidy_folder(folder)))

    def mount(self, folder: str, other: Scope) -> Scope:
        """A scope that shows `other` as `folder`, under both scopes' policies."""
        return Scope(self.tree.with_mount(paths.tidy(folder), other.tree))

    def private(self, name: str) -> Scope:
        """A place in the tenant's bookkeeping, outside its policy, quota, history and tools."""
        home = self.tree.home
        drive = Drive(home.state, home.tenant, private=True)
        everything = Scope.of(drive, {"max_file_bytes": PRIVATE_FILE_BYTES})
        return everything.subtree("private").subtree(paths.tidy(name))

    def as_fsspec(self) -> Any:
        """These files as an fsspec file system, under the same policy."""
        from scopefs.vfs.filesystem import ScopeFileSystem

        return ScopeFileSystem(self)

    # Reading

    def read(self, path: PathLike, start: int = 0, length: int | None = None) -> bytes:
        """The file's bytes, or up to `length` of them from `start`."""
        if start < 0 or (length or 0) < 0:
            raise InvalidArguments("start and length cannot be negative.")
        return self.tree.find_file(self.tree.tidy(path), start=start, length=length)[0].data

    def read_page(
        self, path: PathLike, offset: int = 1, limit: int = PAGE_LINES, column: int = 1
    ) -> Page:
        """Numbered lines of the file's text, in bounded memory whatever its size."""
        return read_page(self.tree, path, (offset, column), limit)

    def stat(self, path: PathLike) -> FileInfo:
        found, file = self.tree.find_file(self.tree.tidy(path))
        return described(file, found.path)

    def exists(self, path: PathLike) -> bool:
        """Whether there is such a file. A folder is not one."""
        try:
            return self.tree.find(self.tree.tidy(path)).file is not None
        except PathConflict:
            return False

    def list(self, folder: PathLike = "") -> builtins.list[FileInfo]:
        """Every visible file below `folder`, sorted by path."""
        listing = self.tree.listing(self.tree.find_folder(self.tree.tidy_folder(folder)))
        return [file if file.path == path else file._replace(path=path) for path, file in listing]

    # Finding

    def glob(self, pattern: str) -> builtins.list[str]:
        """Every path that matches, sorted."""
        return glob(self.tree, pattern)

    def grep(
        self,
        pattern: str,
        path_glob: str | None = None,
        *,
        case_insensitive: bool = False,
        literal: bool = False,
        context: int = 0,
    ) -> Matches:
        """Every line that matches, in path and then line order."""
        return grep(
            self.tree,
            pattern,
            path_glob,
            case_insensitive=case_insensitive,
            literal=literal,
            context=context,
        )

    def search(self, query: str, path_glob: str | None = None, limit: int = 10) -> Hits:
        """The files that best answer `query`, best first."""
        return search(self.tree, query, path_glob, limit)

    def warm(self, progress: Callable[[int, int], object] | None = None) -> None:
        """Load and index the files ahead of the first call. `progress` gets (done, total)."""
        warm(self.tree, progress)
        prepare(self.tree)

    # Changing

    def write(
        self,
        path: PathLike,
        data: Data,
        *,
        content_type: str | None = None,
        if_version: str | None = None,
        overwrite: bool = True,
    ) -> FileInfo:
        """Store `data`, with text as UTF-8. `if_version` makes this a compare-and-swap."""

        def check(present: Found) -> None:
            if present.file and not overwrite:
                raise AlreadyExists(f"{present.path} exists already. Use another path.")
            if if_version is not None and if_version != present.expect:
                raise Conflict("The file has changed since that version. Read it again.")

        return contents.write(self.tree, path, as_bytes(data), content_type, check).after.info

    def write_many(self, files: Mapping[str, Data]) -> None:
        """Write files in batches. None is written unless every path and size is acceptable."""
        contents.write_many(self.tree, files)

    def append(self, path: PathLike, data: Data) -> FileInfo:
        """Add to a file, or create it. Text follows the file's encoding and line endings."""
        return contents.append(self.tree, path, data).after.info

    def edit(
        self, path: PathLike, old_string: str, new_string: str, replace_all: bool = False
    ) -> Edited:
        """Replace exact text, and change no other byte."""
        return self.multi_edit(path, [Edit(old_string, new_string, replace_all)])

    def multi_edit(self, path: PathLike, edits: Iterable[Edit | Mapping[str, Any]]) -> Edited:
        """Make edits in order, all or none."""
        listed = [edit if isinstance(edit, Edit) else Edit(**edit) for edit in edits]
        return contents.edit(self.tree, path, listed)

    def update(self, path: PathLike, change: Callable[[bytes], Data]) -> FileInfo:
        """Store what `change` makes of the file's bytes. It runs again if it loses a race."""
        updated = contents.update(self.tree, path, lambda found: as_bytes(change(found.data)))
        return updated.after.info

    def delete(
        self, path: PathLike, recursive: bool = False, *, if_version: str | None = None
    ) -> Affected:
        """Delete a file or, with `recursive`, a folder's visible files."""
        return deleting.delete(self.tree, path, recursive=recursive, if_version=if_version)

    def move(self, source: PathLike, destination: PathLike, overwrite: bool = False) -> Affected:
        """Move a file, or a folder's visible files."""
        return moving.move(self.tree, source, destination, overwrite=overwrite)

    # The past

    def history(self, path: PathLike) -> builtins.list[Version]:
        """The file's earlier versions, newest first, also after it was deleted or moved."""
        return versions.history(self.tree, path)

    def read_version(self, path: PathLike, version: Version | str) -> bytes:
        """The bytes of a version, given as itself or by its id."""
        return versions.read_version(self.tree, path, version)

    def restore_version(self, path: PathLike, version: Version | str) -> FileInfo:
        """Give the file an earlier version's bytes and content type."""
        return versions.restore_version(self.tree, path, version)

    def checkpoint(self) -> str:
        """A mark for the files as they are now, good in any process. It copies no content."""
        return checkpoints.checkpoint(self.tree)

    def diff(self, mark: str) -> builtins.list[Difference]:
        """The files that differ from what they were at a checkpoint, sorted by path."""
        return checkpoints.diff(self.tree, mark)

    def restore(self, mark: str, *, partial: bool = False) -> builtins.list[Difference]:
        """Put every file back as at a checkpoint, or none. `partial` puts back those it can."""
        return checkpoints.restore(self.tree, mark, partial=partial)

    def undo(
        self, turn_id: str, *, session_id: str | EllipsisType | None = ..., partial: bool = False
    ) -> builtins.list[Difference]:
        """Take back a turn's changes. `session_id` is needed if several have such a turn."""
        return undoing.undo_turn(self.tree, turn_id, session_id, partial=partial)

    def purge(self, path: PathLike) -> int:
        """Erase the earlier versions of a file, or of a folder's files, and say how many went."""
        return versions.purge(self.tree, path)
