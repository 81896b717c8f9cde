"""The files under one key prefix."""

import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from http import HTTPStatus

from scopefs.backends.s3.client import Client
from scopefs.backends.s3.failures import Failure
from scopefs.backends.s3.objects import Reply, fits, info_of, is_folder
from scopefs.backends.s3.writer import Writer
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import Conflict, Error, NotFound, PathConflict
from scopefs.vfs.paths import ancestors, as_prefix, is_tidy
from scopefs.vfs.volume import (
    Blob,
    Expected,
    FileInfo,
    Move,
    Outcome,
    Put,
    Skip,
    Step,
    Volume,
    half_moved,
    require,
)

PAGE_KEYS = 1000
PEEK_KEYS = 8
"""More than one, because MinIO and SeaweedFS end a one-key listing at the folder's own marker."""


async def pages(
    client: Client, prefix: str, *, first_page_keys: int | None = None, **parameters: str
) -> AsyncIterator[Reply]:
    keys = first_page_keys or PAGE_KEYS
    while fits(prefix):
        check_call()
        page = await client.request("list_objects_v2", Prefix=prefix, MaxKeys=keys, **parameters)
        yield page
        if not page.get("IsTruncated"):
            return
        parameters["ContinuationToken"] = page["NextContinuationToken"]
        keys = PAGE_KEYS


def _whole(path: str, reply: Reply) -> Blob:
    if is_folder(reply):
        raise NotFound
    return Blob(info_of(path, {**reply, "Size": len(reply["Body"])}), reply["Body"])


class S3Volume(Volume):
    def __init__(self, client: Client, writer: Writer, prefix: str) -> None:
        self._client = client
        self._writer = writer
        self._prefix = prefix

    def stat(self, path: str) -> FileInfo | None:
        return self._client.run(self._stat(path))

    def read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        return self._client.run(self._read(path, start, length))

    def scan(self, folder: str = "", skip: Skip | None = None) -> Iterable[FileInfo]:
        return [file for file in self._client.run(self._list(folder)) if is_tidy(file.path)]

    def put(self, path: str, data: bytes, content_type: str | None, expect: Expected) -> FileInfo:
        return self._client.run(self._put(path, data, content_type, expect))

    def delete(self, path: str, expect: Expected) -> None:
        self._client.run(self._writer.delete(self._prefix + path, expect))

    def move(self, source: FileInfo, path: str, expect: Expected) -> FileInfo:
        return self._client.run(self._move(source, path, expect))

    def read_many(self, files: Sequence[FileInfo]) -> Iterator[Blob | Error]:
        try:
            return iter(self._client.run(self._read_many([file.path for file in files])))
        except Error as error:
            return iter([error] * len(files))

    def apply(self, steps: Sequence[Step]) -> list[Outcome]:
        try:
            if steps:
                self._client.run(self._writer.honoured())  # Once, and not once for each step.
        except Error as error:
            return [error] * len(steps)
        return self._client.run(self._client.each(self._take, steps))

    def ensure_room(self, path: str) -> None:
        checks = [
            partial(self.holds_files, path),
            *(partial(self._exists, f) for f in ancestors(path)),
        ]
        if any(self._client.run(self._client.every(lambda check: check(), checks))):
            raise PathConflict

    async def holds_files(self, folder: str = "") -> bool:
        prefix = self._prefix + as_prefix(folder)
        async for page in pages(self._client, prefix, first_page_keys=PEEK_KEYS):
            if any(is_tidy(file.path) for file in self._entries_of(page)):
                return True
        return False

    async def _list(self, folder: str) -> list[FileInfo]:
        """Every object, with folder markers and other keys that no path can name."""
        listing = pages(self._client, self._prefix + as_prefix(folder))
        return [file async for page in listing for file in self._entries_of(page)]

    def _entries_of(self, page: Reply) -> Iterator[FileInfo]:
        for entry in page.get("Contents", ()):
            yield info_of(entry["Key"][len(self._prefix) :], entry)

    async def _exists(self, path: str) -> bool:
        return await self._stat(path) is not None

    async def _stat(self, path: str) -> FileInfo | None:
        reply = await self._client.head(self._prefix + path)
        return info_of(path, reply) if reply and not is_folder(reply) else None

    async def _read(self, path: str, start: int = 0, length: int | None = None) -> Blob:
        while fits(self._prefix + path):
            if length != 0 and (blob := await self._get(path, start, length)):
                return blob
            info = await self._stat(path)
            if info is None:
                break
            if length == 0 or start >= info.size:
                return Blob(info, b"")
            check_call()  # The file grew between the two requests.
        raise NotFound

    async def _read_many(self, paths: list[str]) -> list[Blob | Error]:
        get = await self._client.bulk_getter()

        async def read(path: str) -> Blob:
            reply = await get(self._prefix + path)
            return _whole(path, reply) if reply else await self._read(path)

        return await self._client.each(read, paths)

    async def _get(self, path: str, start: int, length: int | None) -> Blob | None:
        """None if the range starts past the end, which S3 takes for an error."""
        end = None if length is None else start + length
        span = {"Range": f"bytes={start}-{end - 1 if end else ''}"} if start or end else {}
        try:
            reply = await self._client.request("get_object", Key=self._prefix + path, **span)
        except Failure as failure:
            if failure.missing:
                raise NotFound from None
            if failure.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None
            raise
        if "ContentRange" in reply:
            return Blob(info_of(path, reply), reply["Body"])
        info, data = _whole(path, reply)
        return Blob(info, data[start:end])

    async def _put(
        self, path: str, data: bytes, content_type: str | None, expect: Expected
    ) -> FileInfo:
        version = await self._writer.put(self._prefix + path, data, content_type, expect)
        return FileInfo(path, len(data), time.time() // 1, version, content_type)

    async def _take(self, step: Step) -> FileInfo | None:
        if isinstance(step, Put):
            return await self._put(step.path, step.data, step.content_type, step.expect)
        if isinstance(step, Move):
            return await self._move(*step)
        await self._writer.delete(self._prefix + step.path, step.expect)
        return None

    async def _move(self, source: FileInfo, path: str, expect: Expected) -> FileInfo:
        """Copy, then delete. The bytes pass through here, since few servers honour a condition on
        the destination of a server-side copy. An edit that lands in between is copied too."""
        try:
            original = await self._read(source.path)
        except NotFound:
            raise Conflict from None
        require(source.version, original.info)
        copy = await self._put(path, original.data, original.info.content_type, expect)
        try:
            while True:
                try:
                    await self._writer.delete(self._prefix + source.path, original.info.version)
                    return copy
                except Conflict:
                    check_call()
                original = await self._read(source.path)
                copy = await self._put(
                    path, original.data, original.info.content_type, copy.version
                )
        except NotFound:
            return copy  # Someone else removed the source, so the copy may be all that is left.
        except Failure as failure:
            raise half_moved(self._client.error_for(failure)) from None
        except Error as error:
            raise half_moved(error) from None
