"""Finds the one place in a file that a hunk means, or says why there is none.

Context must match exactly, and only once. A header narrows where a second match counts: to the
section that the header opens. Lines count from 0 here, and from 1 in messages.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import accumulate, count

from scopefs.vfs.editing.near_miss import explain_miss
from scopefs.vfs.errors import AmbiguousMatch, Error, NoMatch

SHOWN_CHARACTERS = 80

_GO_ON_FROM_A_HEADER = (")", "{")


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


class Lines:
    def __init__(self, shown: str) -> None:
        self._shown = shown
        self._lines = lines_of(shown)
        self.offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        """Where each line starts, and where one more would if the last were ended."""
        self._places_of: dict[str, list[int]] = {}
        self._section_ends: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._lines)

    def locate(self, old: list[str], headers: list[str], done: int, *, at_end: bool) -> int:
        """The line at which `old` starts, below the `headers` and the first `done` lines."""
        below = self._below(headers)
        if not old:
            return self._insertion_point(headers, below, done, at_end=at_end)
        first = self._find(old, max(done, below - 1, len(self) - len(old) if at_end else 0))
        if first is None:
            raise self._missed(old, at_end=at_end)
        if (rival := self._rival(old, headers, first)) is not None:
            raise AmbiguousMatch(
                f"Its lines match at line {first + 1} and at line {rival + 1}. "
                "Give more context, or name the function or heading above them after @@."
            )
        return first

    def _find(self, old: list[str], start: int) -> int | None:
        # No match starts beyond this, which spares each hunk a search of the rest of the file.
        latest = min(self._last_place.get(line, -1) - index for index, line in enumerate(old))
        if latest < start:
            return None
        wanted = "\n".join(["", *old, ""])
        end = self.offsets[latest] + len(wanted)
        offset = self._framed.find(wanted, self.offsets[start], end)
        return None if offset == -1 else bisect_left(self.offsets, offset)

    def _below(self, headers: list[str]) -> int:
        """The first line that has all the headers above it."""
        line = 0
        for header in headers:
            place = self._next_place(header, line)
            if place is None:
                where = f"below line {line}" if line else "in the file"
                raise NoMatch(
                    f"No line {where} starts with {header[:SHOWN_CHARACTERS]!r}. "
                    "Copy a line of the file after @@, or leave @@ bare."
                )
            line = place + 1
        return line

    def _insertion_point(self, headers: list[str], below: int, done: int, *, at_end: bool) -> int:
        if at_end or not self._lines:
            return len(self)
        if headers and below >= done and self._next_place(headers[-1], below) is None:
            return below
        raise AmbiguousMatch("It has no context that says where to add its lines. Give some.")

    def _rival(self, old: list[str], headers: list[str], first: int) -> int | None:
        """Another match that the hunk could mean just as well."""
        second, limit = self._find(old, first + 1), len(self)
        if second is None:
            return None
        for header in headers:
            again = self._next_place(header, first + 1)
            other = None if again is None else self._find(old, again)
            if other is not None and other < limit:
                return other
            places = self._places(header)
            end = self._section_end(places[bisect_right(places, first) - 1])
            limit = min(limit, end) if end > first else limit
        return second if second < limit else None

    def _section_end(self, header: int) -> int:
        if header not in self._section_ends:
            self._section_ends[header] = self._scan_section(header)
        return self._section_ends[header]

    def _scan_section(self, header: int) -> int:
        """The end of the block indented below a line, or else the next heading of its kind."""
        depth, kind = _indentation(self._lines[header]), self._lines[header].split()[:1]
        has_block = None
        for number in range(header + 1, len(self)):
            line = self._lines[number]
            if not line.strip() or line.lstrip().startswith(_GO_ON_FROM_A_HEADER):
                continue
            is_deeper = _indentation(line) > depth
            has_block = is_deeper if has_block is None else has_block
            if not is_deeper and (has_block or line.split()[:1] == kind):
                return number
        return len(self)

    def _next_place(self, header: str, start: int) -> int | None:
        places = self._places(header)
        index = bisect_left(places, start)
        return places[index] if index < len(places) else None

    def _places(self, header: str) -> list[int]:
        """The lines that are `header`, or failing that, those that start with its words."""
        if header in self._by_text:
            return self._by_text[header]
        if header not in self._places_of:
            texts, size = self._sorted_texts, len(header)
            end = bisect_right(texts, header, key=lambda text: text[:size])
            longer = texts[bisect_left(texts, header) : end]
            whole = (text for text in longer if not _is_in_a_word(text, size))
            self._places_of[header] = sorted(n for text in whole for n in self._by_text[text])
        return self._places_of[header]

    def _missed(self, old: list[str], *, at_end: bool) -> Error:
        elsewhere = self._find(old, 0)
        if elsewhere is None:
            cause = explain_miss(self._shown, "\n".join(old))
            return NoMatch(cause.replace("old_string is", "Its context and - lines are", 1))
        if at_end:
            return NoMatch(f"Its lines are at line {elsewhere + 1}, not at the end of the file.")
        return NoMatch(
            f"Its lines are at line {elsewhere + 1}, which is not below its @@ line and the hunk "
            "before it. Give hunks in the file's order, and join those that overlap."
        )

    @cached_property
    def _framed(self) -> str:
        """Every line between line feeds, so that only whole lines match."""
        return "\n".join(["", *self._lines, ""])

    @cached_property
    def _last_place(self) -> dict[str, int]:
        return dict(zip(self._lines, count()))

    @cached_property
    def _by_text(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for number, line in enumerate(self._lines):
            places[line.strip()].append(number)
        return dict(places)

    @cached_property
    def _sorted_texts(self) -> list[str]:
        return sorted(self._by_text)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_in_a_word(text: str, offset: int) -> bool:
    return text[offset - 1 : offset + 1].replace("_", "a").isalnum()
