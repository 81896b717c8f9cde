"""Tells a model why its `old_string` is not in the file, and shows what is there instead."""

import re
import unicodedata
from collections.abc import Callable
from itertools import islice

SHOWN_LINES = 12
SHOWN_CHARACTERS = 300
COMPARED_LINES = 100_000
PROBE_PIECES = 24
PIECE_LENGTH = 3

_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|[:|→] ?)", re.MULTILINE)
_BLANKS = re.compile(r"[^\S\n]+")
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff]")
_PLAIN_MARKS = str.maketrans("‘’‚′“”„″‐‑–—−", "''''\"\"\"\"-----")

# Each keeps the line breaks, so that a place in the loosened text gives a line of the real one.
_LOOSENINGS: list[tuple[str, Callable[[str], str]]] = [
    ("white space (tabs, no-break spaces or indentation)", lambda text: _BLANKS.sub("", text)),
    ("invisible characters, such as zero-width spaces", lambda text: _INVISIBLE.sub("", text)),
    ("curly quotes or dashes", lambda text: text.translate(_PLAIN_MARKS)),
    ("how accented letters are composed", lambda text: unicodedata.normalize("NFC", text)),
    ("letter case", str.casefold),
]


def explain_miss(text: str, old: str) -> str:
    lines = text.split("\n")
    causes = []
    if _LINE_NUMBER.match(old) and (bare := _LINE_NUMBER.sub("", old)).strip():
        causes.append("It starts with pasted line numbers, which are not part of the file.")
        old = bare
    if "\r" in old and "\r" not in text:
        causes.append("It holds a lone CR. End lines with LF, which matches any ending.")
        old = old.replace("\r", "\n")
    first, difference = _loose_match(text, old)
    if difference:
        causes.append(f"It differs from the file in {difference}.")
    if first is None:
        first = _most_alike(lines, old)
    opening = " ".join(["old_string is not in the file.", *causes])
    if first is None:
        return f"{opening} Nothing there resembles it. Read the file, and copy the text exactly."
    nearest = lines[first : first + min(old.strip("\n").count("\n") + 1, SHOWN_LINES)]
    shown = "\n".join(f"{n}\t{_excerpt(line, old)}" for n, line in enumerate(nearest, first + 1))
    return f"{opening} The nearest text is at line {first + 1}. Copy it exactly:\n{shown}"


def _loose_match(text: str, old: str) -> tuple[int | None, str | None]:
    """The index of the line where `old` matches once a kind of difference is ignored, and that."""
    if old in text:
        return text.count("\n", 0, text.find(old)), None
    for difference, loosen in _LOOSENINGS:
        text, old = loosen(text), loosen(old).strip("\n")
        if old and (start := text.find(old)) != -1:
            return text.count("\n", 0, start), difference
    return None, None


def _most_alike(lines: list[str], old: str) -> int | None:
    """Where `old` would start, judging by the line that is most like its longest."""
    wanted = old.strip("\n").split("\n")
    longest = max(wanted, key=lambda line: len(line.strip()))
    pieces = _pieces(longest)

    def likeness(line: str) -> tuple[int, int]:
        return sum(piece in line for piece in pieces), -abs(len(line) - len(longest))

    best = max(islice(dict.fromkeys(lines), COMPARED_LINES), key=likeness)
    return max(0, lines.index(best) - wanted.index(longest)) if likeness(best)[0] else None


def _pieces(line: str) -> list[str]:
    line = line.strip()
    starts = range(0, len(line) - PIECE_LENGTH + 1, len(line) // PROBE_PIECES + 1)
    return [line[start : start + PIECE_LENGTH] for start in starts] or list(line)


def _excerpt(line: str, old: str) -> str:
    if len(line) <= SHOWN_CHARACTERS:
        return line
    words = sorted(re.findall(r"\w+", old[:SHOWN_CHARACTERS]), key=len, reverse=True)
    anchor = next((line.find(word) for word in words if word in line), 0)
    start = max(0, anchor - SHOWN_CHARACTERS // 2)
    return f"…{line[start : start + SHOWN_CHARACTERS]}…"
