"""Cuts text into words, and says where each one starts.

Characters are classed by one table look-up over the whole text, which is several times as fast as
a regular expression that reports positions. In scripts that put no spaces between words, every
character counts as a word, and queries look for runs of them.
"""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

PIECE_CHARACTERS = 1 << 20
LAST_CHARACTER = 0x3FFFF
"""No letter lies beyond this."""

_GAP, _LETTER, _LONE, _MARK = range(4)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
# Korean vowels and finals, and half-width voicing signs, complete a character as accents do.
_MARKS = r"\p{M}\u1160-\u11ff\uff9e\uff9f"
_CLASSES = {
    _LETTER: r"[\p{L}\p{N}_]",
    _LONE: rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]",
    _MARK: rf"[{_MARKS}]",
}
_LONE_CHARACTER = rf"{_CLASSES[_LONE]}{_CLASSES[_MARK]}*"
_WORD = regex.compile(
    rf"(?V1){_LONE_CHARACTER}|[[{_CLASSES[_LETTER]}--{_CLASSES[_LONE]}]{_MARKS}]*"
)
_ASCII_WORD = re.compile(r"\w++(?![^\x00-\x7f])", re.ASCII)
"""The same as `_WORD` where it matches, and much quicker."""
_LAST_GAP = regex.compile(r"(?r)[^\w]")


def words_of(text: str) -> tuple[list[str], NDArray[np.intp]]:
    """The words, and the offset of each."""
    codes = np.frombuffer(f" {text}".encode("utf-32-le", "replace"), np.uint32)
    kinds = _kinds().take(codes, mode="clip")
    before, kinds, codes = kinds[:-1], kinds[1:], codes[1:]
    inside = kinds != _GAP
    starts = inside & (before == _GAP)
    spaced = np.where(inside, codes, np.uint32(ord(" ")))
    if not text.isascii():
        glued = ((kinds == _LONE) | ((kinds == _LETTER) & (before == _LONE))) & ~starts
        spaced = np.insert(spaced, np.flatnonzero(glued), ord(" "))
        starts |= glued
    return spaced.tobytes().decode("utf-32-le").split(), np.flatnonzero(starts)


def pieces_of(text: str) -> Iterator[tuple[int, str]]:
    """The text in pieces with their offsets, cut between words, so that work on each is bounded."""
    start = 0
    while start < len(text):
        end = start + PIECE_CHARACTERS
        if end < len(text) and (gap := _LAST_GAP.search(text, start, end)):
            end = gap.end()
        yield start, text[start:end]
        start = end


def end_of_word(text: str, start: int) -> int:
    word = _ASCII_WORD.match(text, start) or _WORD.match(text, start)
    return word.end() if word else start


def is_unspaced(word: str) -> bool:
    """Whether this is one character of a script that is written without spaces."""
    return not word.isascii() and _kinds()[min(ord(word[0]), LAST_CHARACTER)] == _LONE


@cache
def _kinds() -> NDArray[np.uint8]:
    codes = np.arange(LAST_CHARACTER + 1, dtype=np.uint32)
    everything = codes.tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.zeros(len(codes), np.uint8)
    for kind, characters in _CLASSES.items():
        for run in regex.finditer(f"(?V1){characters}+", everything):
            kinds[run.start() : run.end()] = kind
    return kinds
