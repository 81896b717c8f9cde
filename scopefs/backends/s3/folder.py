"""A prefix in `open_folder`, which may have a store somewhere below it, and must not serve that."""

from collections.abc import Iterable

from scopefs.backends.layout import STORE_MARK, inside_a_store
from scopefs.backends.s3.volume import S3Volume
from scopefs.vfs.paths import ancestors, as_prefix, is_tidy
from scopefs.vfs.volume import Blob, FileInfo, Skip, Step


class S3Folder(S3Volume):
    def stat(self, path: str) -> FileInfo | None:
        self._client.run(self._require_no_store_above(path))
        return super().stat(path)

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        self._client.run(self._require_no_store_above(path))
        return super().read(path, start, length)

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterable[FileInfo]:
        if self._client.run(self._has_store_above(as_prefix(folder))):
            return []
        found = self._client.run(self._list(folder))
        marks = (file.path for file in found if file.path.endswith(f"/{STORE_MARK}"))
        stores = tuple(mark.removesuffix(STORE_MARK) for mark in marks)
        return [file for file in found if not file.path.startswith(stores) and is_tidy(file.path)]

    async def _take(self, step: Step) -> FileInfo | None:
        await self._require_no_store_above(step.path)
        return await super()._take(step)

    async def _require_no_store_above(self, path: str) -> None:
        if await self._has_store_above(path):
            raise inside_a_store()

    async def _has_store_above(self, path: str) -> bool:
        marks = [f"{folder}/{STORE_MARK}" for folder in ancestors(path)]
        return any(await self._client.every(self._exists, marks))
