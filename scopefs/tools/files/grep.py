"""`grep`."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Literal
from unicodedata import normalize

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.hints import briefly
from scopefs.tools.files.wording import counted, how_to_go_on, paging_fields
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.cursors import make_cursor, parse_cursor
from scopefs.vfs.errors import Error, Timeout
from scopefs.vfs.grep.allowance import Allowance, Paused, Place
from scopefs.vfs.grep.lines import count_of, lines_of
from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import Piece
from scopefs.vfs.grep.walk import TOO_LARGE, Skipped, Walk
from scopefs.vfs.pages import PAGE_BYTES, fitting
from scopefs.vfs.tree import Tree

PAGE_ENTRIES = 200
MAX_CONTEXT = 5
LINE_LENGTH = 500
MARGIN_LENGTH = 100
"""How much of a cut line is shown on either side of its match, if there is room."""
NAMED_SKIPS = 10
KEPT_PATTERNS = 4

Entry = tuple[str, int, str, str | None]
"""Its path and line, how it is shown, and for a skipped file, the reason."""


class Grep(Arguments):
    pattern: str
    path_glob: str | None = None
    case_insensitive: bool = False
    context: int = Field(0, ge=0, le=MAX_CONTEXT)
    output_mode: Literal["content", "files_with_matches", "count"] = "content"
    literal: bool = False
    cursor: str | None = None


def _grep(workspace: Workspace, arguments: Grep) -> ToolResult:
    tree, allowance = workspace.tree, Allowance(parse_cursor(arguments.cursor), limited=True)
    entries, following = _page(_entries(tree, arguments, allowance))
    matches = [shown for _, _, shown, reason in entries if not reason]
    skipped = {path: reason for path, _, _, reason in entries if reason}
    cursor = make_cursor(*following) if following else None
    content = {"matches": matches, "skipped": list(skipped), **paging_fields(cursor)}
    content["truncated"] = bool(cursor or skipped)
    lines = matches or [_why_none(tree, arguments, allowance, cursor)]
    text = "\n".join(lines + _not_searched(skipped) + how_to_go_on(cursor))
    details = {
        name: getattr(arguments, name)
        for name in ("pattern", "case_insensitive", "literal", "output_mode")
    }
    # An entry cannot be parsed, since its path and its text may both hold `:12:`.
    details["places"] = [(path, line) for path, line, _, reason in entries if not reason]
    return ToolResult(content, text, details=details)


@lru_cache(KEPT_PATTERNS)
def _matcher(owner: Hashable, pattern: str, case_insensitive: bool, literal: bool) -> Matcher:
    """Kept for the next page. Each `owner` has its own, so timing tells no one of another's."""
    return Matcher(pattern, case_insensitive=case_insensitive, literal=literal)


def _entries(tree: Tree, arguments: Grep, allowance: Allowance) -> Iterator[Entry]:
    owner = tree.home.identity
    matcher = _matcher(owner, arguments.pattern, arguments.case_insensitive, arguments.literal)
    mode = arguments.output_mode
    context = arguments.context if mode == "content" else 0
    start_path, start_line = allowance.start
    walk = Walk(tree, matcher, allowance, context)
    for path, pieces in walk.candidates(arguments.path_glob):
        line = -1
        try:
            if mode == "content":
                first = start_line if path == start_path else 0
                for line, text, is_context in lines_of(pieces, matcher, context):
                    if line >= first:
                        mark = "-" if is_context else ":"
                        shown = text if len(text) <= LINE_LENGTH else _cut(text, matcher)
                        yield path, line, f"{path}{mark}{line}{mark}{shown}", None
            elif mode == "count":
                if count := _count(pieces, matcher):
                    yield path, 0, f"{path}:{count}", None
            elif any(lines_of(pieces, matcher)):
                yield path, 0, path, None
        except Skipped as reason:
            yield path, line + 1, path, str(reason)  # After whatever it did give.


def _count(pieces: Iterable[Piece], matcher: Matcher) -> int:
    try:
        return count_of(pieces, matcher)
    except Paused:
        raise Timeout(
            "The file is too large to count in time. Use output_mode content, which gives pages."
        ) from None


def _page(entries: Iterator[Entry]) -> tuple[list[Entry], Place | None]:
    """The entries that fit, and where the next page starts."""
    taken: list[Entry] = []
    following: Place | None = None
    matches = length = 0
    try:
        for entry in entries:
            if not entry[3]:
                matches += 1
            length += len(entry[2])
            if matches > PAGE_ENTRIES or length > PAGE_BYTES:
                following = entry[:2]
                break
            taken.append(entry)
    except Paused as pause:
        following = max(pause.place, _after(taken[-1])) if taken else pause.place
    except Timeout:
        if not taken:
            raise
        following = _after(taken[-1])
    count = fitting([shown for _, _, shown, _ in taken])
    return taken[:count], taken[count][:2] if count < len(taken) else following


def _after(entry: Entry) -> Place:
    path, line = entry[:2]
    return (path, line + 1) if line else (f"{path}\0", 0)


def _cut(line: str, matcher: Matcher) -> str:
    """Part of a long line, with its first match in view and a mark at each cut."""
    start, end = matcher.find(line) or (0, 0)
    room = LINE_LENGTH - 2
    margin = max(0, min(MARGIN_LENGTH, (room - (end - start)) // 2))
    first = min(start - margin, len(line) - room - 1)
    if end + margin < LINE_LENGTH or first <= 0:
        return f"{line[: LINE_LENGTH - 1]}…"
    if first + room + 1 == len(line):
        return f"…{line[first:]}"
    return f"…{line[first : first + room]}…"


def _why_none(tree: Tree, arguments: Grep, allowance: Allowance, cursor: str | None) -> str:
    if cursor:
        return "No matches in the part searched so far."
    if arguments.cursor:
        return "No more matches."
    return f"No matches.{_invisible_difference(tree, arguments, allowance)}"


def _invisible_difference(tree: Tree, arguments: Grep, allowance: Allowance) -> str:
    """Name a difference that the model cannot see, if the pattern would match but for that."""
    pattern = arguments.pattern
    spellings = {"accents as separate marks, which \\p{M} matches": normalize("NFD", pattern)}
    if arguments.path_glob:  # Spaces are too common to search everything twice for.
        spellings["no-break spaces, which \\s matches"] = pattern.replace(" ", "\u00a0")
    for difference, spelling in spellings.items():
        if spelling != pattern:
            other = arguments.model_copy(update={"pattern": spelling, "output_mode": "content"})
            with suppress(Error, Paused), briefly():
                for path, _, _, skipped in islice(_entries(tree, other, allowance), 1):
                    return "" if skipped else f" But {path} has this text with {difference}."
    return ""


def _not_searched(skipped: dict[str, str]) -> list[str]:
    if not skipped:
        return []
    named = [f"{path} ({reason})" for path, reason in skipped.items()][:NAMED_SKIPS]
    if len(skipped) > NAMED_SKIPS:
        named.append(f"and {counted(len(skipped) - NAMED_SKIPS, 'other file')}")
    advice = " To search a large file, give its path as path_glob."
    return [f"[Not searched: {', '.join(named)}.{advice if TOO_LARGE in skipped.values() else ''}]"]


GREP = FileTool(
    "grep",
    "Search in files",
    "Find lines that match a regular expression (ripgrep syntax, plus look-around and "
    "back-references), as path:line:text. Set literal for plain text. path_glob picks files: "
    "*.md at any depth, a folder, or one file, even a large one. context adds nearby lines.",
    Grep,
    _grep,
)
