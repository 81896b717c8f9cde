"""Says which of many texts may hold some words, without looking at the texts.

Each run of three bytes hashes to a row of bits, with one bit for each text. A text can hold a word
only if its bit is set in the rows of all the word's runs. So the answer may name too many texts,
but never too few.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from scopefs.vfs.call import check_call
from scopefs.vfs.grep.fragments import Needs

HASH_BITS = 12
ROWS = 1 << HASH_BITS
TEXTS_AT_ONCE = 64
"""Few enough for the work on them to stay in the processor's cache."""
LONGEST_WORD = 64

_MULTIPLIER = 0x9E3779B1 << 8 & 0xFFFFFFFF
"""Spreads three bytes over the top bits of a word, and pushes a fourth out of it."""
_LOWER_CASE = 0x20202020
_FOLDS_TO_ASCII = {"\u212a": "k", "\u017f": "s", "\u0130": "i", "\u0131": "i"}

Bits = NDArray[np.uint8]


class Trigrams:
    def __init__(self, texts: Sequence[str]) -> None:
        self._rows: Bits = np.empty((ROWS, -(-len(texts) // 8)), np.uint8)
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            check_call()
            columns = _columns(texts[start : start + TEXTS_AT_ONCE])
            self._rows[:, start // 8 : start // 8 + len(columns)] = columns.T

    def candidates(self, needs: Needs, start: int, end: int) -> Sequence[int]:
        """The numbers of the texts, from `start` up to `end`, that may meet the needs."""
        bits = self._meeting(needs)
        if bits is None:
            return range(start, end)
        flags = np.unpackbits(bits, bitorder="little").view(np.bool_)
        numbers: list[int] = (flags[start:end].nonzero()[0] + start).tolist()
        return numbers

    def _meeting(self, needs: Needs) -> Bits | None:
        """None if the needs rule nothing out."""
        each = [self._holding(n) if isinstance(n, str) else self._meeting_one(n) for n in needs]
        known = [bits for bits in each if bits is not None]
        return reduce(np.bitwise_and, known) if known else None

    def _meeting_one(self, options: tuple[Needs, ...]) -> Bits | None:
        known = [bits for bits in map(self._meeting, options) if bits is not None]
        return reduce(np.bitwise_or, known) if len(known) == len(options) else None

    def _holding(self, word: str) -> Bits | None:
        data = _encoded(word[:LONGEST_WORD])
        return np.bitwise_and.reduce(self._rows[_hashes(data)[:-2]]) if len(data) > 2 else None


def _columns(texts: Sequence[str]) -> Bits:
    """For every eight texts, one byte of each row."""
    encoded = list(map(_encoded, texts))
    present = np.zeros((-(-len(texts) // 8), 8, ROWS), np.uint8)
    offsets = np.repeat(np.arange(len(texts)) * ROWS, list(map(len, encoded)))
    offsets += _hashes(b"".join(encoded))
    present.reshape(-1)[offsets] = 1
    present *= 1 << np.arange(8, dtype=np.uint8)[:, None]
    columns: Bits = np.bitwise_or.reduce(present, axis=1)
    return columns


def _encoded(text: str) -> bytes:
    if not text.isascii():
        for letter, plain in _FOLDS_TO_ASCII.items():
            text = text.replace(letter, plain)
    return text.encode()


def _hashes(data: bytes) -> NDArray[np.uint32]:
    """The row of the run that starts at each byte, whatever the case of its ASCII letters."""
    words: NDArray[np.uint32] = np.ndarray(len(data), "<u4", data + bytes(3), strides=(1,)).copy()
    words |= _LOWER_CASE
    words *= _MULTIPLIER
    words >>= 32 - HASH_BITS
    return words
