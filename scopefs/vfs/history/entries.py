"""What the journal says about one change to one file."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import NamedTuple

from scopefs.vfs.changes import Operation
from scopefs.vfs.errors import NotFound
from scopefs.vfs.volume import FileInfo, Linked, Permissions, Volume

LINK_DIGEST = "link"


class State(NamedTuple):
    """What a file held at one time."""

    size: int
    digest: str
    """Empty if the bytes are unknown."""
    content_type: str | None
    version: str = ""
    link: str | None = None

    @classmethod
    def of(cls, file: FileInfo, data: bytes | None) -> "State":
        if file.link:
            return cls(0, LINK_DIGEST, None, link=file.link)
        digest = "" if data is None else digest_of(data)
        return cls(file.size, digest, file.content_type, file.version)


@dataclass(frozen=True, slots=True)
class Entry:
    """A move has two: the one for its source, then the one for its destination."""

    number: int
    key: str
    operation: Operation
    time: float
    session_id: str | None
    turn_id: str | None
    by_tool: bool
    before: State | None
    after: State | None
    other_key: str | None = None
    """The other end of a move."""
    landed: bool = False
    """False while the change is under way, and for good if its process died."""
    visitor: str = ""
    """Stands for the tenant who made the change through a mount."""
    permissions: Permissions | None = None
    """Those of the file before, on a disk."""

    @property
    def keeps_permissions(self) -> bool:
        """False if the change left another file in this one's place, or none."""
        return bool(self.before and self.after and not self.other_key)

    def encoded(self) -> bytes:
        return json.dumps({name: getattr(self, name) for name in self.__match_args__}).encode()

    @classmethod
    def decoded(cls, data: bytes) -> "Entry":
        fields = json.loads(data)
        states = {side: fields[side] and State(*fields[side]) for side in ("before", "after")}
        permissions = fields["permissions"] and Permissions(*fields["permissions"])
        return cls(**fields | states | {"permissions": permissions})

    def erased(self) -> "Entry":
        """Only that there was a change, so that nothing is restored as if there had been none."""
        unknown = State(0, "", None)
        return replace(self, before=self.before and unknown, after=self.after and unknown)


def id_text(name: object) -> str | None:
    """A host may well pass a number or a UUID as a session's or a turn's id."""
    return None if name is None else str(name)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def same_bytes(one: State | None, other: State | None) -> bool:
    if one is None or other is None:
        return one is other
    return bool(one.digest) and one.digest == other.digest


def look_at(files: Volume, key: str) -> FileInfo | None:
    """The file or link that has this very key."""
    try:
        return files.stat(key)
    except Linked as linked:
        return FileInfo(key, 0, 0, "", link=linked.target or key) if linked.link == key else None


def state_now(files: Volume, file: FileInfo | None, *rivals: State | None) -> State | None:
    """A file's state. It is read only if nothing else can tell whether it equals a rival."""
    if file is None:
        return None
    alike = [rival for rival in rivals if rival and rival.digest and rival.size == file.size]
    if file.link or not alike:
        return State.of(file, None)
    if known := next((rival for rival in alike if rival.version == file.version), None):
        return known._replace(content_type=file.content_type)
    try:
        info, data = files.read(file.path, 0, file.size)
    except (NotFound, Linked):
        return State.of(file, None)
    return State.of(file, data if info.version == file.version else None)
