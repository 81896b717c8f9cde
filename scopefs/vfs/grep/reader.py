"""A place in a pattern, and the escapes that mean the same inside and outside brackets."""

import re
import sys

from scopefs.vfs.errors import InvalidArguments

MAX_DEPTH = 40
MAX_FOLDED_CLASSES = 64
"""Folding the case of a class that spans much of Unicode takes the engine milliseconds."""

_CONTROLS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_CODE_POINT = re.compile(r"(?a)\\(?:[xuU]\{(\w{1,8})\}|x(\w{2})|u(\w{4})|U(\w{8}))")
_CHARACTER = re.compile(r"(?s)(\\?)(.)")
_QUOTED = re.compile(r"(?s)\\Q(.*?)(?:\\E|\Z)")
_NAMED_CLASS = re.compile(r"(?a)\\([dswDSW])|\\([pP])(?:([A-Za-z])|\{(\^?)([\w =:!&.-]+)\})")
_BLANKS = re.compile(r"(?:\s|#.*)+")
_ASCII_CLASSES = {"d": "0-9", "s": r"\t-\r\x20", "w": "0-9A-Za-z_"}


def invalid(problem: str) -> InvalidArguments:
    return InvalidArguments(
        f"The pattern is not a valid regular expression: {problem}. "
        "Correct it, or set literal to true to find the text as it is."
    )


def too_complex() -> InvalidArguments:
    return InvalidArguments("The pattern repeats or nests too much. Use smaller counts, or + or *.")


class Reader:
    def __init__(self, pattern: str, flags: frozenset[str]) -> None:
        self.pattern = pattern
        self.flags = flags
        """The letters of the inline flags that are on."""
        self.at = 0
        self._folded_classes = 0

    @property
    def ended(self) -> bool:
        return self.at == len(self.pattern)

    def take(self, expected: re.Pattern[str]) -> re.Match[str] | None:
        found = expected.match(self.pattern, self.at)
        if found:
            self.at = found.end()
        return found

    def skip(self, expected: str) -> bool:
        found = self.pattern.startswith(expected, self.at)
        self.at += len(expected) if found else 0
        return found

    def skip_blanks(self) -> None:
        if "x" in self.flags:
            self.take(_BLANKS)

    def note_wide_class(self) -> None:
        self._folded_classes += "i" in self.flags
        if self._folded_classes > MAX_FOLDED_CLASSES:
            raise InvalidArguments(
                f"The pattern ignores the case of over {MAX_FOLDED_CLASSES} large classes. "
                "Use fewer."
            )

    def quoted(self) -> str | None:
        found = self.take(_QUOTED)
        return found and found[1]

    def named_class(self) -> str | None:
        r"""`\w`, `\p{Greek}` and their kin."""
        found = self.take(_NAMED_CLASS)
        if found is None:
            return None
        letter, sign, initial, negation, name = found.groups()
        if letter not in ("d", "s"):
            self.note_wide_class()
        if letter is None:
            return f"\\{sign.swapcase() if negation else sign}{{{initial or name}}}"
        if "u" in self.flags:
            return found[0]
        return f"[{'^' if letter.isupper() else ''}{_ASCII_CLASSES[letter.lower()]}]"

    def character(self) -> str:
        """The character that comes next, as itself or as an escape."""
        if code := self.take(_CODE_POINT):
            return _character_at(code)
        found = self.take(_CHARACTER)
        if found is None or found[0] == "\\":
            raise invalid("it ends too early")
        backslash, character = found.groups()
        if not (backslash and character.isascii() and character.isalnum()):
            return character
        if character not in _CONTROLS:
            raise invalid(f"{found[0]} is not a known escape")
        return _CONTROLS[character]


def _character_at(code: re.Match[str]) -> str:
    digits = next(filter(None, code.groups()))
    number = int(digits, 16) if re.fullmatch("[0-9A-Fa-f]+", digits) else -1
    if not 0 <= number <= sys.maxunicode or 0xD800 <= number <= 0xDFFF:
        raise invalid(f"{code[0]} is not a character")
    return chr(number)
