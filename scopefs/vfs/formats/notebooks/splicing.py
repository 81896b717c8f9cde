"""Changes stretches of a cell's source inside a notebook's JSON, and no other character."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scopefs.vfs.formats.notebooks.cells import FOLDED

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")
_MARGIN = re.compile(r"\r?\n[ \t]*")
_JOINT = r'"\s*,\s*"'
"""Ends one string of a list and starts the next."""
_TOKEN = re.compile(rf"({_JOINT})|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")
_ESCAPED_LETTER = re.compile(r"(?<!\\)\\u(?!00[0-7])")


class Change(NamedTuple):
    """Offsets are into the source as it is shown."""

    begin: int
    end: int
    text: str


def source_spans(raw: str) -> list[tuple[int, int]]:
    """Where each cell's source is in JSON that is known to have cells."""
    cells = _member(raw, raw.index("{"), "cells")[0]
    return [_member(raw, start, "source") for start, _ in _children(raw, cells)]


def _member(raw: str, start: int, name: str) -> tuple[int, int]:
    children = list(_children(raw, start))
    names = [json.loads(raw[begin:end]) for begin, end in children[::2]]
    return dict(zip(names, children[1::2], strict=True))[name]


def _children(raw: str, start: int) -> Iterator[tuple[int, int]]:
    """The items of the list at `start`, or an object's keys and values in turn."""
    end = start + 1
    while (gap := _PUNCTUATION.match(raw, end)) and raw[gap.end()] not in "]}":
        end = _DECODER.raw_decode(raw, gap.end())[1]
        yield gap.end(), end


def escapes_letters(raw: str) -> bool:
    """Whether the program that wrote this JSON keeps to ASCII."""
    return raw.isascii() and bool(_ESCAPED_LETTER.search(raw))


def value_at(raw: str, start: int, end: int) -> str:
    """A source's JSON. An empty list gets one empty line, indented as its neighbours are."""
    if '"' in raw[start:end]:
        return raw[start:end]
    margins = _MARGIN.findall(raw, 0, start) or [""]
    step = margins[0].lstrip("\r\n")
    return f'[{margins[-1]}{step}""{margins[-1]}]'


def spliced(value: str, stored: str, changes: Sequence[Change], *, ascii_only: bool) -> str:
    """`value` is the JSON of the source `stored`, as a string or as a list of lines."""
    first, last = value.index('"') + 1, value.rindex('"')
    body, joint = value[first:last], _joint_of(value)
    # A list has no empty string after its last line, but text that is added there needs one.
    body += joint * stored.endswith("\n")
    starts = _starts_of_shown(body, stored)
    ending = ("\\r\\n" if "\r\n" in stored else "\\n") + joint
    pieces: list[str] = []
    done = 0
    for begin, end, text in changes:
        lines = (json.dumps(line, ensure_ascii=ascii_only)[1:-1] for line in text.split("\n"))
        pieces += body[done : starts[begin]], ending.join(lines)
        done = starts[end]
    body = ("".join(pieces) + body[done:]).removesuffix(joint)
    return value[:first] + body + value[last:] if body or not joint else "[]"


def _joint_of(value: str) -> str:
    if value.startswith('"'):
        return ""
    body = value[value.index('"') + 1 : value.rindex('"')]
    indentation = value[1 : value.index('"')]
    return next((token[1] for token in _TOKEN.finditer(body) if token[1]), f'",{indentation}"')


def _starts_of_shown(body: str, stored: str) -> list[int]:
    """Where in `body` each character that is shown starts, and then where the last one ends."""
    starts = [token.start() for token in _TOKEN.finditer(body) if not token[1]]
    kept, done = [], 0
    for folded in FOLDED.finditer(stored):
        kept += starts[done : folded.start() + 1]
        done = folded.end()
    return [*kept, *starts[done:], len(body)]
