import pytest

import scopefs
from tests.backends.s3.proxy import Proxy
from tests.servers.s3 import BUCKET, url_on


class Objects:
    """What another program sees and does under a prefix."""

    def __init__(self, server, url):
        self.client = server.client
        self.prefix = url.removeprefix(f"s3://{BUCKET}/") + "/"

    def put(self, key, data=b"", **parameters):
        self.client.put_object(Bucket=BUCKET, Key=self.prefix + key, Body=data, **parameters)

    def get(self, key):
        return self.client.get_object(Bucket=BUCKET, Key=self.prefix + key)["Body"].read()

    def delete(self, key):
        self.client.delete_object(Bucket=BUCKET, Key=self.prefix + key)

    def keys(self):
        listing = self.client.list_objects_v2(Bucket=BUCKET, Prefix=self.prefix)
        return sorted(each["Key"][len(self.prefix) :] for each in listing.get("Contents", ()))


@pytest.fixture
def server(request):
    """moto, unless the test is parametrized indirectly with another server's name."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'moto')}_server")


@pytest.fixture
def url(server, monkeypatch):
    return url_on(server, monkeypatch)


@pytest.fixture
def objects(server, url):
    return Objects(server, url)


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as running:
        yield running


def settled(store):
    """On a busy machine, opening may leave the probe and the store's mark to the first change."""
    store.delete_tenant("nobody")
    return store


@pytest.fixture
def store(url):
    with scopefs.open_store(url) as opened:
        yield settled(opened)


@pytest.fixture
def proxied_store(url, proxy):
    with scopefs.open_store(url, storage_options={"endpoint_url": proxy.endpoint}) as opened:
        yield settled(opened)
