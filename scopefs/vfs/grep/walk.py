"""Goes through a scope's files in path order, and gives the text of those that may match."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import pairwise

from scopefs.vfs.call import Raced
from scopefs.vfs.chunks import CHUNK_BYTES, Chunks
from scopefs.vfs.errors import Cancelled, Error, NotFound, NotText, Timeout
from scopefs.vfs.formats import is_converted, size_limit
from scopefs.vfs.globs import PathFilter
from scopefs.vfs.grep.allowance import Allowance
from scopefs.vfs.grep.corpus import FILE_EFFORT, Corpus, corpus_of
from scopefs.vfs.grep.fetching import Fetcher, Sources
from scopefs.vfs.grep.matcher import Matcher
from scopefs.vfs.grep.pieces import STRIDE_LENGTH, LineTooLong, Piece, cut_chunks, cut_where_needed
from scopefs.vfs.mounts import Found, Part
from scopefs.vfs.paths import as_prefix
from scopefs.vfs.texts import BATCH_FILES, Loaded
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import FileInfo

TOO_LARGE = "too large"
UNREADABLE = "unreadable"
CHANGING = "changed during the search"
LONG_LINE = "in part: a line is too long to rule out a very long match, so try without * or +"

_AFTER_EVERY_PATH = "\U0010ffff" * 256


class Skipped(Exception):
    """Raised by a file's pieces. It says in a few words why the file cannot be searched."""


Candidate = tuple[str, Iterable[Piece]]
"""A file's path and text."""


class Walk:
    def __init__(self, tree: Tree, matcher: Matcher, allowance: Allowance, context: int) -> None:
        self._tree = tree
        self._matcher = matcher
        self._may_match = matcher.may_match
        self._allowance = allowance
        self._context = context

    def candidates(self, path_glob: str | None) -> Iterator[Candidate]:
        """Raises `Paused` when the allowance is used up."""
        wanted = PathFilter(self._tree, path_glob)
        named = wanted.named_file()
        parts: dict[str, Part] = {}
        for low, high in self._stretches(wanted.folder, named):
            if named and named.file and low == named.path:
                self._allowance.check((low, 0))
                yield low, self._named(named, named.file)
            elif not (named and wanted.is_one_path):
                mount = self._tree.mount_of(low)
                if mount.window.at not in parts:
                    parts[mount.window.at] = mount.part(wanted.folder)
                yield from self._listed(parts[mount.window.at], wanted, low, high)

    def _stretches(self, folder: str, named: Found | None) -> Iterable[tuple[str, str]]:
        """Ranges of paths, in order, each within one mount. The named file has one to itself."""
        low, high = _range_of(as_prefix(folder))
        edges = {edge for mount in self._tree.mounts for edge in _range_of(mount.window.at)}
        edges = {low, high, *(edge for edge in edges if low < edge < high)}
        if named:
            edges |= {named.path, f"{named.path}\0"}
        start = self._allowance.start[0]
        return pairwise(sorted({max(edge, start) for edge in edges}))

    def _listed(self, part: Part, wanted: PathFilter, low: str, high: str) -> Iterator[Candidate]:
        corpus = corpus_of(part)
        corpus.review(part)
        index = corpus.index
        if index is None:
            paths = wanted.select(_between(part.view.paths, low, high))
            return self._in_order(part, corpus, paths, None)
        _, outdated, remaining = index.remainder(part.view)
        paths = wanted.select(_between(remaining, low, high))
        start = max((low, 0), self._allowance.start)
        indexed = index.search(self._matcher, wanted, start, high, self._context)
        if outdated:
            indexed = (candidate for candidate in indexed if candidate[0] not in outdated)
        return self._in_order(part, corpus, paths, indexed)

    def _in_order(
        self, part: Part, corpus: Corpus, paths: Sequence[str], indexed: Iterable[Candidate] | None
    ) -> Iterator[Candidate]:
        """The files at `paths`, in order among those that an index has given."""
        fetcher = Fetcher(part, paths, self._allowance)
        plain = self._not_ruled_out(fetcher, corpus, paths)
        for path, pieces in merge(indexed, plain) if indexed and paths else indexed or plain:
            self._allowance.check((path, 0))
            if pieces is not None:
                yield path, pieces
                continue
            text = fetcher.text_of(path)
            if not isinstance(text, str) or len(text) > STRIDE_LENGTH or self._may_match(text):
                yield path, self._pieces(text)

    def _not_ruled_out(
        self, sources: Sources, corpus: Corpus, paths: Sequence[str]
    ) -> Iterator[tuple[str, Iterable[Piece] | None]]:
        """Drops cached files that hold no match, but lets one by now and then to check the time.

        A file that comes without pieces has yet to be fetched, or looked at.
        """
        unchecked, may_match = 0, self._may_match
        for start in range(0, len(paths), BATCH_FILES):
            batch = paths[start : start + BATCH_FILES]
            for path, text in zip(batch, sources.cached(batch), strict=True):
                if not isinstance(text, str):
                    yield path, None
                    continue
                corpus.effort += len(text) + FILE_EFFORT
                unchecked += len(text)
                if unchecked >= STRIDE_LENGTH:
                    unchecked = 0
                    yield path, None
                elif may_match(text):
                    yield path, cut_where_needed(text, self._matcher)

    def _pieces(self, text: Loaded | None) -> Iterator[Piece]:
        if isinstance(text, str):
            yield from cut_where_needed(text, self._matcher)
        elif text is None:
            raise Skipped(TOO_LARGE)
        else:
            _pass_over(text)

    def _named(self, found: Found, file: FileInfo) -> Iterator[Piece]:
        mount = found.mount
        try:
            if file.size <= size_limit(file.path, mount.limits):
                yield from self._pieces(next(mount.drive.catalog.texts.load([file], mount.limits)))
            elif is_converted(file.path):
                raise Skipped(UNREADABLE)
            else:
                yield from self._large(found.path)
        except Raced:
            raise Skipped(CHANGING) from None
        except LineTooLong:
            raise Skipped(LONG_LINE) from None
        except Error as error:
            _pass_over(error)

    def _large(self, path: str) -> Iterator[Piece]:
        chunks = Chunks(*self._tree.find_file(path, length=CHUNK_BYTES))
        start_path, start_line = self._allowance.start
        first = max(1, start_line - self._context) if path == start_path else 1
        for piece in cut_chunks(chunks.onwards_from((first, 1)), self._matcher):
            # A match in this piece would call for the lines before it.
            if piece.line - self._context > first:
                self._allowance.check((path, piece.line - self._context))
            yield piece


def _pass_over(error: Error) -> None:
    """A binary file, or one that has gone, is not worth a mention."""
    if isinstance(error, Timeout | Cancelled):
        raise error
    if type(error) is not NotText and not isinstance(error, NotFound):
        raise Skipped(UNREADABLE)


def _between(paths: list[str], low: str, high: str) -> list[str]:
    return paths[bisect_left(paths, low) : bisect_left(paths, high)]


def _range_of(prefix: str) -> tuple[str, str]:
    # "0" is the character after "/".
    return prefix, f"{prefix[:-1]}0" if prefix else _AFTER_EVERY_PATH
