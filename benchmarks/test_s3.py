"""grep on the Python docs in MinIO. Loopback has no latency for concurrent requests to hide."""

from contextlib import ExitStack

import pytest
from aiobotocore.httpsession import AIOHTTPSession

import scopefs
from benchmarks.downloads import PYTHON_DOCS, corpus
from benchmarks.ours import Scopefs

WORDS = ["asyncio", "deprecated", "Unicode", "generator", "socket"]
MODE = "files_with_matches"


@pytest.fixture(scope="module")
def url(locations):
    url = locations.new("s3")
    with scopefs.open_store(url) as store:
        store.scope("acme").write_many(corpus(PYTHON_DOCS))
    return url


def test_cold_grep_on_s3(url, locations, race, goals):
    client = locations.s3.client
    bucket, _, prefix = f"{url}/acme/".removeprefix("s3://").partition("/")

    def one_by_one(word):
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [
            key.removeprefix(prefix)
            for key in pages.search("Contents[].Key")
            if word.encode() in client.get_object(Bucket=bucket, Key=key)["Body"].read()
        ]

    with ExitStack() as stack:
        stores = {word: stack.enter_context(scopefs.open_store(url)) for word in WORDS}
        cold = {word: Scopefs(store.scope("acme")) for word, store in stores.items()}
        times = race(WORDS, lambda word: cold[word].grep(word, MODE), one_by_one)
    goals.faster("cold grep, s3", *times.medians, "boto3, one by one", at_least=3)


def test_warm_grep_on_s3(url, monkeypatch, goals):
    requests, send = [], AIOHTTPSession.send

    def record(session, request):
        requests.append(request.url)
        return send(session, request)

    with scopefs.open_store(url) as store:
        ours = Scopefs(store.scope("acme"))
        ours.grep("warm up")
        monkeypatch.setattr(AIOHTTPSession, "send", record)
        for word in WORDS:
            expected = [path for path, text in corpus(PYTHON_DOCS).items() if word in text]
            assert ours.grep(word, MODE) == sorted(expected)
    listings = sum("list-type=2" in request for request in requests)
    assert listings, "No request was recorded."
    others = len(requests) - listings
    counts = f"{listings} listings, {others} others"
    goals.add(f"requests of {len(WORDS)} warm greps, s3", counts, goal="no others", met=not others)
