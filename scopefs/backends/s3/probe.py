"""Finds out which conditions a server honours, by trying them on a scratch object.

Servers that speak S3 differ here, and most ignore a condition that they do not know.
"""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from scopefs.backends.s3.client import Client
from scopefs.backends.s3.failures import Failure
from scopefs.backends.s3.objects import condition_for, version_of
from scopefs.vfs.volume import Expect, Expected

OTHER_VERSION = "0" * 32
ABANDONED_AFTER_SECONDS = 3600


@dataclass(frozen=True)
class Honoured:
    put: bool
    """A PUT does not replace an object that is not the one expected."""
    put_when_gone: bool = False
    """A PUT that expects a version does not recreate a deleted object."""
    delete: bool = False
    delete_when_gone: bool = False


async def probe(client: Client, prefix: str) -> Honoured:
    key = f"{prefix}{uuid.uuid4().hex}"
    try:
        return await _try_conditions(client, key)
    finally:
        with suppress(Failure):
            await client.send("delete_object", Key=key)
            await _sweep(client, prefix)


async def _try_conditions(client: Client, key: str) -> Honoured:
    async def refuses(operation: str, expect: Expected) -> bool:
        try:
            await client.request(operation, Key=key, **condition_for(expect))
        except Failure as failure:
            if not (failure.unmet or failure.unsupported):
                raise
            return failure.unmet
        return False

    version = version_of(await client.request("put_object", Key=key))
    if not (
        await refuses("put_object", Expect.ABSENT) and await refuses("put_object", OTHER_VERSION)
    ):
        return Honoured(put=False)
    try:
        delete = await refuses("delete_object", OTHER_VERSION)
        await client.request("delete_object", Key=key)
        delete_when_gone = delete and await refuses("delete_object", version)
    except Failure as failure:
        if failure.status != HTTPStatus.FORBIDDEN:
            raise
        return Honoured(put=True)  # These credentials may write but not delete.
    return Honoured(True, await refuses("put_object", version), delete, delete_when_gone)


async def _sweep(client: Client, prefix: str) -> None:
    """Remove the scratch objects of processes that were killed while they probed."""
    for entry in (await client.send("list_objects_v2", Prefix=prefix)).get("Contents", ()):
        if entry["LastModified"].timestamp() < time.time() - ABANDONED_AFTER_SECONDS:
            await client.send("delete_object", Key=entry["Key"])
