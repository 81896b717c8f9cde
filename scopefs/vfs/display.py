"""Files, diffs and hits as HTML, for notebooks.

Text keeps the page's own colour and every background is translucent, so that one style serves light
and dark themes. All of it sits in `pre`, where notebooks do not typeset `$` as mathematics.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from itertools import islice

from scopefs.vfs.paths import ancestors, name_of

MAX_ROWS = 300
MAX_ROW_CHARACTERS = 2000

FAINT = "opacity:.65"
STRONG = "font-weight:600"
RED = "background:rgba(248,81,73,.25)"
GREEN = "background:rgba(46,160,67,.25)"
YELLOW = "background:rgba(255,200,0,.4)"

_BLOCK = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.45;margin:0;color:inherit"
_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")

Spans = Iterable[tuple[int, int]]


def styled(text: str, style: str = "") -> str:
    """The one way that text gets into the HTML."""
    shown = escape(text[:MAX_ROW_CHARACTERS]) + "…" * (len(text) > MAX_ROW_CHARACTERS)
    return f'<span style="{style}">{shown}</span>' if style else shown


def block(rows: Iterable[str]) -> str:
    shown = list(islice(rows, MAX_ROWS + 1))
    if len(shown) > MAX_ROWS:
        shown[-1] = styled(f"… only the first {MAX_ROWS} lines are shown", FAINT)
    body = "\n".join(shown)
    return f'<pre style="{_BLOCK}">{body}</pre>'


def size_text(size: int) -> str:
    power = min((size.bit_length() - 1) // 10, len(_UNITS) - 1) if size else 0
    return f"{size / 1024**power:.{min(power, 1)}f} {_UNITS[power]}"


def tree_html(title: str, files: Mapping[str, int]) -> str:
    """`files` has sizes by path. A long tree loses its deepest levels, but keeps their totals."""
    sizes = Counter(files)
    for path, size in files.items():
        for folder in ancestors(path):
            sizes[f"{folder}/"] += size
    depths = {entry: entry.count("/", 0, -1) for entry in sizes}
    in_order = sorted(depths.values())
    cut_depth = max(in_order[MAX_ROWS - 1], 1) if len(in_order) >= MAX_ROWS else None
    total = f"  {len(files):,} file{'s' * (len(files) != 1)}, {size_text(sum(files.values()))}"
    rows = (
        "  " * (depths[entry] + 1) + _entry(entry) + styled(f"  {size_text(sizes[entry])}", FAINT)
        for entry in sorted(sizes)
        if cut_depth is None or depths[entry] < cut_depth
    )
    return block([styled(title, STRONG) + styled(total, FAINT), *islice(rows, MAX_ROWS)])


def _entry(entry: str) -> str:
    return styled(f"{name_of(entry[:-1])}/", STRONG) if entry[-1] == "/" else styled(name_of(entry))


def diff_html(diff: str) -> str:
    styles = {"+": GREEN, "-": RED, "@": FAINT, "\\": FAINT}
    return block(
        styled(line, STRONG if number < 2 else styles.get(line[:1], ""))
        for number, line in enumerate(diff.removesuffix("\n").split("\n"))
    )


def hit_row(place: str, text: str, spans: Spans) -> str:
    pieces, done = [styled(place, FAINT)], 0
    for start, end in spans:
        if end > MAX_ROW_CHARACTERS:
            break
        pieces += styled(text[done:start]), styled(text[start:end], YELLOW)
        done = end
    return "".join([*pieces, styled(text[done:])])


def spans_of_words(text: str, words: Iterable[str]) -> Iterator[tuple[int, int]]:
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return (found.span() for found in re.finditer(pattern or "(?!)", text))
