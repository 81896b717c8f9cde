"""What a word is indexed as: its stem without case or accents, and those of an identifier's parts.

A term is the stem's 64-bit hash, so that an index needs no vocabulary. Hashes differ between
processes, which is harmless because an index never leaves its own.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable

import regex

if sys.version_info < (3, 15):
    from Stemmer import Stemmer
else:  # The same algorithm in plain Python, until PyStemmer has a build.
    from snowballstemmer import stemmer as Stemmer

MAX_IDENTIFIER_LENGTH = 80

# Stop words are indexed like any other, so that a phrase or a query of nothing else finds them.
_STOP_WORDS = """
    a about also am an and any anyone are as at be been being but by can could d did do does doing
    for from had has have having he her here him his how i if in into is it its ll m may me might
    must my of on or our please re s shall she should so some such t than that the their them then
    there these they this those to us ve was we were what when where whether which who whom whose
    why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel points, and variation selectors.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
)
_JOINTS = regex.compile(
    r"_+|(?<=[\p{Ll}\d]\p{M}*)(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})", regex.V1
)


def folded(word: str) -> str:
    """One spelling for `userName`, `USER_NAME` and `üsername`."""
    if not word.isascii():
        decomposed = unicodedata.normalize("NFKD", word).casefold()
        word = _ACCENTS.sub("", decomposed).translate(_PLAIN_LETTERS)
    return word.lower().replace("_", "")


def parts_of(word: str) -> tuple[str, ...]:
    """The words within `snake_case` or `camelCase`, and none for a plain word."""
    tail = word[1:]
    is_lower = tail == tail.lower()
    if (is_lower and "_" not in word) or len(word) > MAX_IDENTIFIER_LENGTH:
        return ()
    parts = tuple(filter(None, word.split("_") if is_lower else _JOINTS.split(word)))
    return parts if len(parts) > 1 else ()


def terms_of(words: Iterable[str]) -> list[int]:
    # A stemmer must not be shared by threads, and costs next to nothing without its cache.
    stemmer = Stemmer("english")
    stemmer.maxCacheSize = 0
    return list(map(hash, stemmer.stemWords(map(folded, words))))
