"""Replaces stretches of the text that the model sees by changing only their bytes."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable

from scopefs.vfs.editing.diffs import shared_ends
from scopefs.vfs.errors import NotText
from scopefs.vfs.text import UTF8, WINDOWS_ENDING, Encoding, Text, decode

_ENDING = re.compile(f"{WINDOWS_ENDING.pattern}|\n")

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
        layout = _Layout(self.text)
        splice = _Splice(self, require_size, shrinkage=len(new) < len(old))
        for start in starts:
            begin = layout.raw_offset(start + head)
            end = layout.raw_offset(start + len(old) - tail)
            inside_match = layout.raw_offset(min(start + head, start + len(old) - 1))
            splice.replace(begin, end, layout.joined(lines, begin, end, near=inside_match))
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
        return self.text.encoding == Encoding(UTF8) and "\r" not in self.text.raw

    def appended(self, addition: str) -> bytes:
        """New lines end as the file's last one did. If it has none, they stay as given."""
        raw = self.text.raw
        if ending := _Layout.last_ending(self.text):
            addition = with_lf(addition).replace("\n", ending)
        splice = _Splice(self, lambda size: None, shrinkage=False)
        splice.replace(len(raw), len(raw), addition)
        return splice.result().data


class _Layout:
    """Where a file's line endings are, and what each one is."""

    def __init__(self, text: Text) -> None:
        self._mac = text.has_mac_endings
        self._raw_starts: list[int] = []
        self._shown_starts: list[int] = []
        self._endings: list[str] = []
        self._hidden_before = [0]
        for ending in _ENDING.finditer(text.raw):
            self._raw_starts.append(ending.start())
            self._shown_starts.append(ending.start() - self._hidden_before[-1])
            self._endings.append(ending[0])
            self._hidden_before.append(self._hidden_before[-1] + len(ending[0]) - 1)

    @staticmethod
    def last_ending(text: Text) -> str:
        lines, newline, _ = text.raw.rpartition("\n")
        return "\r" if text.has_mac_endings else lines[len(lines.rstrip("\r")) :] + newline

    def raw_offset(self, shown_offset: int) -> int:
        return shown_offset + self._hidden_before[bisect_left(self._shown_starts, shown_offset)]

    def joined(self, lines: list[str], begin: int, end: int, *, near: int) -> str:
        """`lines`, ended in turn like the lines that they replace, or like the line at `near`."""
        if len(lines) == 1 or not self._endings:
            return ("\r" if self._mac else "\n").join(lines)
        starts = self._raw_starts
        endings = self._endings[bisect_left(starts, begin) : bisect_left(starts, end)]
        endings = endings or [self._endings[min(bisect_left(starts, near), len(starts) - 1)]]
        ended = (line + endings[min(i, len(endings) - 1)] for i, line in enumerate(lines[:-1]))
        return "".join(ended) + lines[-1]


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
