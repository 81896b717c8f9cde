"""Cuts a file's text into numbered pages that join up to the whole."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from pydantic_core import to_json

from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.sightings import Position

PAGE_BYTES = 40 << 10
"""Measured as JSON with its escapes, which is how a page travels to most models."""
PAGE_LINES = 2000
_NOTICE_BYTES = 120


@dataclass(frozen=True, slots=True)
class Lines:
    content: str
    following: Position | None
    """Where the next page starts, or None at the end of the file."""


def json_size(text: str) -> int:
    # pydantic is three times as quick, and escapes the same characters of ASCII, except DEL.
    return len(to_json(text) if text.isascii() and "\x7f" not in text else json.dumps(text))


def fitting(entries: Sequence[str], budget: int = PAGE_BYTES) -> int:
    """How many of the entries, from the first, fit in `budget` as a list in JSON."""
    if json_size("".join(entries)) + len('"", ') * len(entries) - 2 <= budget:
        return len(entries)
    return bisect_right(list(accumulate(json_size(entry) + 2 for entry in entries)), budget)


def numbered(lines: Sequence[str], first: int) -> str:
    """Each line as its number, a tab and its text."""
    end = first + len(lines)
    parts = [""] * (2 * len(lines))
    parts[::2] = _LABELS[first:end] if end <= len(_LABELS) else _labels(first, end)
    parts[1::2] = lines
    return "".join(parts)[1:]


def _labels(first: int, end: int) -> list[str]:
    return [f"\n{number}\t" for number in range(first, end)]


_LABELS = _labels(0, PAGE_LINES + 1)
"""Spelling out the numbers would be the slowest step of most reads."""


def cut_page(chunks: Iterator[tuple[Position, str]], start: Position, limit: int) -> Lines:
    """`chunks` begins with the one that holds `start`, or with the file's last."""
    line, column = start
    chunk_start, text = next(chunks)
    text, column = _seek(text, chunk_start, start)
    # One character more than fits is enough to know that the page is full.
    while len(text) <= PAGE_BYTES and (following := next(chunks, None)):
        text += following[1]
    *lines, rest = text[: PAGE_BYTES + 1].split("\n", limit)
    if rest and len(lines) < limit:
        lines.append(rest)
        rest = ""
    content = numbered(lines, line)
    if json_size(content) <= PAGE_BYTES:
        more = bool(rest) or len(text) > PAGE_BYTES
        return Lines(content, (line + len(lines), 1) if more else None)
    rows = content.split("\n")
    sizes = list(accumulate(json_size(row) for row in rows))  # Quotes count as the "\n" between.
    if count := bisect_right(sizes, PAGE_BYTES):
        return Lines("\n".join(rows[:count]), (line + count, 1))
    return _cut_line(lines[0], line, column)


def _seek(text: str, text_start: Position, start: Position) -> tuple[str, int]:
    """The text from `start` on, and its column, moved back if it was inside a character."""
    line, column = start
    ahead = line - text_start[0]
    *skipped, text = text.split("\n", min(ahead, len(text)))
    if len(skipped) < ahead or (line > 1 and not text and (ahead or text_start[1] == 1)):
        total = text_start[0] + len(skipped) - (not text)
        raise InvalidArguments(f"offset {line} is past the end. The file has {total} lines.")
    first_column = 1 if ahead else text_start[1]
    if column == first_column:
        return text, column
    encoded = text.partition("\n")[0].encode()
    if column - first_column >= len(encoded):
        length = first_column - 1 + len(encoded)
        raise InvalidArguments(f"column {column} is past the end. Line {line} has {length} bytes.")
    before = encoded[: column - first_column].decode(errors="ignore")
    return text[len(before) :], first_column + len(before.encode())


def _cut_line(text: str, line: int, column: int) -> Lines:
    lengths = range(len(text))
    budget = PAGE_BYTES - _NOTICE_BYTES
    piece = text[: bisect_right(lengths, budget, key=lambda length: json_size(text[:length])) - 1]
    column += len(piece.encode())
    notice = f"[line {line} is cut here; read on with offset {line} and column {column}]"
    return Lines(f"{line}\t{piece}{notice}", (line, column))
