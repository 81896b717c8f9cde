"""Signs many GETs that differ in their key alone.

Most of botocore's time goes on putting a request's headers into their canonical form. So it signs
one sample in full, and each other request takes the sample's place in the last step.
"""

from typing import Any
from urllib.parse import urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest


class BatchSigner:
    """Good for a few minutes, since every signature bears the sample's time."""

    def __init__(self, bucket_url: str, credentials: Any, region: str) -> None:
        self._signer = S3SigV4Auth(credentials, "s3", region)
        self._sample = AWSRequest("GET", bucket_url)
        self._signer.add_auth(self._sample)
        self._headers = dict(self._sample.headers)
        self._authorization = self._headers["Authorization"].rpartition("=")[0]
        del self._sample.headers["Authorization"]
        self._start = f"GET\n{urlsplit(bucket_url).path}"
        self._end = self._signer.canonical_request(self._sample).removeprefix(self._start)

    def headers_for(self, quoted_key: str) -> dict[str, str]:
        text = self._signer.string_to_sign(self._sample, self._start + quoted_key + self._end)
        signature = self._signer.signature(text, self._sample)
        return {**self._headers, "Authorization": f"{self._authorization}={signature}"}
