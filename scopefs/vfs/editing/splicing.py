"""Replaces stretches of the text that the model sees by changing only their bytes."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import accumulate
from operator import add, sub

from scopefs.vfs.editing.diffs import shared_ends
from scopefs.vfs.errors import NotText
from scopefs.vfs.text import UTF8, WINDOWS_ENDING, Encoding, Text, decode

RequireSize = Callable[[int], None]
"""Raises if a file of this size would be too large. It is asked before the file is built."""


def with_lf(text: str) -> str:
    return WINDOWS_ENDING.sub("\n", text) if "\r" in text else text


class Draft:
    """A text file's bytes together with what they show."""

    def __init__(self, data: bytes, text: Text) -> None:
        self.data = data
        self.text = text
        self.shown = text.shown()

    @classmethod
    def of(cls, data: bytes, legacy_encoding: str | None = None) -> "Draft":
        return cls(data, decode(data, legacy_encoding))

    def replaced(
        self, starts: Iterable[int], old: str, new: str, require_size: RequireSize
    ) -> "Draft":
        """Put `new` in place of `old` at each of `starts`, which ascend and do not overlap."""
        # What the two have in common stays as it is, with its own bytes and line endings.
        head, tail = shared_ends(old, new)
        lines = new[head : len(new) - tail].split("\n")
        layout = _Layout(self)
        splice = _Splice(self, require_size, shrinkage=len(new) < len(old))
        for start in starts:
            begin, end = start + head, start + len(old) - tail
            joined = layout.joined(lines, begin, end, near=min(begin, start + len(old) - 1))
            splice.replace(layout.raw_offset(begin), layout.raw_offset(end), joined)
        return splice.result()

    def spliced(self, stretches: Iterable[tuple[int, int, str]]) -> "Draft":
        """Put each text in place of what is shown from its begin to its end, in ascending order."""
        layout, splice = _Layout(self), _Splice(self, lambda size: None, shrinkage=False)
        for begin, end, new in stretches:
            head, tail = shared_ends(self.shown[begin:end], new)
            begin, end, lines = begin + head, end - tail, new[head : len(new) - tail].split("\n")
            joined = layout.joined(lines, begin, end, near=begin)
            splice.replace(layout.raw_offset(begin), layout.raw_offset(end), joined)
        return splice.result()

    def replaced_plainly(
        self, old: str, new: str, count: int, require_size: RequireSize
    ) -> "Draft":
        """The same for every occurrence, when the file `is_plain`."""
        old_bytes, new_bytes = old.encode(), self.text.encoding.encode(new)
        require_size(len(self.data) + count * (len(new_bytes) - len(old_bytes)))
        text = Text(self.text.encoding, self.shown.replace(old, new, count))
        return Draft(self.data.replace(old_bytes, new_bytes, count), text)

    @property
    def is_plain(self) -> bool:
        """Whether the bytes are simply the UTF-8 of what is shown."""
        raw = self.text.raw
        return self.text.encoding == Encoding(UTF8) and "\r" not in raw and raw == self.shown

    def appended(self, addition: str) -> bytes:
        """New lines end as the file's last one did. If it has none, they stay as given."""
        raw = self.text.raw
        if ending := _last_ending(self.text):
            addition = with_lf(addition).replace("\n", ending)
        splice = _Splice(self, lambda size: None, shrinkage=False)
        splice.replace(len(raw), len(raw), addition)
        return splice.result().data


class _Layout:
    """Where a file's line endings are, and what each one is. Offsets are into the shown text."""

    def __init__(self, draft: Draft) -> None:
        self._mac = draft.text.has_mac_endings
        self._breaks = [] if self._mac else _line_feeds(draft.shown)
        self._hidden_before = [0, *map(sub, _line_feeds(draft.text.raw), self._breaks)]
        """For each line, how many CRs the endings above it hold."""

    def raw_offset(self, offset: int) -> int:
        return offset + self._hidden_before[bisect_left(self._breaks, offset)]

    def joined(self, lines: list[str], begin: int, end: int, *, near: int) -> str:
        """`lines`, ended in turn like the lines that they replace, or like the line at `near`."""
        breaks = self._breaks
        if len(lines) == 1 or not breaks:
            return ("\r" if self._mac else "\n").join(lines)
        first, last = bisect_left(breaks, begin), bisect_left(breaks, end) - 1
        if last < first:
            first = last = min(bisect_left(breaks, near), len(breaks) - 1)
        ended = (line + self._ending(min(i, last)) for i, line in enumerate(lines[:-1], first))
        return "".join(ended) + lines[-1]

    def _ending(self, line: int) -> str:
        return "\r" * (self._hidden_before[line + 1] - self._hidden_before[line]) + "\n"


def _line_feeds(text: str) -> list[int]:
    """The offset of each LF. It is found for every edit, so no Python runs for each line."""
    return list(map(add, accumulate(map(len, text.split("\n")[:-1])), range(len(text))))


def _last_ending(text: Text) -> str:
    lines, newline, _ = text.raw.rpartition("\n")
    return "\r" if text.has_mac_endings else lines[len(lines.rstrip("\r")) :] + newline


class _Splice:
    """Builds the new bytes from left to right, out of the old ones and the replacements."""

    def __init__(self, draft: Draft, require_size: RequireSize, *, shrinkage: bool) -> None:
        """With `shrinkage`, later replacements may make up for earlier ones."""
        self._draft = draft
        self._encoding = draft.text.encoding
        self._require_size = require_size
        self._shrinkage = shrinkage
        self._size = len(draft.data)
        self._characters_done = 0
        self._bytes_done = len(self._encoding.bom)
        self._raw: list[str] = []
        self._data: list[bytes] = []

    def replace(self, begin: int, end: int, replacement: str) -> None:
        raw, encoding = self._draft.text.raw, self._encoding
        kept = raw[self._characters_done : begin]
        kept_end = self._bytes_done + encoding.size_of(kept)
        removed, added = encoding.size_of(raw[begin:end]), encoding.encode(replacement)
        self._size += len(added) - removed
        if not self._shrinkage:
            self._require_size(self._size)
        self._raw += kept, replacement
        self._data += self._draft.data[self._bytes_done : kept_end], added
        self._characters_done, self._bytes_done = end, kept_end + removed

    def result(self) -> Draft:
        self._require_size(self._size)
        body = b"".join(self._data) + self._draft.data[self._bytes_done :]
        raw = "".join(self._raw) + self._draft.text.raw[self._characters_done :]
        # Legacy encodings map some characters onto others, and stray bytes can fuse with new ones.
        if self._encoding.decode(body) != raw:
            raise NotText(
                f"The file is in {self._encoding.guess or self._encoding.codec}, which cannot hold "
                "the new text exactly. Use plainer characters, or replace the whole file."
            )
        return Draft(self._encoding.bom + body, Text(self._encoding, raw))
