"""What a search gives, and the two things that a host can bring to it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from scopefs.vfs.display import block, hit_row, spans_of_words


@dataclass(frozen=True, slots=True)
class Hit:
    path: str
    line: int = 1
    """Where the snippet starts, from 1."""
    snippet: str = ""
    score: float = 0.0
    """Higher is better. Scores compare only within one search."""
    words: tuple[str, ...] = ()
    """The words of the snippet that matched, as they are spelt there."""


class Hits(list[Hit]):
    """The best files, best first, and what the search had to leave out."""

    def __init__(
        self, hits: Iterable[Hit] = (), gaps: Iterable[str] = (), skipped: Iterable[str] = ()
    ) -> None:
        super().__init__(hits)
        self.gaps = list(dict.fromkeys(gaps))
        """Why the search covered only part, in sentences that a model can be shown."""
        self.skipped = sorted(skipped)
        """The files that were too large or could not be read."""

    def _repr_html_(self) -> str:
        rows = (
            hit_row(f"{hit.path}:{hit.line}: ", hit.snippet, spans_of_words(hit.snippet, hit.words))
            for hit in self
        )
        return block(rows if self else ["No files match."])

    @property
    def truncated(self) -> bool:
        """Whether the search covered only part of what it was asked to."""
        return bool(self.gaps or self.skipped)


Embedder = Callable[[list[str]], Any]
"""Gives one vector for each text, as an array or as lists of numbers."""


class Searcher(Protocol):
    """Replaces the built-in search. An optional `syntax` attribute is shown to the model."""

    def __call__(self, tenant: str | None, query: str, limit: int, /) -> Iterable[Hit]:
        """The tenant's best `limit` hits, best first, with paths from the tenant's root.

        It need not know about policy. If too many hits are excluded, it is asked for more.
        """
