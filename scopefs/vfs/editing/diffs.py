"""Shows what changed in a text, as a unified diff or as its new lines.

An edit knows which regions it touched, so showing it costs no comparison of the whole file.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, compress, count
from operator import ne
from typing import NamedTuple

from scopefs.vfs.text import count_lines

CONTEXT_LINES = 3
MAX_DIFF_CHARACTERS = 256 << 10
MAX_COMPARED_LINES = 4000
BLOCK_ITEMS = 4096


class Region(NamedTuple):
    """Characters of the old text, and those of the new text that took their place."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def growth(self) -> int:
        return (self.new_end - self.new_start) - (self.old_end - self.old_start)


class Hunk(NamedTuple):
    """Whole lines around a change. Line numbers count from 1."""

    old_line: int
    old_text: str
    new_line: int
    new_text: str


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and then how many more at the end."""
    head = shared_start(old, new)
    return head, shared_start(old[head:][::-1], new[head:][::-1])


def shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    """Whole blocks are compared first, which is far quicker than going item by item."""
    shortest = min(len(old), len(new))
    for start in range(0, shortest, BLOCK_ITEMS):
        blocks = old[start : start + BLOCK_ITEMS], new[start : start + BLOCK_ITEMS]
        if ne(*blocks):
            return next(compress(count(start), map(ne, *blocks)), shortest)
    return shortest


def composed(first: Sequence[Region], second: Sequence[Region]) -> list[Region]:
    """The regions that two changes touch, when `second` was made to the result of `first`."""
    in_between = [(region.new_start, region.new_end, region.growth, 0) for region in first]
    in_between += [(region.old_start, region.old_end, 0, region.growth) for region in second]
    regions: list[Region] = []
    reach, first_growth, second_growth = -1, 0, 0
    for start, end, by_first, by_second in sorted(in_between):
        if start > reach:
            regions.append(Region(start - first_growth, 0, start + second_growth, 0))
        reach = max(reach, end)
        first_growth += by_first
        second_growth += by_second
        ends = {"old_end": reach - first_growth, "new_end": reach + second_growth}
        regions[-1] = regions[-1]._replace(**ends)
    return regions


def hunks(old: str, new: str, regions: Sequence[Region]) -> Iterator[Hunk]:
    counted, old_line, added_lines = 0, 1, 0
    for old_start, old_end, new_start, new_end in _with_context(old, regions):
        old_line += old.count("\n", counted, old_start)
        counted = old_start
        hunk = Hunk(
            old_line, old[old_start:old_end], old_line + added_lines, new[new_start:new_end]
        )
        added_lines += hunk.new_text.count("\n") - hunk.old_text.count("\n")
        yield hunk


def _with_context(old: str, regions: Sequence[Region]) -> list[Region]:
    widened: list[Region] = []
    for region in regions:
        start, end = region.old_start, region.old_end
        end -= end > start and old[end - 1] == "\n"
        start += 1
        for _ in range(CONTEXT_LINES + 1):
            start = old.rfind("\n", 0, max(0, start - 1)) + 1
            end = old.find("\n", end) + 1 or len(old)
        new_start = region.new_start - (region.old_start - start)
        if widened and start <= widened[-1].old_end:
            start, _, new_start, _ = widened.pop()
        widened.append(Region(start, end, new_start, region.new_end + (end - region.old_end)))
    return widened


def unified_diff(
    old_path: str | None,
    new_path: str | None,
    old: str,
    new: str,
    regions: Sequence[Region] | None = None,
) -> str:
    """A path is None for a file that is absent. Without `regions`, the texts are compared."""
    lines = [
        f"--- {f'a/{old_path}' if old_path else '/dev/null'}\n",
        f"+++ {f'b/{new_path}' if new_path else '/dev/null'}\n",
    ]
    for hunk in hunks(old, new, _differences(old, new) if regions is None else regions):
        old_range = _range(hunk.old_line, hunk.old_text)
        lines.append(f"@@ -{old_range} +{_range(hunk.new_line, hunk.new_text)} @@\n")
        lines += _marked(_lines(hunk.old_text), _lines(hunk.new_text))
    diff = "".join(lines)
    if len(diff) <= MAX_DIFF_CHARACTERS:
        return diff
    return f"{diff[:MAX_DIFF_CHARACTERS]}\n[the diff is cut here]\n"


def _range(first: int, text: str) -> str:
    return f"{first if text else first - 1},{count_lines(text)}"


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + [last] * bool(last)


def _marked(old: list[str], new: list[str]) -> Iterator[str]:
    done = 0
    for old_start, old_end, new_start, new_end in _changed_lines(old, new):
        yield from _prefixed(" ", old[done:old_start])
        yield from _prefixed("-", old[old_start:old_end])
        yield from _prefixed("+", new[new_start:new_end])
        done = old_end
    yield from _prefixed(" ", old[done:])


def _prefixed(mark: str, lines: list[str]) -> list[str]:
    unended = "\n\\ No newline at end of file\n"
    return [mark + line if line[-1] == "\n" else mark + line + unended for line in lines]


def _changed_lines(old: list[str], new: list[str]) -> list[Region]:
    """Regions counted in lines. Comparing is quadratic, so a huge middle counts as one."""
    head, tail = shared_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not (old or new):
        return []
    if min(len(old), len(new)) <= 1 or max(len(old), len(new)) > MAX_COMPARED_LINES:
        return [Region(head, head + len(old), head, head + len(new))]
    return [
        Region(*(head + index for index in indexes))
        for kind, *indexes in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _differences(old: str, new: str) -> list[Region]:
    old_lines, new_lines = _lines(old), _lines(new)
    old_at, new_at = ([0, *accumulate(map(len, lines))] for lines in (old_lines, new_lines))
    return [
        Region(old_at[old_start], old_at[old_end], new_at[new_start], new_at[new_end])
        for old_start, old_end, new_start, new_end in _changed_lines(old_lines, new_lines)
    ]
