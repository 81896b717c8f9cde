"""`search`."""

from pydantic import Field

from scopefs.tools.arguments import Arguments
from scopefs.tools.files.wording import counted
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.result import ToolResult
from scopefs.vfs.pages import fitting
from scopefs.vfs.search import Hits, searcher_of

MAX_HITS = 100
MAX_NAMED_SKIPPED = 10

_SYNTAX = 'Give words or a plain question. A "quoted phrase" must appear. There are no operators.'
_PLAIN_SYNTAX = "Give words or a plain question."


class Search(Arguments):
    query: str
    path_glob: str | None = Field(None, description="Only these files, such as *.md or docs.")
    limit: int = 10


def _search(workspace: Workspace, arguments: Search) -> ToolResult:
    limit = min(arguments.limit, MAX_HITS + 1)
    found = workspace.scope.search(arguments.query, arguments.path_glob, limit)
    lines = [f"{hit.path}:{hit.line}: {hit.snippet}" for hit in found[:MAX_HITS]]
    hits = found[: fitting(lines)]
    notices = _notices(found, len(hits))
    content = {
        "paths": [hit.path for hit in hits],
        "hits": [
            {"path": hit.path, "line": hit.line, "snippet": hit.snippet, "score": hit.score}
            for hit in hits
        ],
        "skipped": found.skipped[:MAX_NAMED_SKIPPED],
        "truncated": bool(notices),
    }
    text = "\n".join((lines[: len(hits)] or [_why_none(arguments)]) + notices)
    highlights = dict.fromkeys([word for hit in hits for word in hit.words])
    return ToolResult(content, text, details={"highlights": list(highlights)})


def _notices(found: Hits, shown: int) -> list[str]:
    notices = list(found.gaps)
    if found.skipped:
        names = ", ".join(found.skipped[:MAX_NAMED_SKIPPED])
        more = ", ..." if len(found.skipped) > MAX_NAMED_SKIPPED else ""
        notices.append(
            f"Left out {counted(len(found.skipped), 'file')}, too large or unreadable: "
            f"{names}{more}. Try reading one by name."
        )
    if shown < len(found):
        notices.append(f"These are the best {shown}. For others, narrow the query or path_glob.")
    return [f"[{notice}]" for notice in notices]


def _why_none(arguments: Search) -> str:
    steps = ["other words"]
    if '"' in arguments.query:
        steps.append("no quotes")
    if arguments.path_glob:
        steps.append("no path_glob")
    return f"No files match. Try {', or '.join(steps)}."


def _describe(workspace: Workspace) -> str:
    syntaxes = {
        mount.window.at: getattr(searcher, "syntax", _PLAIN_SYNTAX)
        if (searcher := searcher_of(mount)) is not None
        else _SYNTAX
        for mount in workspace.tree.mounts
    }
    usual = syntaxes.pop("")
    others = [f" In {at}: {syntax}" for at, syntax in syntaxes.items() if syntax != usual]
    return (
        "Find the files most relevant to a topic, best first, as path:line: snippet. "
        f"{usual}{''.join(others)}"
    )


SEARCH = FileTool("search", "Search files", _describe, Search, _search)
