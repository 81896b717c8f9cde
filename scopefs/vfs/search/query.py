"""Reads a query as the clues to look for. Quotes mark a phrase, and all else is just words."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import regex

from scopefs.vfs.search.segments import Field, in_field
from scopefs.vfs.search.terms import STOP_WORDS, folded, parts_of, terms_of
from scopefs.vfs.search.words import is_unspaced, words_of

MAX_WORDS = 200

PART_WEIGHT = 0.5
NEIGHBOURS_WEIGHT = 0.3
IDEOGRAPH_WEIGHT = 0.2
FIELD_WEIGHTS = {Field.TITLE: 0.3, Field.PATH: 0.3}
LONGEST_UNSPACED_WORD = 4

_PHRASE = re.compile(r'["“„「]([^"“”「」]*)["”“」]')
_IDEOGRAPH = regex.compile(r"\p{Han}")


class Clue(NamedTuple):
    words: tuple[str, ...]
    """One word, or several that must follow each other."""
    weight: float
    field: Field = Field.TEXT
    required: bool = False


class Query:
    def __init__(self, text: str) -> None:
        self.text = text
        in_text = _phrases(text) + _loose_clues(text)
        in_fields = [
            Clue(clue.words, clue.weight * weight, field)
            for field, weight in FIELD_WEIGHTS.items()
            for clue in in_text
            if len(clue.words) == 1 or is_unspaced(clue.words[0])
        ]
        words = list({word for clue in in_text for word in clue.words})
        term_of = dict(zip(words, terms_of(words), strict=True))
        clues: dict[tuple[int, ...], Clue] = {}
        for clue in in_text + in_fields:
            terms = tuple([in_field(term_of[word], clue.field) for word in clue.words])
            if terms not in clues or clues[terms].weight < clue.weight:
                clues[terms] = clue
        self.clues = list(clues.values())
        self.sequences = list(clues)
        """The terms of each clue."""
        self.terms = np.array(sorted({term for terms in clues for term in terms}), np.int64)
        self.required = [number for number, clue in enumerate(self.clues) if clue.required]


def _phrases(text: str) -> list[Clue]:
    phrases = [tuple(words_of(quoted)[0]) for quoted in _PHRASE.findall(text)]
    return [Clue(words, 1.0, required=True) for words in phrases if words]


def _loose_clues(text: str) -> list[Clue]:
    words = [word for word in words_of(text)[0] if folded(word)][:MAX_WORDS]
    # In capitals, IT and US are names.
    stop_words = {word for word in words if folded(word) in STOP_WORDS and not word[1:].isupper()}
    if stop_words.issuperset(words):
        stop_words = set()
    clues = []
    for unspaced, group in groupby(words, is_unspaced):
        run = list(group)
        clues += _character_clues(run) if unspaced else _word_clues(run, stop_words)
    return clues


def _word_clues(words: list[str], stop_words: set[str]) -> list[Clue]:
    whole = [Clue((word,), 1.0) for word in words if word not in stop_words]
    parts = [
        Clue((part,), PART_WEIGHT)
        for word in words
        for part in parts_of(word)
        if folded(part) not in STOP_WORDS
    ]
    pairs = [
        Clue(pair, NEIGHBOURS_WEIGHT) for pair in pairwise(words) if stop_words.isdisjoint(pair)
    ]
    return whole + parts + pairs


def _character_clues(run: list[str]) -> list[Clue]:
    """Pairs of characters stand in for words. A lone ideograph may be a word as well, if it stands
    among kana or the run is too long to be one word."""
    if len(run) == 1:
        return [Clue((run[0],), 1.0)]
    clues = [Clue(pair, 1.0) for pair in pairwise(run)]
    for ideographic, group in groupby(run, lambda word: bool(_IDEOGRAPH.match(word))):
        characters = list(group)
        if ideographic and not 1 < len(characters) <= LONGEST_UNSPACED_WORD:
            clues += [Clue((character,), IDEOGRAPH_WEIGHT) for character in characters]
    return clues
