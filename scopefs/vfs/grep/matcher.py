"""A compiled pattern.

The linear engine decides all that it can. The `regex` module, which can take exponential time, has
the last word only on look-around and back-references.
"""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from scopefs.vfs.call import check_call, time_left
from scopefs.vfs.errors import InvalidArguments, Timeout
from scopefs.vfs.grep.fragments import Needs
from scopefs.vfs.grep.linear import ORDINARY_SIZE, Test, compiled
from scopefs.vfs.grep.reader import invalid
from scopefs.vfs.grep.syntax import parse

if TYPE_CHECKING:
    import regex

BACKTRACKING_SECONDS = 10.0
BACKTRACKING_SHARE = 0.9
"""Of the time left, so that what was found can still be handed over."""
HIGHLIGHT_SECONDS = 0.01
SHORTEST_NEEDLE = 3
"""Shorter text is in too many lines to be worth looking for."""
MOST_CLUES = 5

Span = tuple[int, int]


class Matcher:
    def __init__(
        self, pattern: str, *, case_insensitive: bool = False, literal: bool = False
    ) -> None:
        self._whole, self._backtracks = parse(
            pattern, case_insensitive=case_insensitive, literal=literal
        )
        self.needs = self._whole.needs
        self._ignores_case = "(?i:" in self._whole.backtracking
        clues = _clues(self.needs)
        self.clues = [clue.lower() for clue in clues] if self._ignores_case else clues
        """Every matching line holds one. Looking for them costs less than asking the engine."""
        self.needle = clues[0] if len(clues) == 1 and not self._ignores_case else ""
        """The clue, if there is one only and it has one spelling."""
        self.may_match = self._linear(self._whole.loose)
        """False only if none of a text's lines matches."""
        self.is_exact = self._whole.loose == self._whole.linear and not self._backtracks
        """A line that `may_match` needs no confirming."""
        # A pattern is refused whether or not a line gets far enough to need these.
        if self._backtracks:
            _ = self._expression
        if self._whole.size > ORDINARY_SIZE:
            _ = self._unicode

    def confirms(self, line: str) -> bool:
        """Whether a line that `may_match` does."""
        linear = self._ascii if line.isascii() else self._unicode
        return linear(line) and (not self._backtracks or self.find(line) is not None)

    def needle_for(self, text: str) -> tuple[str, str]:
        """The only clue that a text holds, or else "", and a copy of the text to find it in."""
        if self._ignores_case:
            if not text.isascii():  # Lowering other letters can shift them, or miss a match.
                return "", text
            text = text.lower()
        held = self.clues if len(self.clues) == 1 else list(filter(text.__contains__, self.clues))
        return held[0] if len(held) == 1 else "", text

    def find(self, text: str, *, starts_line: bool = True, ends_line: bool = True) -> Span | None:
        """Where the first match is. Of a part of a line, the outer characters are only context."""
        if self._backtracks:
            span = self._search(text, 0 if starts_line else 1)
            return span if span and (ends_line or span[1] < len(text)) else None
        lead = "\n" if starts_line else ""
        span = self._bisect(lead + text + ("\n" if ends_line else ""))
        return span and (span[0] - len(lead), span[1] - len(lead))

    def may_stretch(self, part: str) -> bool:
        """Whether this part of a line may have a share in a match of any length."""
        return self._whole.is_unbounded and self.needle in part

    def spans(self, line: str) -> list[Span]:
        """Where the matches in a line are, to highlight them. Any that are slow to find are left
        out."""
        spans: list[Span] = []
        with suppress(TimeoutError, InvalidArguments):
            for found in self._expression.finditer(line, timeout=HIGHLIGHT_SECONDS):
                spans.append(found.span())
        return [(start, end) for start, end in spans if start < end]

    def _bisect(self, framed: str) -> Span | None:
        """The shortest of the matches that end first, found by asking about ever smaller parts."""

        def holds_match(start: int, end: int) -> bool:
            check_call()
            return self._inside(framed[start - 1 : end + 1])

        if not self._inside(framed):
            return None
        end = _least(lambda end: holds_match(1, end), len(framed) - 1)
        return end - _least(lambda length: holds_match(end - length, end), end - 1), end

    def _linear(self, source: str) -> Test:
        return compiled(source, self._whole.size)

    @cached_property
    def _ascii(self) -> Test:
        """Quick to compile, and exact for text that is all ASCII."""
        return self._linear(self._whole.linear.replace(r"\w", "[[:word:]]"))

    @cached_property
    def _unicode(self) -> Test:
        return self._linear(self._whole.linear)

    @cached_property
    def _inside(self) -> Test:
        """Wants a character on either side, so that anchors and boundaries see what is there."""
        return self._linear(f"(?s:.)(?:{self._whole.linear})(?s:.)")

    @cached_property
    def _expression(self) -> "regex.Pattern[str]":
        import regex  # Slow to import, and few patterns need it.

        try:
            return regex.compile(f"(?V1-f){self._whole.backtracking}", cache_pattern=False)
        except regex.error as error:
            raise invalid(str(error).partition(" at position")[0]) from None

    def _search(self, text: str, start: int) -> Span | None:
        check_call()
        seconds = time_left(BACKTRACKING_SECONDS) * BACKTRACKING_SHARE
        try:
            found = self._expression.search(text, start, timeout=seconds)
        except (TimeoutError, MemoryError):
            raise Timeout(
                "The pattern ran out of time. Look-around and back-references can be very slow, "
                "so simplify it or do without them."
            ) from None
        return found.span() if found else None


def _clues(needs: Needs) -> list[str]:
    """The fewest and longest texts of which a line must hold one to meet the needs, if any."""
    best: list[str] = []
    for need in needs:
        options = [[need]] if isinstance(need, str) else list(map(_clues, need))
        clues = [clue for option in options for clue in option]
        if all(options) and len(clues) <= MOST_CLUES and _shortest(clues) >= SHORTEST_NEEDLE:
            best = min(best or clues, clues, key=lambda texts: (len(texts), -_shortest(texts)))
    return best


def _shortest(texts: list[str]) -> int:
    return min(map(len, texts))


def _least(suffices: Callable[[int], bool], enough: int) -> int:
    """The least number that suffices. Doubling first keeps the cost in step with the answer."""
    bound = 1
    while bound < enough and not suffices(bound):
        bound *= 2
    return bisect_left(range(min(bound, enough)), True, lo=bound // 2, key=suffices)
