"""A drive, seen through a window, under limits. A scope is one or more of these side by side."""

from dataclasses import dataclass
from typing import NamedTuple

from scopefs.vfs.catalog import Catalog
from scopefs.vfs.drive import Drive
from scopefs.vfs.errors import NotAllowed, NotFound, TooLarge
from scopefs.vfs.paths import is_tidy
from scopefs.vfs.policy import Limits
from scopefs.vfs.views import View
from scopefs.vfs.volume import Expect, Expected, FileInfo, Linked
from scopefs.vfs.window import Window

MAX_LINKS = 16
SHORTEN = "Shorten it, or split it into several files."


class Found(NamedTuple):
    """Where a path leads, once policy has allowed it, and what is there."""

    mount: "Mount"
    path: str
    key: str
    """Where the bytes are or would go, after following links."""
    file: FileInfo | None
    data: bytes
    link: str | None
    """The key of the link itself, if the path names one."""

    @property
    def expect(self) -> Expected:
        return self.file.version if self.file else Expect.ABSENT


class Part(NamedTuple):
    """One mount's share of a listing."""

    mount: "Mount"
    catalog: Catalog
    view: View


@dataclass(frozen=True, slots=True)
class Mount:
    drive: Drive
    window: Window
    limits: Limits

    def part(self, folder: str = "") -> Part:
        """The visible files. Only those in `folder` are sure to be current."""
        catalog = self.drive.catalog
        key = self.window.folder_key_of(folder)
        view = catalog.view(self.window, key, respect_gitignore=self.limits.respect_gitignore)
        return Part(self, catalog, view)

    def open(self, path: str, start: int, length: int | None) -> Found:
        """Look at a file and read up to `length` bytes. Each link on the way is judged afresh."""
        key, link = self.window.key_of(path), None
        for _ in range(MAX_LINKS):
            if not self.window.shows_file(key):
                break
            try:
                return Found(self, path, key, *self._fetch(key, start, length), link)
            except Linked as linked:
                if linked.target is None or not is_tidy(linked.target):
                    break
                link = link or (key if linked.link == key else None)
                key = linked.target
        raise self.not_allowed(path)

    def _fetch(self, key: str, start: int, length: int | None) -> tuple[FileInfo | None, bytes]:
        if length == 0:
            return self.drive.volume.stat(key), b""
        try:
            return self.drive.volume.read(key, start, length)
        except NotFound:
            return None, b""

    def not_allowed(self, path: str) -> NotAllowed:
        """The words depend on the path alone, never on what is stored."""
        for _, rules in self.window.layers:
            if not rules.allows_extension(path):
                allowed = ", ".join(rules.allowed_extensions or ()) or "none"
                return NotAllowed(f"{path} is not allowed here. Allowed extensions: {allowed}.")
        return NotAllowed(f"{path} is not allowed here. Use another path.")

    def require_size(self, path: str, size: int, advice: str = SHORTEN) -> None:
        if size > self.limits.max_file_bytes:
            raise TooLarge(
                f"{path} would be {size:,} bytes, and the limit is "
                f"{self.limits.max_file_bytes:,}. {advice}"
            )
