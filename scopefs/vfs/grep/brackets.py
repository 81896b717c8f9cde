"""Reads a class in brackets as ripgrep does, and spells it so that both engines agree."""

import re

from scopefs.vfs.grep.fragments import escaped
from scopefs.vfs.grep.reader import MAX_DEPTH, Reader, invalid

WIDE_RANGE = 5000

_POSIX = re.compile(
    r"\[:(\^?)(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):\]"
)
_OPERATOR = re.compile(r"(?:&&|--|~~)(?!\])")
_RANGE_DASH = re.compile(r"-(?![\]-]|\\[dswpDSWP])")


class _Unclosed(Exception):
    pass


def read_class(reader: Reader) -> str:
    """The class whose `[` has just been read."""
    start = reader.at
    # Classes nest in ripgrep. Where that leaves one open, as in `[^[]`, the inner `[` is plain.
    for levels in (MAX_DEPTH, 0):
        try:
            return _class(reader, levels)
        except _Unclosed:
            reader.at = start
    raise invalid("a [ is never closed")


def _class(reader: Reader, levels: int) -> str:
    negation = "^" if reader.skip("^") else ""
    members = escaped("]") if reader.skip("]") else ""
    members += _members(reader, levels, leading=not members)
    while operator := reader.take(_OPERATOR):
        members = f"[[{members}]{operator[0]}[{_members(reader, levels, leading=True)}]]"
    reader.skip("]")
    return f"[{negation}{members}]"


def _members(reader: Reader, levels: int, *, leading: bool) -> str:
    """All up to the next operator or the closing bracket. A leading operator is plain."""
    members = ""
    while True:
        reader.skip_blanks()
        if reader.ended:
            raise _Unclosed
        at_operator = _OPERATOR.match(reader.pattern, reader.at) and (members or not leading)
        if at_operator or reader.pattern[reader.at] == "]":
            return members
        members += _member(reader, levels)


def _member(reader: Reader, levels: int) -> str:
    if posix := reader.take(_POSIX):
        return rf"[{posix[1]}[[:{posix[2]}:]]&&[\x00-\x7f]]"
    if levels and reader.skip("["):
        return _class(reader, levels - 1)
    if named := reader.named_class():
        return named
    if (quoted := reader.quoted()) is not None:
        return escaped(quoted)
    first = reader.character()
    if not reader.take(_RANGE_DASH):
        return escaped(first)
    last = reader.character()
    if last < first:
        raise invalid(f"the range {first!r} to {last!r} runs backwards")
    if ord(last) - ord(first) > WIDE_RANGE:
        reader.note_wide_class()
    return f"{escaped(first)}-{escaped(last)}"
