"""The vectors of one index's files, kept by the text that they stand for.

So an edit, a move or a copy sends the embedder only text that it has not seen, and a file that
was left half done goes on from there.
"""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scopefs.vfs.search.entries import Entry
from scopefs.vfs.search.lease import Lease
from scopefs.vfs.search.segments import Numbers
from scopefs.vfs.searchers import Embedder

ROW_BYTES = 120
FILE_BYTES = 400
GROWTH = 1.25
SPARE_ROWS = 256


class Embedded(NamedTuple):
    entry: Entry
    rows: Numbers
    offsets: Numbers


def embedded(embed: Embedder, texts: list[str]) -> Numbers:
    """The texts' vectors, of length 1, so that a product is a cosine."""
    vectors = np.array(embed(texts), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise ValueError(f"embed must give one finite vector for each of {len(texts)} texts")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)


class Vectors:
    """Hold `turn` to add or tidy, so that searches which race embed nothing twice."""

    def __init__(self, lease: Lease) -> None:
        self.turn = threading.Lock()
        self.answered: threading.Event | None = None
        """Set when the embedder's latest batch ends, which may be after its search has."""
        self._lease = lease
        self._lock = threading.Lock()
        self._matrix = np.zeros((0, 0), np.float32)
        self._rows: dict[int, int] = {}
        self._files: dict[str, Embedded] = {}
        self._rows_when_tidied = 0

    def make_room(self) -> bool:
        """Whether the matrix may grow once more."""
        return self._lease.make_room(int(self._matrix.nbytes * (GROWTH - 1)) + 1)

    def knows(self, chunk: str) -> bool:
        return hash(chunk) in self._rows

    def add_chunks(self, chunks: Sequence[str], vectors: Numbers) -> None:
        """This needs no turn, so that an answer which comes too late for its search is kept."""
        with self._lock:
            count, width = len(self._rows) + len(chunks), vectors.shape[1]
            if count > len(self._matrix):
                grown = np.zeros((int(count * GROWTH), width), np.float32)
                if self._rows:
                    grown[: len(self._matrix)] = self._matrix
                self._matrix = grown
            for chunk, vector in zip(chunks, vectors, strict=True):
                if not self.knows(chunk):
                    self._matrix[len(self._rows)] = vector
                    self._rows[hash(chunk)] = len(self._rows)
            self._charge()

    def add_file(self, entry: Entry, chunks: Sequence[tuple[int, str]]) -> None:
        """Every chunk must be known."""
        with self._lock:
            rows = np.array([self._rows[hash(chunk)] for _, chunk in chunks], np.intp)
            offsets = np.array([offset for offset, _ in chunks], np.intp)
            self._files[entry.name] = Embedded(entry, rows, offsets)
            self._charge()

    def look_up(self, entries: Iterable[Entry]) -> tuple[list[Embedded | None], Numbers]:
        """What is known of each file, and the matrix that its rows are in."""
        with self._lock:
            files = self._files
            found = [
                file if (file := files.get(entry.name)) and file.entry == entry else None
                for entry in entries
            ]
            return found, self._matrix[: len(self._rows)]

    def tidy(self, current: Iterable[Entry]) -> None:
        """From time to time, drop the vectors that none of the current files uses."""
        if len(self._rows) <= 2 * self._rows_when_tidied + SPARE_ROWS and self.make_room():
            return
        entries = set(current)
        with self._lock:
            files = [file for file in self._files.values() if file.entry in entries]
            used = np.zeros(len(self._rows), bool)
            for file in files:
                used[file.rows] = True
            moved = used.cumsum() - 1
            if not used.all():
                self._matrix = self._matrix[: len(used)][used]
            self._rows = {key: int(moved[row]) for key, row in self._rows.items() if used[row]}
            self._files = {file.entry.name: file._replace(rows=moved[file.rows]) for file in files}
            self._rows_when_tidied = len(self._rows)
            self._charge()

    def _charge(self) -> None:
        size = self._matrix.nbytes + len(self._rows) * ROW_BYTES + len(self._files) * FILE_BYTES
        self._lease.record("vectors", size)
