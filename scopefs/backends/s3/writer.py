"""Conditional changes to objects, which tell the truth when a reply is lost.

Each write carries a random id in the object's metadata. After a failure that leaves the outcome
open, the object is looked at: our id means that the write landed, and the expected version means
that it is safe to send again. Anything else could be a rival's write before ours or on top of it,
so the outcome is unknown. It is never a `Conflict`, on which the caller would apply its edit again.
"""

import uuid
from collections.abc import Callable
from typing import Any

from scopefs.backends.s3.client import Client, Patience
from scopefs.backends.s3.failures import Failure
from scopefs.backends.s3.objects import (
    FOLDER_CONTENT_TYPE,
    NO_CONTENT_TYPE,
    Reply,
    condition_for,
    fits,
    state_of,
    version_of,
)
from scopefs.backends.s3.probe import Honoured, probe
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import (
    Conflict,
    Error,
    InvalidArguments,
    InvalidPath,
    OutcomeUnknown,
    ReadOnly,
)
from scopefs.vfs.volume import Expect, Expected

WRITE_ID = "scopefs-write"


class Writer:
    def __init__(self, client: Client, probe_prefix: str) -> None:
        self._client = client
        self._probe_prefix = probe_prefix
        self._honoured: Honoured | None = None

    async def honoured(self) -> Honoured:
        """What the server honours. Raises if that is too little to write safely."""
        self._honoured = self._honoured or await probe(self._client, self._probe_prefix)
        if not self._honoured.put:
            raise ReadOnly(
                "Nothing can be changed here: the storage server ignores conditional writes, so "
                "one change could silently undo another. Tell the user.",
                detail="the S3 server must honour If-Match and If-None-Match on PUT",
            )
        return self._honoured

    async def put(self, key: str, data: bytes, content_type: str | None, expect: Expected) -> str:
        """Store an object, and give its version."""
        if not fits(key):
            raise InvalidPath("The path is too long for this storage. Use a shorter one.")
        content_type = content_type or NO_CONTENT_TYPE
        if not (content_type.isascii() and content_type.isprintable()):
            raise InvalidArguments("A content type is plain ASCII, such as text/markdown.")
        if content_type == FOLDER_CONTENT_TYPE:
            raise InvalidArguments("That content type marks a folder here. Use another.")
        honoured = await self.honoured()
        write_id = uuid.uuid4().hex
        reply = await self._change(
            "put_object",
            key,
            expect,
            look_first=isinstance(expect, str) and not honoured.put_when_gone,
            landed=lambda found: _write_id_of(found) == write_id,
            Body=data,
            ContentType=content_type,
            Metadata={WRITE_ID: write_id},
            **condition_for(expect),
        )
        return version_of(reply)

    async def delete(self, key: str, expect: Expected) -> None:
        honoured = await self.honoured()
        if expect is Expect.ABSENT or not fits(key):
            return await self._require(key, expect)
        await self._change(
            "delete_object",
            key,
            expect,
            look_first=not honoured.delete_when_gone,
            landed=lambda found: found is None,
            **(condition_for(expect) if honoured.delete else {}),
        )
        return None

    async def _require(self, key: str, expect: Expected) -> None:
        if expect is not Expect.ANYTHING and state_of(await self._client.head(key)) != expect:
            raise Conflict

    async def _change(
        self,
        operation: str,
        key: str,
        expect: Expected,
        *,
        look_first: bool,
        landed: Callable[[Reply | None], bool],
        **parameters: Any,
    ) -> Reply:
        patience = Patience()
        in_doubt = in_flight = False
        try:
            while True:
                if look_first and not in_doubt:
                    await self._require(key, expect)
                try:
                    return await self._client.send(operation, Key=key, **parameters)
                except Failure as failure:
                    last = failure
                in_doubt |= last.may_have_landed
                in_flight |= last.may_land_later
                again = await patience.allows_retry(last)
                if in_doubt:
                    found = await self._client.head(key)
                    if landed(found):
                        return found or {}
                    if expect not in (Expect.ANYTHING, state_of(found)):
                        raise Conflict("another writer has changed the object since")
                    in_doubt = in_flight
                if last.unmet and expect is not Expect.ANYTHING:
                    raise Conflict
                if last.missing and landed(None):
                    return {}
                if not again:
                    raise last
                check_call()
        except (Failure, Error) as error:
            if not in_doubt:
                raise
            raise OutcomeUnknown(
                "Storage did not confirm the change, so it may or may not have been made. Read or "
                "list the file before you try again.",
                detail=f"{last}, then {error}",
            ) from None


def _write_id_of(reply: Reply | None) -> str | None:
    metadata = reply.get("Metadata", {}) if reply else {}
    return next((value for name, value in metadata.items() if name.lower() == WRITE_ID), None)
