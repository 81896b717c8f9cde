"""Gets files' text for a grep: from the cache, or else from storage, many files at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from scopefs.vfs.formats import size_limit
from scopefs.vfs.grep.allowance import Allowance, Paused
from scopefs.vfs.mounts import Part
from scopefs.vfs.texts import BATCH_BYTES, BATCH_FILES, Loaded
from scopefs.vfs.volume import FileInfo

_SIZE = attrgetter("size")


class Sources:
    """The files of one mount, under its limits."""

    def __init__(self, part: Part) -> None:
        self._files = part.view.files
        self._texts = part.catalog.texts
        self._limits = part.mount.limits
        self._always_fits = min(self._limits.max_file_bytes, self._limits.max_document_bytes)

    def fits(self, file: FileInfo) -> bool:
        return file.size <= self._always_fits or file.size <= size_limit(file.path, self._limits)

    def cached(self, paths: Iterable[str]) -> list[Loaded | None]:
        """Each file's text, if it is at hand and may be searched."""
        files = list(map(self._files.__getitem__, paths))
        texts = self._texts.cached(files, self._limits)
        if max(map(_SIZE, files), default=0) <= self._always_fits:
            return texts
        return [text if self.fits(file) else None for file, text in zip(files, texts, strict=True)]


class Fetcher(Sources):
    def __init__(self, part: Part, paths: Sequence[str], allowance: Allowance) -> None:
        """`paths` are sorted, and will be asked for in that order."""
        super().__init__(part)
        self._paths = paths
        self._allowance = allowance
        self._coming: dict[str, FileInfo] = {}
        self._arrivals: Iterator[tuple[str, tuple[str, Loaded]]] = iter(())

    def text_of(self, path: str) -> Loaded | None:
        """None if the file is too large. Raises `Paused` if no more may be fetched."""
        if path not in self._coming:
            file = self._files[path]
            if not self.fits(file):
                return None
            [text] = self._texts.cached([file], self._limits)
            if text is not None:
                return text
            self._coming = self._batch_from(path)
            loading = self._texts.load_versions(list(self._coming.values()), self._limits)
            self._arrivals = zip(self._coming, loading, strict=True)
        while True:  # Another thread may have cached some meanwhile, which were not asked for.
            arrived, (_, text) = next(self._arrivals)
            if arrived == path:
                return text

    def _batch_from(self, first: str) -> dict[str, FileInfo]:
        start = bisect_left(self._paths, first)
        batch, size = {}, 0
        paths = self._paths[start : start + BATCH_FILES]
        for path, text in zip(paths, self.cached(paths), strict=True):
            file = self._files[path]
            if (text is None and self.fits(file)) or path == first:
                limit = self._limits.max_scan_bytes
                if size >= BATCH_BYTES or not self._allowance.spend(file.size, limit):
                    break
                batch[path] = file
                size += file.size
        if not batch:
            raise Paused((first, 0))
        return batch
