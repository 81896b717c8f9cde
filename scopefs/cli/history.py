"""`history`, `checkpoint`, `diff` and `restore`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from scopefs.cli import output
from scopefs.cli.opening import AsJson, Target, takes_target
from scopefs.cli.output import complain, print_json, print_lines, print_rows
from scopefs.vfs.history.differences import Difference

SOME_LEFT = 1

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@takes_target
def history(target: Target, path: str, as_json: AsJson = False) -> None:
    """List a file's earlier versions, newest first."""
    with target.open() as scope:
        versions = scope.history(path)
    if as_json:
        print_json(versions)
        return
    rows = []
    for old in versions:
        made_by = (old.operation, old.session_id or "-", old.turn_id or "-")
        rows.append((old.id, old.time.isoformat("T", "seconds"), *made_by, old.size, old.path))
    print_rows(rows)


@takes_target
def checkpoint(target: Target, as_json: AsJson = False) -> None:
    """Print a mark for the files as they are now."""
    with target.open() as scope:
        mark = scope.checkpoint()
    if as_json:
        print_json(mark)
    else:
        print_lines([mark])


@takes_target
def diff(target: Target, mark: str, as_json: AsJson = False) -> None:
    """Show what has changed since a checkpoint, as a unified diff."""
    with target.open() as scope:
        differences = scope.diff(mark)
        if as_json:
            print_json([{**_fields(found), "patch": found.patch()} for found in differences])
        else:
            output.print_painted(_painted(differences))


def _painted(differences: list[Difference]) -> Iterator[str]:
    paint = output.painter()
    for difference in differences:
        for line in difference.patch().removesuffix("\n").split("\n"):
            yield paint(line, _COLOURS.get(line[:1], "reset"))


@takes_target
def restore(
    target: Target,
    mark: Annotated[str | None, typer.Argument(help="A checkpoint, or with --path, an id.")] = None,
    path: Annotated[str | None, typer.Option(help="Give this file an earlier version.")] = None,
    turn: Annotated[str | None, typer.Option(help="Undo this turn instead.")] = None,
    session: Annotated[str | None, typer.Option(help="The session of that turn.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Put back those that can be.")] = False,
    as_json: AsJson = False,
) -> int:
    """Put files back. All as at a checkpoint, one as in a version, or those of one turn."""
    with target.open() as scope:
        restored, differences = [], []
        if turn and not (mark or path):
            differences = scope.undo(turn, session_id=session or ..., partial=partial)
        elif mark and path and not turn:
            restored = [scope.restore_version(path, mark).path]
        elif mark and not turn:
            differences = scope.restore(mark, partial=partial)
        else:
            raise typer.BadParameter("give a checkpoint, a version's id with --path, or --turn")
    restored += [found.path for found in differences if not found.obstacle]
    if as_json:
        print_json(restored)
    else:
        print_lines(restored)
    left = [found for found in differences if found.obstacle]
    for found in left:
        complain(f"left {found.path}: {found.obstacle}")
    return SOME_LEFT if left else 0


def _fields(difference: Difference) -> dict[str, object]:
    names = ("path", "kind", "size_before", "size_after", "obstacle")
    return {name: getattr(difference, name) for name in names}
