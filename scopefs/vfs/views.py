"""An unchanging snapshot of the files that one window shows, sorted by path.

Each is derived from the one before, so the work after a change grows with the change, and
whatever is built on a view can catch up in the same way.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Mapping
from typing import Any

from scopefs.vfs.paths import span_of
from scopefs.vfs.volume import FileInfo

REMEMBERED_STEPS = 16
FEW_CHANGES = 256


class View:
    __slots__ = ("_steps", "_token", "attachments", "files", "paths")

    def __init__(self, files: dict[str, FileInfo], paths: list[str] | None = None) -> None:
        self.files = files
        """By the scope's path. The record's own path is the key that holds the bytes."""
        self.paths = sorted(files) if paths is None else paths
        """The very same list from one view to the next, while no name comes or goes."""
        self.attachments: dict[Any, Any] = {}
        """What readers keep with a view. Later views share it."""
        self._token = object()
        self._steps: tuple[tuple[object, frozenset[str]], ...] = ()

    def inside(self, folder: str, after: str = "") -> list[str]:
        start, end = span_of(self.paths, folder)
        return self.paths[max(start, bisect_right(self.paths, after)) : end]

    def has_folder(self, folder: str) -> bool:
        start, end = span_of(self.paths, folder)
        return start < end

    def updated(self, changes: Mapping[str, FileInfo | None]) -> "View":
        files = self.files.copy()
        paths: list[str] | None = self.paths
        renamed = [path for path, file in changes.items() if (path in files) != bool(file)]
        for path, file in changes.items():
            if file:
                files[path] = file
            else:
                files.pop(path, None)
        if renamed:
            paths = self._toggled(renamed) if len(renamed) <= FEW_CHANGES else None
        view = View(files, paths)
        view.attachments = self.attachments
        if len(changes) <= FEW_CHANGES:
            view._steps = ((self._token, frozenset(changes)), *self._steps[: REMEMBERED_STEPS - 1])
        return view

    def _toggled(self, names: list[str]) -> list[str]:
        paths = self.paths.copy()
        for path in names:
            if path in self.files:
                del paths[bisect_left(paths, path)]
            else:
                insort(paths, path)
        return paths

    def changes_since(self, other: "View") -> set[str]:
        """At least the paths that differ between the two views."""
        changed: set[str] = set()
        if other is self:
            return changed
        for token, paths in self._steps:
            changed |= paths
            if token is other._token:
                return changed
        differing = {path for path, file in self.files.items() if other.files.get(path) != file}
        return differing | (other.files.keys() - self.files.keys())
