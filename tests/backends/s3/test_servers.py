"""Servers and credentials that can do less than AWS with full access."""

import pytest

import scopefs
from scopefs.backends.s3 import probe
from tests.backends.s3.proxy import refuse, relay
from tests.servers.s3 import BUCKET, READER_KEY, SECRET_KEY


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_a_server_that_ignores_a_condition_is_read_but_never_written(url, proxy, objects, header):
    def strip(exchange):
        del exchange.headers[header]
        relay(exchange)

    objects.put("acme/a.md", b"one")
    proxy.reset(strip)
    with scopefs.open_store(url, storage_options={"endpoint_url": proxy.endpoint}) as store:
        files = store.scope("acme")
        for change in (
            lambda: files.write("b.md", "new"),
            lambda: files.edit("a.md", "one", "two"),
            lambda: files.delete("a.md"),
            lambda: files.move("a.md", "b.md"),
            lambda: store.delete_tenant("acme"),
        ):
            with pytest.raises(scopefs.ReadOnly, match="ignores conditional writes"):
                change()
        assert files.read("a.md") == b"one"
    assert objects.keys() == ["acme/a.md"]


def test_a_probe_that_fails_is_tried_again_at_the_next_write(url, proxy):
    proxy.reset(lambda each: (refuse(403, "AccessDenied") if each.kind == "PUT" else relay)(each))
    with scopefs.open_store(url, storage_options={"endpoint_url": proxy.endpoint}) as store:
        proxy.reset()
        assert store.scope("acme").write("a.md", "one").size == 3


def test_a_store_that_opened_in_an_outage_is_marked_at_its_first_read(url, proxy, objects):
    objects.put("acme/a.md", b"private")
    proxy.reset(refuse(403, "AccessDenied"))
    with scopefs.open_store(url, storage_options={"endpoint_url": proxy.endpoint}) as store:
        proxy.reset()
        assert store.scope("acme").read("a.md") == b"private"
    with pytest.raises(ValueError, match="root of a store"):
        scopefs.open_folder(url)


def test_a_probe_clears_away_what_a_killed_one_left(url, objects, monkeypatch):
    objects.put(".scopefs/probes/abandoned")
    monkeypatch.setattr(probe, "ABANDONED_AFTER_SECONDS", -60)
    scopefs.open_folder(url).write("a.md", "one")
    assert objects.keys() == ["a.md"]


@pytest.mark.parametrize("server", ["moto", "minio", "seaweedfs"], indirect=True)
class TestRivals:
    """MinIO ignores the conditions that catch these, so the object is looked at just before."""

    def test_an_edit_does_not_bring_back_a_file_deleted_meanwhile(self, store, objects):
        def delete_meanwhile(data):
            objects.delete("acme/a.md")
            return b"back"

        objects.put("acme/a.md", b"one")
        with pytest.raises(scopefs.NotFound):
            store.scope("acme").update("a.md", delete_meanwhile)
        assert store.scope("acme").list() == []

    def test_a_move_takes_along_an_edit_made_while_it_copied(self, proxied_store, proxy, objects):
        def edit_meanwhile(exchange):
            objects.put("acme/a.md", b"edited")
            relay(exchange)

        objects.put("acme/a.md", b"one")
        proxy.spoil_first("PUT", "b.md", edit_meanwhile)
        files = proxied_store.scope("acme")
        files.move("a.md", "b.md")
        assert {file.path: files.read(file.path) for file in files.list()} == {"b.md": b"edited"}


@pytest.mark.parametrize("server", ["seaweedfs"], indirect=True)
@pytest.mark.parametrize("marked", [True, False])
def test_read_only_credentials_are_enough_to_read(url, objects, marked):
    if marked:
        with scopefs.open_store(url) as store:
            store.scope("acme").write("a.md", "old")
    objects.put("acme/a.md", b"refund\n")
    options = {"key": READER_KEY, "secret": SECRET_KEY}
    with scopefs.open_store(url, storage_options=options) as store:
        assert store.tenants() == ["acme"]
        tools = scopefs.Registry(scopefs.file_tools(store.scope("acme", read_only=True)))
        assert "refund" in tools.dispatch("read_file", {"path": "a.md"}).text
        for name, arguments in {
            "list_files": {},
            "glob": {"pattern": "*"},
            "grep": {"pattern": "refund"},
            "search": {"query": "refund"},
        }.items():
            assert "a.md" in tools.dispatch(name, arguments).text
        with pytest.raises(scopefs.StorageError, match="refused permission"):
            store.scope("acme").write("b.md", "new")


@pytest.mark.parametrize("server", ["moto", "minio", "seaweedfs"], indirect=True)
def test_a_missing_bucket_is_an_error_and_is_not_created(server, url):
    with scopefs.open_store("s3://no-such-bucket/prefix") as store:
        files = store.scope("acme")
        for call in (files.list, lambda: files.read("a"), lambda: files.write("a", "one")):
            with pytest.raises(scopefs.StorageError, match="does not exist"):
                call()
    with pytest.raises(scopefs.StorageError, match="does not exist"):
        scopefs.open_folder("s3://no-such-bucket/prefix")
    assert [bucket["Name"] for bucket in server.client.list_buckets()["Buckets"]] == [BUCKET]
