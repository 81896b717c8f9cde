"""Compares a query's meaning with that of one mount's files, embedding those that are new."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from scopefs.vfs.batches import batches
from scopefs.vfs.call import holding
from scopefs.vfs.search.allowance import in_time
from scopefs.vfs.search.chunks import chunks_of
from scopefs.vfs.search.coverage import Coverage
from scopefs.vfs.search.entries import Entry
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.search.vectors import embedded
from scopefs.vfs.searchers import Embedder

BATCH_CHUNKS = 32
TURN_CHUNKS = 4 * BATCH_CHUNKS
"""After about this many, other searches get a turn."""
LATE_ANSWER_SECONDS = 3.0

Chunked = tuple[Entry, list[tuple[int, str]]]


class Meanings:
    def __init__(self, coverage: Coverage, embed: Embedder) -> None:
        self._coverage, self._embed = coverage, embed
        self._vectors = coverage.index.vectors
        self._numbers: list[int] = coverage.selected.nonzero()[0].tolist()
        self.ran_out_of_room = False
        self._cosines: Numbers = np.zeros(0)
        self._look_up()

    def _look_up(self) -> None:
        entries = map(self._coverage.entries.__getitem__, self._numbers)
        found, self._matrix = self._vectors.look_up(entries)
        pairs = list(zip(self._numbers, found, strict=True))
        self._files = {number: file for number, file in pairs if file}
        self.missing = [number for number, file in pairs if not file]

    def build(self, numbers: Iterable[int], advance: Callable[[int], object] = bool) -> None:
        """Embed these files in order. What was done is kept if this raises."""
        try:
            files = self._chunked(numbers)
            for group in batches(files, lambda file: len(file[1]), TURN_CHUNKS, TURN_CHUNKS):
                with holding(self._vectors.turn):
                    self._embed_files(group)
                if self.ran_out_of_room:
                    break
                advance(len(group))  # Outside the turn, because it may search.
            with holding(self._vectors.turn):
                # Only now, because a file that has moved needs the vectors of its old self.
                self._vectors.tidy(self._coverage.index.current_entries())
        finally:
            self._look_up()

    def _chunked(self, numbers: Iterable[int]) -> Iterator[Chunked]:
        paths = [self._coverage.path_of(number) for number in numbers]
        for entry, text in self._coverage.load(paths):
            if isinstance(text, str):
                yield entry, list(chunks_of(text))

    def _embed_files(self, files: Iterable[Chunked]) -> None:
        unknown: dict[str, None] = {}
        waiting: list[Chunked] = []

        def flush() -> None:
            if unknown:
                in_time(partial(self._embed_chunks, list(unknown)))
            for file in waiting:
                self._vectors.add_file(*file)
            unknown.clear()
            waiting.clear()

        for entry, chunks in files:
            for _, chunk in chunks:
                if self._vectors.knows(chunk):
                    continue
                if not unknown and not self._vectors.make_room():
                    self.ran_out_of_room = True
                    return
                unknown[chunk] = None
                if len(unknown) == BATCH_CHUNKS:
                    flush()
            waiting.append((entry, chunks))
            if not unknown:
                flush()
        flush()

    def _embed_chunks(self, chunks: list[str]) -> None:
        # A search that gave up may have left these very chunks with the embedder. It may have
        # hung, so wait for it only so long.
        earlier, self._vectors.answered = self._vectors.answered, (answered := threading.Event())
        if earlier:
            earlier.wait(LATE_ANSWER_SECONDS)
        try:
            if chunks := [chunk for chunk in chunks if not self._vectors.knows(chunk)]:
                self._vectors.add_chunks(chunks, embedded(self._embed, chunks))
        finally:
            answered.set()

    def similarities(self, query: Numbers) -> Numbers:
        """By file number, the cosine of the nearest chunk, or NaN if there is none."""
        best = np.full(len(self._coverage.selected), np.nan)
        rows = {number: file.rows for number, file in self._files.items() if len(file.rows)}
        if rows:
            self._cosines = self._matrix @ query
            starts = np.cumsum([0, *map(len, rows.values())])[:-1]
            cosines = self._cosines[np.concatenate(list(rows.values()))]
            best[list(rows)] = np.maximum.reduceat(cosines, starts)
        return best

    def nearest_offset(self, number: int) -> int:
        """Where the file's nearest chunk starts, after `similarities`."""
        file = self._files.get(number)
        if file is None or not len(file.rows) or not len(self._cosines):
            return 0
        return int(file.offsets[self._cosines[file.rows].argmax()])
