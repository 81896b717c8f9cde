"""Our reading of a listing gives what botocore's does."""

from contextlib import closing

import pytest

from scopefs.backends.s3 import S3Backend, listings, volume
from scopefs.testing import ODD_NAMES
from scopefs.vfs.volume import Expect


@pytest.mark.parametrize("server", ["moto", "minio", "seaweedfs"], indirect=True)
def test_a_listing_reads_as_it_does_with_botocore_alone(server, proxy, url, monkeypatch):
    options = {"storage_options": {"endpoint_url": proxy.endpoint}}
    monkeypatch.setattr(volume, "PAGE_KEYS", 7)
    read, entry = [], listings._entry
    monkeypatch.setattr(listings, "_entry", lambda *given: read.append(given) or entry(*given))
    with closing(S3Backend(url, **options)) as backend:
        for name in ODD_NAMES:
            backend.files("acme").put(name, name.encode(), None, Expect.ABSENT)
        read.clear()
        ours = backend.files("acme").scan()
    assert len(read) >= len(ours) == len(ODD_NAMES)
    monkeypatch.setattr(listings, "EVENT", "never")
    with closing(S3Backend(url, **options)) as backend:
        assert backend.files("acme").scan() == ours


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<ListBucketResult><Contents><Key>cut",
        b"<ListBucketResult><Contents><Key>bare</Key></Contents></ListBucketResult>",
        b"<Error><Code>SlowDown</Code></Error>",
    ],
)
def test_an_unexpected_reply_is_left_to_botocore(body):
    reply, result = {"body": body}, {}
    listings.take_contents(reply, result)
    assert (reply, result) == ({"body": body}, {})
