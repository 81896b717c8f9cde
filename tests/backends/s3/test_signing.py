"""A batch's signatures are the ones that botocore gives each request by itself."""

from datetime import datetime
from unittest.mock import patch
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import ReadOnlyCredentials
from hypothesis import given
from hypothesis import strategies as st

from scopefs.backends.s3.signing import BatchSigner

BUCKET_URLS = ["http://127.0.0.1:9000/bucket/", "https://bucket.s3.example/"]


@given(st.sampled_from(BUCKET_URLS), st.text(min_size=1), st.sampled_from([None, "a+token/=="]))
def test_a_batch_is_signed_as_botocore_signs_each_request(bucket_url, key, token):
    credentials = ReadOnlyCredentials("dummy", "dummy-secret", token)
    request = AWSRequest("GET", bucket_url + quote(key))
    with patch("botocore.auth.get_current_datetime", lambda: datetime.fromisoformat("2030-01-02")):
        S3SigV4Auth(credentials, "s3", "eu-west-1").add_auth(request)
        signer = BatchSigner(bucket_url, credentials, "eu-west-1")
    assert signer.headers_for(quote(key)) == dict(request.headers)
