"""Reads a query as the clues to look for. Quotes mark a phrase, and all else is just words."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import regex

from scopefs.vfs.search.segments import Field, in_field
from scopefs.vfs.search.terms import STOP_WORDS, folded, parts_of, terms_of
from scopefs.vfs.search.words import is_unspaced, words_of

MAX_WORDS = 256

PART_WEIGHT = 0.5
NEIGHBOURS_WEIGHT = 0.3
COMPOUND_WEIGHT = 0.3
IDEOGRAPH_WEIGHT = 0.2
FIELD_WEIGHTS = {Field.TITLE: 0.35, Field.PATH: 0.25}
LONGEST_UNSPACED_WORD = 4

# A quote straight after a digit means inches.
_PHRASE = re.compile(r'(?<![0-9])["“„「]([^"“”「」]*)["”“」]')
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
    phrases = [tuple(words_of(quoted)[0][:MAX_WORDS]) for quoted in _PHRASE.findall(text)]
    return [Clue(words, 1.0, required=True) for words in phrases if words]


def _loose_clues(text: str) -> list[Clue]:
    runs = _runs(text)
    words = {word for run in runs for word in run}
    # In capitals, IT and US are names.
    stop_words = {word for word in words if word.lower() in STOP_WORDS and not word[1:].isupper()}
    if stop_words == words:
        stop_words = set()
    clues = []
    for run in runs:
        clues += _character_clues(run) if is_unspaced(run[0]) else _word_clues(run, stop_words)
    return clues


def _runs(text: str) -> list[list[str]]:
    """The words in a row, and the characters of an unspaced script that touch each other."""
    words, offsets = words_of(text)
    runs: list[list[str]] = []
    end, was_unspaced = 0, None
    for word, offset in zip(words[:MAX_WORDS], offsets.tolist(), strict=False):
        if not folded(word):
            continue
        unspaced = is_unspaced(word)
        if unspaced != was_unspaced or (unspaced and offset > end):
            runs.append([])
        runs[-1].append(word)
        end, was_unspaced = offset + len(word), unspaced
    return runs


def _word_clues(words: list[str], stop_words: set[str]) -> list[Clue]:
    clues = [Clue((word,), 1.0) for word in words if word not in stop_words]
    clues += [
        Clue((part,), PART_WEIGHT)
        for word in words
        for part in parts_of(word)
        if part.lower() not in STOP_WORDS
    ]
    for pair in filter(stop_words.isdisjoint, pairwise(words)):
        # As one word, "time zone" finds timezone, time_zone and timeZone.
        clues += [Clue(pair, NEIGHBOURS_WEIGHT), Clue(("".join(pair),), COMPOUND_WEIGHT)]
    return clues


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
