"""Indexes and embeds ahead of the first search."""

from collections.abc import Callable, Sequence

from scopefs.vfs.call import check_call
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.mounts import Part
from scopefs.vfs.search.allowance import Allowance
from scopefs.vfs.search.coverage import Coverage
from scopefs.vfs.search.meanings import Meanings


def warm_parts(
    parts: Sequence[Part], wanted: PathFilter, progress: Callable[[int, int], object]
) -> None:
    """With an embedder, a file counts as done when it is embedded too."""
    total, done = sum(len(part.view.files) for part in parts), 0

    def advance(files: int) -> None:
        nonlocal done
        if files:
            done += files
            progress(done, total)

    progress(done, total)
    for part in parts:
        end = done + len(part.view.files)
        coverage, embed = Coverage(part, wanted, None), part.mount.drive.state.embed
        coverage.build(Allowance(1), advance if embed is None else bool)
        if embed is not None:
            meanings = Meanings(coverage, embed)
            meanings.build(meanings.missing, advance)
        check_call()
        advance(end - done)
