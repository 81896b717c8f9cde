"""Lays tenants and their bookkeeping out under one prefix of a bucket, as in a directory."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from scopefs.backends.layout import books_of
from scopefs.backends.s3.client import Client
from scopefs.backends.s3.folder import S3Folder
from scopefs.backends.s3.volume import S3Volume, pages
from scopefs.backends.s3.writer import Writer
from scopefs.vfs.paths import MAX_LEVELS, RESERVED_PREFIX, as_prefix
from scopefs.vfs.volume import Backend, Expect, Volume

_URL = re.compile(r"s3://([\w.-]+)(?:/(.*))?", re.IGNORECASE | re.ASCII)
_TENANT = re.compile(r"(?:[a-z0-9_-]|%[0-9A-F]{2})+")


class S3Backend(Backend):
    def __init__(self, url: str, *, storage_options: Mapping[str, Any] | None = None) -> None:
        """`url` is `s3://bucket/prefix`, and `storage_options` go to s3fs."""
        parts = _URL.fullmatch(url)
        if not parts:
            # The URL is not quoted, since a common mistake is to put keys into it.
            raise ValueError(
                "An S3 location is s3://bucket/prefix. Give keys and the endpoint in "
                "storage_options, or in the AWS environment variables."
            )
        self._prefix = as_prefix((parts[2] or "").strip("/"))
        self._client = Client(parts[1], storage_options or {})
        self._writer = Writer(self._client, f"{self._prefix}{RESERVED_PREFIX}/probes/")

    def files(self, tenant: str) -> Volume:
        return (
            self._volume(tenant) if tenant else S3Folder(self._client, self._writer, self._prefix)
        )

    def books(self, tenant: str) -> Volume:
        return self._volume(books_of(tenant))

    def tenants(self) -> Iterable[str]:
        return self._client.run(self._tenants())

    def delete_tenant(self, tenant: str) -> None:
        for folder in (tenant, books_of(tenant)):
            self._client.run(self._empty(f"{self._prefix}{folder}/"))

    def close(self) -> None:
        self._client.close()

    def _volume(self, folder: str) -> S3Volume:
        return S3Volume(self._client, self._writer, self._prefix + as_prefix(folder))

    async def _tenants(self) -> list[str]:
        folders = [
            entry["Prefix"][len(self._prefix) : -1]
            async for page in pages(self._client, self._prefix, Delimiter="/")
            for entry in page.get("CommonPrefixes", ())
        ]
        names = list(filter(_TENANT.fullmatch, folders))
        # A folder marker is enough to be listed.
        filled = await self._client.every(self._volume("").holds_files, names)
        return [name for name, has_files in zip(names, filled, strict=True) if has_files]

    async def _empty(self, prefix: str) -> None:
        """Remove every key, including those that a scan leaves out."""
        delete = partial(self._writer.delete, expect=Expect.ANYTHING)
        for _ in range(MAX_LEVELS):  # MinIO lists `a/b` only once an object `a` has gone.
            listing = pages(self._client, prefix)
            keys = [entry["Key"] async for page in listing for entry in page.get("Contents", ())]
            if not keys:
                return
            await self._writer.honoured()
            await self._client.every(delete, keys)
