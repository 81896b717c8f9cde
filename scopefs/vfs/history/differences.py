"""One file as it is and as it was: for the code that puts it back, and for the host to look at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from scopefs.vfs.comparing import COMPARED_BYTES, text_diff
from scopefs.vfs.content_types import content_type_for
from scopefs.vfs.editing.diffs import unified_diff
from scopefs.vfs.errors import Error
from scopefs.vfs.history.entries import Entry, State, same_bytes
from scopefs.vfs.history.past import Past
from scopefs.vfs.mounts import Mount
from scopefs.vfs.quotas import Amount
from scopefs.vfs.volume import FileInfo, Permissions

Place = tuple[object, str]
"""A drive and a key. Two mounts may show the same one."""


@dataclass(frozen=True, slots=True)
class Reversion:
    """One file as it is, and as it should be."""

    mount: Mount
    past: Past
    key: str
    present: FileInfo | None
    now: State | None
    wanted: State | None
    source: Entry | None
    """The change that kept the wanted bytes."""
    changes: Sequence[Entry]
    """Those that are being taken back."""
    obstacle: Error | None = None
    """Why it cannot be put back, in a few words."""

    @property
    def place(self) -> Place:
        return self.mount.drive.identity, self.key

    @property
    def path(self) -> str:
        return self.mount.window.path_of(self.key)

    @property
    def is_done(self) -> bool:
        sides = (side and side.content_type for side in (self.now, self.wanted))
        kinds = {kind or content_type_for(self.key) for kind in sides}
        return same_bytes(self.now, self.wanted) and len(kinds) == 1

    @property
    def growth(self) -> Amount:
        wanted = Amount(self.wanted.size, 1) if self.wanted and not self.wanted.link else Amount()
        return wanted.less(Amount.of(self.present))

    @property
    def permissions(self) -> Permissions | None:
        """None for a file that has stayed in place, which keeps those that it has now."""
        has_stayed = self.present and all(change.keeps_permissions for change in self.changes)
        return None if has_stayed or not self.source else self.source.permissions

    def old_bytes(self) -> bytes:
        return self.past.bytes_before(self.source) if self.source and self.wanted else b""


@dataclass(frozen=True, slots=True)
class Difference:
    """How a file differs from what it was."""

    path: str
    kind: Literal["added", "changed", "deleted"]
    size_before: int | None
    size_after: int | None
    obstacle: str | None
    """Why it cannot be put back, if it cannot."""
    _reversion: Reversion = field(repr=False, compare=False)

    @classmethod
    def of(cls, reversion: Reversion) -> "Difference":
        old, new, obstacle = reversion.wanted, reversion.now, reversion.obstacle
        sizes = old.size if old else None, new.size if new else None
        kind: Literal["added", "changed", "deleted"]
        kind = "added" if old is None else "changed" if new else "deleted"
        return cls(reversion.path, kind, *sizes, obstacle.message if obstacle else None, reversion)

    def patch(self) -> str:
        """A unified diff from the old text to the present one. Without text, only its heading."""
        reversion = self._reversion
        mount, old, new = reversion.mount, reversion.wanted, reversion.now
        names = self.path if old else None, self.path if new else None
        is_plain = all(not side.link and side.size <= COMPARED_BYTES for side in (old, new) if side)
        if is_plain and (old is None or reversion.source):
            present = mount.open(self.path, 0, COMPARED_BYTES).data if new else None
            earlier = reversion.old_bytes() if old else None
            if diff := text_diff(self.path, earlier, present, mount.limits):
                return diff
        return unified_diff(*names, "", "")
