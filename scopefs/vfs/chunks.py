"""A file's text, a bounded piece at a time, so that a file of any size can be read."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scopefs.vfs.call import Raced, check_call
from scopefs.vfs.errors import NotFound
from scopefs.vfs.formats import Unreadable, size_refusal
from scopefs.vfs.mounts import Found
from scopefs.vfs.policy import MIB
from scopefs.vfs.sightings import START, Position
from scopefs.vfs.text import Text, decode
from scopefs.vfs.volume import FileInfo

CHUNK_BYTES = MIB
LANDMARK_BYTES = 200


class Landmark(NamedTuple):
    """Where a chunk starts: in the text, with the column in bytes of UTF-8, and in the file."""

    position: Position
    offset: int


@dataclass(slots=True)
class _Map:
    """What has been learnt about one version of a file. The last landmark may be its end."""

    version: str
    landmarks: list[Landmark] = field(default_factory=lambda: [Landmark(START, 0)])


class Chunks:
    """Raises `Raced` if the file changes underneath it."""

    def __init__(self, found: Found, file: FileInfo) -> None:
        """`found` holds the file's first `CHUNK_BYTES`."""
        if refusal := size_refusal(found.key, file.size, found.mount.limits):
            raise Unreadable(refusal)  # Its bytes are not the text that it stands for.
        self._mount = found.mount
        self._file = file
        whole = len(found.data) >= file.size
        first = decode(found.data, found.mount.limits.legacy_encoding, final=whole)
        self._bom = first.encoding.bom
        self._mac_endings = first.has_mac_endings
        self._encoding = first.encoding
        self.guess = first.encoding.guess
        """The name of an encoding that had to be detected in what was read so far."""
        self._map = _Map(file.version) if whole else self._remembered_map()
        self._latest = 0, self._take_in(0, first, whole)

    @property
    def end(self) -> Position | None:
        """The position after the last character, if it has been reached."""
        last = self._map.landmarks[-1]
        return last.position if last.offset >= self._file.size else None

    def scan_past(self, position: Position) -> None:
        landmarks = self._map.landmarks
        while self.end is None and landmarks[-1].position <= position:
            check_call()
            self._text(len(landmarks) - 1)

    def onwards_from(self, position: Position = START) -> Iterator[tuple[Position, str]]:
        """Each chunk's start and text, beginning with the one that holds `position`."""
        self.scan_past(position)
        landmarks = self._map.landmarks
        index = bisect_right(landmarks, position, key=lambda mark: mark.position) - 1
        index = min(index, len(landmarks) - 2)
        while True:
            check_call()
            yield landmarks[index].position, self._text(index)
            index += 1
            if landmarks[index].offset >= self._file.size:
                return

    def _text(self, index: int) -> str:
        if self._latest[0] != index:
            offset = self._map.landmarks[index].offset
            data = self._read(offset)
            last = offset + len(data) >= self._file.size
            legacy = self._encoding.codec if self.guess else self._mount.limits.legacy_encoding
            if index == 0 or self._bom:
                text = decode(data if index == 0 else self._bom + data, legacy, final=last)
            else:  # The space keeps a chunk's first character from passing for a BOM.
                spaced = decode(b" " + data, legacy, final=last)
                text = Text(spaced.encoding, spaced.raw[1:])
            if text.encoding.guess:
                self._encoding, self.guess = text.encoding, text.encoding.guess
            self._latest = index, self._take_in(index, text, last)
        return self._latest[1]

    def _read(self, offset: int) -> bytes:
        try:
            info, data = self._mount.drive.volume.read(self._file.path, offset, CHUNK_BYTES)
        except NotFound:
            raise Raced from None
        if info.version != self._file.version:
            raise Raced
        return data

    def _take_in(self, index: int, text: Text, last: bool) -> str:
        """Give what a chunk shows, and note where the next one starts."""
        if not last and (kept := text.raw.rstrip("\r")):
            text = Text(text.encoding, kept)  # The LF of a CRLF may be in the next chunk.
        shown = text.shown(mac_endings=self._mac_endings)
        landmarks = self._map.landmarks
        if index == len(landmarks) - 1:
            position, offset = landmarks[index]
            size = self._file.size if last else text.encoding.size_of(text.raw)
            following = Landmark(advanced(position, shown), max(offset, len(self._bom)) + size)
            # Another thread may be adding the same landmark.
            landmarks[index + 1 : index + 2] = [following]
        return shown

    def _remembered_map(self) -> _Map:
        catalog = self._mount.drive.catalog
        maps: dict[tuple[str, str | None], _Map] = catalog.attachment(Chunks, dict)
        name = self._file.path, self._mount.limits.legacy_encoding
        known = maps.get(name)
        if known is None:
            catalog.account.charge((self._file.size // CHUNK_BYTES + 2) * LANDMARK_BYTES)
        if known is None or known.version != self._file.version:
            known = maps[name] = _Map(self._file.version)
        return known


def advanced(position: Position, text: str) -> Position:
    """Where `text` ends, if it starts at `position`."""
    line, column = position
    tail = text[text.rfind("\n") + 1 :]
    breaks = text.count("\n")
    return line + breaks, (1 if breaks else column) + len(tail.encode())
