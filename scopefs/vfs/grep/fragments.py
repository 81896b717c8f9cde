"""Parts of a pattern, each spelt for every engine, and the ways in which they combine."""

import re
from collections.abc import Sequence
from typing import NamedTuple

Needs = tuple["str | tuple[Needs, ...]", ...]
"""What a matching line must hold: each of these texts, and one option of each of these choices."""

NOTHING = "(?:)"
CHARACTERS_PER_CLASS = 8

_OUTSIDE_WORDS = (
    r"\x00-/:-@\[-\^`{-\x7f"
    r"\u2010-\u203e\u2190-\u24b5\u2500-\u2bff\u3000-\u3004\u3008-\u3020\uff01-\uff0f\uff1a-\uff20"
)
"""All of ASCII that is in no word, and the commonest dashes, quotes, symbols and CJK stops."""
_PUNCTUATION = re.compile(r"[^\w\x80-\U0010ffff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


class Fragment(NamedTuple):
    linear: str
    """For Rust's engine. It lets through whatever look-around or a back-reference might."""
    loose: str
    """For Rust's engine too. It matches at least as much, and avoids that engine's slow paths."""
    backtracking: str
    """For the `regex` module."""
    needs: Needs = ()
    size: int = 1
    """How many classes it has once its repetitions are written out. Text counts for less."""

    @property
    def is_unbounded(self) -> bool:
        """Whether it has a repetition with no upper limit. Braces in text are escaped."""
        return ",}" in self.backtracking


def escaped(text: str) -> str:
    """`text` as itself, in a spelling that both engines read alike, inside brackets or not."""
    return _PUNCTUATION.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def verbatim(text: str, *, any_case: bool) -> Fragment:
    source = f"(?i:{escaped(text)})" if any_case else escaped(text)
    # The index folds only the case of ASCII letters.
    needs = _NOT_ASCII.split(text) if any_case else [text]
    return Fragment(source, source, source, tuple(needs), 1 + len(text) // CHARACTERS_PER_CLASS)


def one_of(characters: str, *, any_case: bool) -> Fragment:
    source = f"(?i:{characters})" if any_case else characters
    return Fragment(source, source, source)


def word_character() -> Fragment:
    """Unicode's list of letters takes far longer to compile than most searches take to run."""
    return Fragment(r"\w", f"[^{_OUTSIDE_WORDS}]", r"\w")


def sequence(parts: Sequence[Fragment]) -> Fragment:
    if len(parts) == 1:
        return parts[0]
    return _joined("", parts, tuple(need for part in parts for need in part.needs))


def choice(options: Sequence[Fragment]) -> Fragment:
    if len(options) == 1:
        return options[0]
    return _joined("|", options, (tuple(option.needs for option in options),))


def _joined(separator: str, parts: Sequence[Fragment], needs: Needs) -> Fragment:
    return Fragment(
        separator.join(part.linear for part in parts),
        separator.join(part.loose for part in parts),
        separator.join(part.backtracking for part in parts),
        needs,
        sum(part.size for part in parts),
    )


def grouped(inner: Fragment, opening: str = "(?:") -> Fragment:
    """Only back-references need a group to capture."""
    linear, loose, backtracking, needs, size = inner
    return Fragment(f"(?:{linear})", f"(?:{loose})", f"{opening}{backtracking})", needs, size)


def look_around(inner: Fragment, opening: str) -> Fragment:
    needs = () if opening.endswith("!") else inner.needs
    return Fragment(NOTHING, NOTHING, f"{opening}{inner.backtracking})", needs, inner.size)


def back_reference(group: str, *, any_case: bool) -> Fragment:
    return Fragment(".*", ".*", f"(?{'i' if any_case else ''}:\\g<{group}>)")


def repeated(inner: Fragment, least: int, most: int | None, *, lazy: bool) -> Fragment:
    linear, loose, backtracking, needs, size = grouped(inner)
    count = f"{{{least},{'' if most is None else most}}}"
    return Fragment(
        linear + count,
        loose + count,
        backtracking + count + ("?" if lazy else ""),
        needs if least else (),
        max(size, 1) * max(least, most or 1),
    )
