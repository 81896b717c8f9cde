r"""Reads grep's dialect: ripgrep's, with `\Q..\E`, look-around, back-references and plain braces.

No engine sees the pattern as it was typed, so none can add a meaning of its own.
"""

import re

from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.grep import fragments
from scopefs.vfs.grep.brackets import read_class
from scopefs.vfs.grep.fragments import NOTHING, Fragment
from scopefs.vfs.grep.reader import MAX_DEPTH, Reader, invalid, too_complex

MAX_PATTERN_LENGTH = 10_000
MAX_EXPANSION = 10_000

_ANCHORS = {"^": "^", r"\A": "^", "$": "$", r"\z": "$", r"\Z": "$"}
_BOUNDARIES = {
    r"\b{start}": r"\m",
    r"\b{end}": r"\M",
    r"\b{start-half}": r"(?<!\w)",
    r"\b{end-half}": r"(?!\w)",
    r"\<": r"\m",
    r"\>": r"\M",
    r"\b": r"\b",
    r"\B": r"\B",
}
"""Each as the `regex` module spells it."""
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}

_ASSERTION = re.compile("|".join(map(re.escape, [*_ANCHORS, *_BOUNDARIES])))
_WORDS = re.compile(r"[^\\.^$*+?()\[{|\s#]+(?![*+?{\s#])")
_REPETITION = re.compile(r"(?a)(?:([*+?])|\{ *(\d{1,9}) *(?:(,) *(\d{1,9})? *)?\})(\??)")
_FLAGS = re.compile(r"\(\?(?=[^:)])([imsuxRU]*)(?:-([imsuxRU]+))?([:)])")
_OPENING = re.compile(r"\((?:(\?<?[=!])|\?P?<\w+>|\?:|(?!\?))")
_BACK_REFERENCE = re.compile(r"\\([1-9])|\\k<(\w+)>|\(\?P=(\w+)\)")
_BRANCH_END = re.compile(r"[|)]|\Z")


def parse(pattern: str, *, case_insensitive: bool, literal: bool) -> tuple[Fragment, bool]:
    """The whole pattern, and whether it takes a backtracking engine."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise InvalidArguments(
            f"The pattern is over {MAX_PATTERN_LENGTH:,} characters. Use a shorter one."
        )
    parser = _Parser(pattern, frozenset("iu" if case_insensitive else "u"))
    whole = parser.text(pattern) if literal else parser.whole()
    if whole.size > MAX_EXPANSION:
        raise too_complex()
    return whole, parser.backtracks


class _Parser(Reader):
    backtracks = False

    def whole(self) -> Fragment:
        whole = self._choice(0)
        if not self.ended:
            raise invalid("a ) has no ( before it")
        return whole

    def text(self, text: str) -> Fragment:
        if "\n" in text:
            raise InvalidArguments(
                "The pattern holds a line break, but grep matches one line at a time. "
                "Look for one of the lines, and set context to see the others."
            )
        return fragments.verbatim(text, any_case="i" in self.flags)

    def _choice(self, depth: int) -> Fragment:
        if depth > MAX_DEPTH:
            raise too_complex()
        options = [self._sequence(depth)]
        while self.skip("|"):
            options.append(self._sequence(depth))
        return fragments.choice(options)

    def _sequence(self, depth: int) -> Fragment:
        parts: list[Fragment] = []
        text = ""  # Characters in a row stay together, because the index looks for runs of them.
        self.skip_blanks()
        while not _BRANCH_END.match(self.pattern, self.at):
            if text and self.pattern[self.at] == "(":  # It may change the flags.
                parts.append(self.text(text))
                text = ""
            atom = self._atom(depth)
            self.skip_blanks()
            if atom and _REPETITION.match(self.pattern, self.at):
                if isinstance(atom, str):
                    text, atom = text + atom[:-1], self.text(atom[-1])
                atom = self._repetitions(atom)
            if isinstance(atom, str):
                text += atom
            else:
                parts += [self.text(text), atom] if text else [atom]
                text = ""
        return fragments.sequence([*parts, self.text(text)] if text else parts)

    def _repetitions(self, atom: Fragment) -> Fragment:
        for _ in range(MAX_DEPTH):
            found = self.take(_REPETITION)
            if found is None:
                return atom
            atom = fragments.repeated(atom, *_counts(found), lazy=bool(found[5]))
            self.skip_blanks()
        raise too_complex()

    def _atom(self, depth: int) -> Fragment | str:
        """The next thing that could be repeated, or plain text, whose last character could."""
        any_case = "i" in self.flags
        if words := self.take(_WORDS):
            return words[0]
        if assertion := self.take(_ASSERTION):
            return self._assertion(assertion[0])
        if reference := self.take(_BACK_REFERENCE):
            self.backtracks = True
            group = next(filter(None, reference.groups()))
            return fragments.back_reference(group, any_case=any_case)
        if self.skip("."):
            return fragments.one_of(".", any_case=False)
        if "u" in self.flags and self.skip(r"\w"):
            return fragments.word_character()
        if characters := read_class(self) if self.skip("[") else self.named_class():
            return fragments.one_of(characters, any_case=any_case)
        if (quoted := self.quoted()) is not None:
            return quoted
        if self.pattern[self.at] in _SIGNS:
            raise invalid(f"a {self.pattern[self.at]} has nothing before it to repeat")
        return self._group(depth) if self.pattern[self.at] == "(" else self.character()

    def _assertion(self, source: str) -> Fragment:
        if anchor := _ANCHORS.get(source):
            return Fragment(anchor, anchor, anchor)
        if "u" in self.flags:
            return Fragment(source, NOTHING, _BOUNDARIES[source])
        return Fragment(f"(?-u:{source})", NOTHING, f"(?a:{_BOUNDARIES[source]})")

    def _group(self, depth: int) -> Fragment | str:
        outer_flags = self.flags
        if flags := self.take(_FLAGS):
            self.flags = outer_flags.union(flags[1]).difference(flags[2] or "")
            if flags[3] == ")":
                return ""
            opening, looks_around = "(?:", False
        elif found := self.take(_OPENING):
            opening, looks_around = found[0], bool(found[1])
        else:
            raise invalid(f"{self.pattern[self.at : self.at + 3]} starts no known kind of group")
        inner = self._choice(depth + 1)
        if not self.skip(")"):
            raise invalid("a ( is never closed")
        self.flags = outer_flags
        self.backtracks |= looks_around
        return (fragments.look_around if looks_around else fragments.grouped)(inner, opening)


def _counts(repetition: re.Match[str]) -> tuple[int, int | None]:
    sign, least, comma, most, _ = repetition.groups()
    if sign:
        return _SIGNS[sign]
    if most and int(most) < int(least):
        raise invalid(f"{repetition[0]} runs backwards")
    return int(least), int(most or least) if most or not comma else None
