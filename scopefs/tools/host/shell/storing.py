"""Takes a command's changes back through the scope, in an order in which a refusal loses nothing.

The command was told that its writes worked, and may have removed or replaced a file on the strength
of that (`mv`, `gzip`, `sed -i.bak`). So new bytes go first. A file is replaced only once its old
bytes have landed wherever they were moved, and none is deleted or emptied once any were refused.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Literal, NamedTuple

from scopefs.tools.host.masking import Mask
from scopefs.tools.host.shell import bulk
from scopefs.tools.host.shell.differences import Differences
from scopefs.tools.host.shell.originals import Original, holds_document
from scopefs.vfs.call import check_call, time_left
from scopefs.vfs.changes import changed_nothing
from scopefs.vfs.errors import (
    AlreadyExists,
    Cancelled,
    Conflict,
    Denied,
    Error,
    InvalidArguments,
    NotAllowed,
    NotFound,
    NotText,
    PathConflict,
    Timeout,
)
from scopefs.vfs.formats.notebooks import is_notebook
from scopefs.vfs.formats.notebooks.validity import fault_in
from scopefs.vfs.paths import ancestors, as_prefix, name_of, parent_of
from scopefs.vfs.scope import Scope

REPORT_SECONDS = 0.1
"""Storing stops this long before the deadline, so that the model is told how far it got."""
EMPTIED_SHARE = 0.1
"""A file that keeps less of its size than this counts as emptied, though a heading may be left."""

_RACED = "Someone else changed it while the command ran, and theirs was kept. Run it again."


class Stored(NamedTuple):
    path: str
    change: Literal["created", "modified", "deleted", "moved"]
    source: str | None = None


class Storing:
    def __init__(
        self,
        scope: Scope,
        folder: Path,
        originals: Mapping[str, Original],
        found: Differences,
        mask: Mask,
    ) -> None:
        self._scope = scope
        self._folder = folder
        self._originals = originals
        self._found = found
        self._mask = mask
        self._to_delete = set(found.deleted)
        self._vacated = {folder for path in found.deleted for folder in ancestors(path)}
        self._heirs: dict[str, list[str]] = {}
        for path, file in found.written.items():
            if file.origin:
                self._heirs.setdefault(file.origin, []).append(path)
        self._parked: dict[int, str] = {}
        """Where files that wait under another name are to go, by their place in `stored`."""
        self.stored: list[Stored] = []
        self.refused: dict[str, Error] = {}

    def store(self) -> None:
        for path in self._found.special:
            self.refused[path] = NotAllowed("Links and special files are not stored.")
        for path in (*self._found.unnamable, *self._found.written):
            with self._step(path):
                self._check(path)
        independent = list(filter(self._is_independent, self._found.written))
        settled = self._in_bulk(independent, self._read)
        for path in self._heirs_first():
            if path not in self.refused and path not in settled:
                with self._step(path):
                    self._write(path)
        self._delete_all()
        for index, path in self._parked.items():
            with self._step(path):
                self._scope.move(self.stored[index].path, path)
                self.stored[index] = self.stored[index]._replace(path=path)

    @contextmanager
    def _step(self, path: str) -> Iterator[None]:
        try:
            yield
        except (Conflict, AlreadyExists) as error:
            self.refused[path] = Conflict(_RACED if path in self._originals else error.message)
        except (Timeout, Cancelled) as reason:
            if not self.stored and all(map(changed_nothing, self.refused.values())):
                raise
            self.refused[path] = type(reason)("The call ended before this change was stored.")
        except Error as error:
            self.refused[path] = error

    def _check(self, path: str) -> None:
        """What can be known ahead, for the changes that depend on this one."""
        tree = self._scope.tree
        mount = tree.writable_mount_of(tree.tidy(path))
        tree.require_file_path(path)
        file = self._found.written[path]
        mount.require_size(path, file.size)
        if self._mask and (self._mask.finds(path) or self._mask.finds(self._read(path))):
            raise Denied("It holds a credential's value, which is never stored.")
        self._require_sound(path)
        if file.origin and path in self._originals:
            self._require_unchanged(path)

    def _require_sound(self, path: str) -> None:
        """A program can make a document or a notebook, but a stray redirection only ruins one."""
        old, file = self._originals.get(path), self._found.written[path]
        if old and old.is_document and not holds_document(path, self._read(path)):
            raise NotText("A document can be replaced only by a document. Use another path.")
        was_notebook = file.is_intact and is_notebook(file.origin or "")
        if is_notebook(path) and not was_notebook and (fault := fault_in(self._read(path))):
            raise InvalidArguments(f"It is not a valid notebook ({fault}). Use nbformat 4.")

    def _is_independent(self, path: str) -> bool:
        file = self._found.written[path]
        if path in self.refused or file.origin or path in self._heirs or self._is_emptied(path):
            return False
        return file.size <= bulk.MAX_FILE_BYTES and self._free_place(path) == path

    def _in_bulk(self, paths: Sequence[str], read: Callable[[str], bytes] | None) -> set[str]:
        """Gives the paths that need no other attempt."""
        settled = set()
        with suppress(Error):  # The attempts one by one will meet it again, and report it.
            _require_time()
            for batch in bulk.store_in_bulk(self._scope.tree, paths, self._originals, read):
                for path, outcome in batch:
                    settled.add(path)
                    if isinstance(outcome, Error):
                        self.refused[path] = outcome
                    elif path in self._originals:
                        self.stored.append(Stored(path, "modified" if read else "deleted"))
                    else:
                        self.stored.append(Stored(path, "created"))
                _require_time()
        return settled

    def _heirs_first(self) -> list[str]:
        """Each file before the one whose old bytes it has, and emptied files last."""
        written = self._found.written
        chains = []
        placed: set[str] = set()
        for first in reversed(written):
            chain, path = [], first
            while path in written and path not in placed:
                placed.add(path)
                chain.append(path)
                path = written[path].origin or ""
            chains.append(chain)
        ordered = [path for chain in reversed(chains) for path in chain]
        return sorted(ordered, key=lambda path: self._is_emptied(path) and not written[path].origin)

    def _is_emptied(self, path: str) -> bool:
        old = self._originals.get(path)
        return old is not None and self._found.written[path].size < old.info.size * EMPTIED_SHARE

    def _write(self, path: str) -> None:
        _require_time()
        for heir in self._heirs.get(path, ()):
            if heir in self.refused:
                raise Denied(f"It was kept as it was, because {heir} could not take its bytes.")
        if self._is_emptied(path):
            _require_nothing_lost(self._first_lost(), "emptied")
        if old := self._originals.get(path):
            kind, version = old.info.content_type, old.info.version
            self._scope.write(path, self._read(path), content_type=kind, if_version=version)
            self.stored.append(Stored(path, "modified"))
        else:
            self._create(path)

    def _create(self, path: str) -> None:
        place = self._free_place(path)
        if source := self._source_of(path):
            self._move(source, place)
        else:
            self._scope.write(place, self._read(path), overwrite=False)
            self.stored.append(Stored(place, "created"))
        if place != path:
            self._parked[len(self.stored) - 1] = path

    def _free_place(self, path: str) -> str:
        """Where a file turns into a folder, or the reverse, new bytes wait beside the old."""
        in_the_way = [folder for folder in ancestors(path) if folder in self._to_delete]
        if not in_the_way and path not in self._vacated:
            return path
        beside = parent_of(in_the_way[0] if in_the_way else path)
        return f"{as_prefix(beside)}{token_hex(4)}-{name_of(path)}"

    def _source_of(self, path: str) -> str | None:
        """A move takes no more of the quota, and keeps the file's mode and content type."""
        _, origin, is_intact = self._found.written[path]
        if origin is None or not is_intact or origin not in self._to_delete:
            return None
        mount_of = self._scope.tree.mount_of
        return origin if mount_of(origin) is mount_of(path) else None

    def _move(self, source: str, path: str) -> None:
        self._require_unchanged(source)
        self._scope.move(source, path)
        self._to_delete.remove(source)
        self.stored.append(Stored(path, "moved", source))

    def _first_lost(self) -> str | None:
        """A refused file, which may have been made from any other."""
        written = self._found.written
        lost = (p for p in self.refused if p in written and (written[p].size or written[p].origin))
        return next(lost, None) or next(iter(self._found.unnamable), None)

    def _delete_all(self) -> None:
        lost = self._first_lost()
        # A link cannot be found once its target has gone.
        if not lost and not any(self._originals[path].is_link for path in self._to_delete):
            self._to_delete -= self._in_bulk(sorted(self._to_delete), None)
        for path in sorted(self._to_delete, key=lambda p: (not self._originals[p].is_link, p)):
            with self._step(path):
                _require_time()
                self._scope.tree.writable_mount_of(path)
                _require_nothing_lost(lost, "deleted")
                with suppress(NotFound):
                    self._scope.delete(path, if_version=self._originals[path].info.version)
                self.stored.append(Stored(path, "deleted"))

    def _require_unchanged(self, path: str) -> None:
        with suppress(NotFound, PathConflict):
            if self._scope.stat(path).version == self._originals[path].info.version:
                return
        raise Conflict(f"Someone else changed {path} while the command ran. Run it again.")

    def _read(self, path: str) -> bytes:
        return (self._folder / path).read_bytes()


def _require_nothing_lost(lost: str | None, done: str) -> None:
    if lost:
        raise Denied(
            f"It was not {done}, because {lost} was refused and may have been meant to replace "
            "it. To go ahead anyway, do that in a call of its own."
        )


def _require_time() -> None:
    check_call()
    if time_left(REPORT_SECONDS) < REPORT_SECONDS:
        raise Timeout("The command ran, but no time was left to store its changes.")
