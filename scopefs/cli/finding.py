"""`ls`, `cat`, `grep` and `search`. Unlike the tools, these give everything at once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from scopefs.cli import output
from scopefs.cli.opening import AsJson, Target, takes_target
from scopefs.cli.output import NOTHING_FOUND, complain, print_json, print_lines, safe
from scopefs.vfs.errors import Conflict
from scopefs.vfs.formats import readable_text
from scopefs.vfs.grep import Matches
from scopefs.vfs.scope import Scope

PIECE_BYTES = 8 << 20

PathGlob = Annotated[str | None, typer.Argument(help="Only these files, or this folder.")]


@takes_target
def ls(
    target: Target,
    folder: Annotated[str, typer.Argument()] = "",
    long: Annotated[bool, typer.Option("--long", "-l", help="With sizes and times.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the files under a folder, at every depth."""
    with target.open() as scope:
        files = scope.list(folder)
        if not files and scope.tree.tidy_folder(folder):
            files = [scope.stat(folder)]
    if as_json:
        fields = ("path", "size", "updated_at", "version")
        print_json([{name: getattr(file, name) for name in fields} for file in files])
    elif long:
        output.print_rows([(f.size, f.updated_at.isoformat("T", "seconds"), f.path) for f in files])
    else:
        print_lines(file.path for file in files)


@takes_target
def cat(target: Target, paths: list[str]) -> None:
    """Print files. A terminal gets their text, and anything else their exact bytes."""
    with target.open() as scope:
        for path in paths:
            if output.on_terminal():
                print_lines([_text(scope, path).removesuffix("\n")])
            else:
                output.print_bytes(_bytes(scope, path))


def _text(scope: Scope, path: str) -> str:
    found, _ = scope.tree.find_file(scope.tree.tidy(path), length=None)
    return readable_text(found.key, found.data, found.mount.limits)


def _bytes(scope: Scope, path: str) -> Iterator[bytes]:
    file = scope.stat(path)
    for start in range(0, file.size, PIECE_BYTES):
        found, present = scope.tree.find_file(file.path, start=start, length=PIECE_BYTES)
        if present.version != file.version:
            raise Conflict(f"{file.path} changed while it was being printed.")
        yield found.data


@takes_target
def grep(
    target: Target,
    pattern: Annotated[str, typer.Argument(help="If it starts with a dash, put -- before it.")],
    path_glob: PathGlob = None,
    ignore_case: Annotated[bool, typer.Option("--ignore-case", "-i")] = False,
    literal: Annotated[bool, typer.Option("--literal", "-F", help="No expression.")] = False,
    context: Annotated[int, typer.Option("--context", "-C", min=0, help="Lines around.")] = 0,
    names: Annotated[bool, typer.Option("--files-with-matches", "-l", help="Only paths.")] = False,
    count: Annotated[bool, typer.Option("--count", "-c", help="Lines for each file.")] = False,
    as_json: AsJson = False,
) -> int:
    """Print the lines that match a regular expression. Exits with 1 if there are none."""
    with target.open() as scope:
        matches = scope.grep(
            pattern, path_glob, case_insensitive=ignore_case, literal=literal, context=context
        )
    counts = Counter(match.path for match in matches if not match.is_context)
    if as_json:
        print_json(list(counts) if names else counts if count else [m._asdict() for m in matches])
    elif names or count:
        print_lines(path if names else f"{path}:{lines}" for path, lines in counts.items())
    else:
        output.print_painted(_painted(matches))
    _report_skipped(matches.skipped)
    return 0 if matches else NOTHING_FOUND


def _painted(matches: Matches) -> Iterator[str]:
    paint, highlights = output.painter(), output.on_terminal()
    for path, line, text, is_context in matches:
        mark = "-" if is_context else ":"
        pieces, done = [paint(path, "magenta"), mark, paint(str(line), "green"), mark], 0
        for start, end in matches.spans(text) if highlights else ():
            pieces += safe(text[done:start]), paint(text[start:end], "red")
            done = end
        yield "".join([*pieces, safe(text[done:])])


@takes_target
def search(
    target: Target,
    query: str,
    path_glob: PathGlob = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1)] = 10,
    as_json: AsJson = False,
) -> int:
    """Print the files that best answer a query. Exits with 1 if there are none."""
    with target.open() as scope:
        hits = scope.search(query, path_glob, limit)
    if as_json:
        print_json(list(map(asdict, hits)))
    else:
        paint = output.painter()
        output.print_painted(
            f"{paint(hit.path, 'magenta')}:{paint(str(hit.line), 'green')}: {safe(hit.snippet)}"
            for hit in hits
        )
    for gap in hits.gaps:
        complain(gap)
    _report_skipped(hits.skipped)
    return 0 if hits else NOTHING_FOUND


def _report_skipped(paths: list[str]) -> None:
    for path in paths:
        complain(f"{path} was not searched: it is unreadable, or over --max-file-bytes.")
