"""Fetches whole objects with botocore's signer and connections, but without its request pipeline.

That pipeline costs more than the fetch itself, and would bound a cold grep by this process's CPU.
Only plain success is handled here. For anything else, the caller sends an ordinary request.
"""

from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from botocore.awsrequest import AWSPreparedRequest

from scopefs.backends.s3.objects import Reply
from scopefs.backends.s3.signing import BatchSigner


class Direct:
    """Good for one batch, since credentials expire."""

    def __init__(self, client: Any, bucket_url: str, credentials: Any) -> None:
        self._connections = client._endpoint.http_session
        self._bucket_url = bucket_url
        self._signer = credentials and BatchSigner(bucket_url, credentials, client.meta.region_name)
        self._refused = False

    @classmethod
    async def to(cls, filesystem: Any, bucket: str) -> "Direct":
        client = await filesystem.get_s3(bucket)
        sample = await client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "k"})
        credentials = client._get_credentials()
        frozen = credentials and await credentials.get_frozen_credentials()
        return cls(client, sample.partition("?")[0].removesuffix("k"), frozen)

    async def get(self, key: str) -> Reply | None:
        if self._refused:
            return None
        key = quote(key)
        headers = self._signer.headers_for(key) if self._signer else {}
        request = AWSPreparedRequest("GET", self._bucket_url + key, headers, None, False)
        response = await self._connections.send(request)
        if response.status_code != HTTPStatus.OK:
            # The bucket may need a header or a host that only the pipeline knows.
            self._refused = response.status_code != HTTPStatus.NOT_FOUND
            return None
        return {
            "Body": await response.content,
            "ETag": response.headers["ETag"],
            "ContentType": response.headers.get("Content-Type"),
            "LastModified": parsedate_to_datetime(response.headers["Last-Modified"]),
        }
