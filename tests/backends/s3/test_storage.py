"""A store or folder in a bucket that other programs use too."""

import gzip
import multiprocessing
import threading
from contextlib import closing

import pytest

import scopefs
from scopefs.backends.s3 import S3Backend, volume
from scopefs.backends.s3.client import Client
from scopefs.testing import ODD_NAMES
from scopefs.vfs.volume import Expect
from tests.backends.s3.proxy import drop_reply, refuse, relay
from tests.servers.s3 import BUCKET

on_every_server = pytest.mark.parametrize("server", ["moto", "minio", "seaweedfs"], indirect=True)


def paths_of(scope, folder=""):
    return [file.path for file in scope.list(folder)]


def test_files_lie_unchanged_under_the_encoded_tenant(store, objects):
    store.scope("Acme/x").write("docs/a b.md", b"one\r\n")
    assert objects.keys() == ["%41cme%2Fx/docs/a b.md", ".scopefs/books/@/store"]
    assert objects.get("%41cme%2Fx/docs/a b.md") == b"one\r\n"


@on_every_server
def test_another_programs_object_is_served_at_once_and_keeps_its_type(store, objects):
    files = store.scope("acme")
    for word in ("one", "two"):
        objects.put("acme/a.txt", word.encode(), ContentType="text/x-theirs")
        assert len(files.grep(word)) == 1
    files.edit("a.txt", "two", "three")
    files.move("a.txt", "b.txt")
    assert files.stat("b.txt").content_type == "text/x-theirs"
    assert objects.get("acme/b.txt") == b"three"


@on_every_server
def test_an_object_that_was_uploaded_in_parts_can_be_edited(store, objects):
    where = {"Bucket": BUCKET, "Key": f"{objects.prefix}acme/a.md"}
    where["UploadId"] = objects.client.create_multipart_upload(**where)["UploadId"]
    tag = objects.client.upload_part(**where, PartNumber=1, Body=b"one")["ETag"]
    parts = {"Parts": [{"ETag": tag, "PartNumber": 1}]}
    objects.client.complete_multipart_upload(**where, MultipartUpload=parts)
    files = store.scope("acme")
    assert files.list()[0].version == files.stat("a.md").version
    files.edit("a.md", "one", "two")
    assert files.read("a.md") == b"two"


def test_a_compressed_object_is_served_as_it_is_stored(store, objects):
    data = gzip.compress(b"one")
    objects.put("acme/a.js", data, ContentEncoding="gzip")
    assert store.scope("acme").read("a.js") == data


@pytest.mark.parametrize("expires", ["0", "-1", "never", "2030-01-01"])
def test_an_odd_expiry_date_does_not_stop_a_read(proxied_store, proxy, objects, expires):
    def add_header(exchange):
        status, headers, body = exchange.forward()
        exchange.answer(status, headers | {"Expires": expires}, body)

    objects.put("acme/a.md", b"one")
    proxy.spoil_first("GET", "a.md", add_header)
    assert proxied_store.scope("acme").read("a.md") == b"one"


@on_every_server
def test_folder_markers_are_neither_files_nor_tenants(store, objects):
    for key in ("acme/", "acme/docs/", "acme/docs/a.md", "acme/empty/", "idle/"):
        objects.put(key)
    assert paths_of(store.scope("acme")) == ["docs/a.md"]
    assert store.tenants() == ["acme"]
    with pytest.raises(scopefs.NotFound):
        store.scope("acme").read("empty")
    with pytest.raises(scopefs.PathConflict):
        store.scope("acme").read("docs")
    store.scope("acme").write("empty/b.md", "x")
    assert paths_of(store.scope("acme"), "empty") == ["empty/b.md"]


@pytest.mark.parametrize("content_type", ["a/b\r\nX: y", "httpd/unix-directory"])
def test_a_content_type_that_a_server_would_misread_is_refused(store, content_type):
    with pytest.raises(scopefs.InvalidArguments):
        store.scope("acme").write("a.md", "", content_type=content_type)


def test_keys_that_no_path_can_name_are_left_out_but_go_with_their_tenant(store, objects):
    for key in ("a.md", "back\\slash", "tab\t", "docs//b", "marker/", ".scopefs-x"):
        objects.put(f"acme/{key}", b"")
    assert paths_of(store.scope("acme")) == ["a.md"]
    store.delete_tenant("acme")
    assert objects.keys() == [".scopefs/books/@/store"]


@pytest.mark.parametrize("server", ["moto", "minio"], indirect=True)
def test_objects_below_an_object_can_be_read_and_go_with_their_tenant(store, objects):
    for key in ("a", "a/b", "a/b/c"):
        objects.put(f"acme/{key}", b"x")
    assert store.scope("acme").read("a/b") == b"x"
    store.delete_tenant("acme")
    assert objects.keys() == [".scopefs/books/@/store"]


@on_every_server
def test_a_listing_follows_every_page(store, monkeypatch):
    monkeypatch.setattr(volume, "PAGE_KEYS", 3)
    names = sorted(f"{folder}{n} +%é" for folder in ("", "a/", "a-b/", "a/b/") for n in range(4))
    store.scope("acme").write_many(dict.fromkeys(names, b"x"))
    for tenant in "bcde":
        store.scope(tenant).write("a", "x")
    assert paths_of(store.scope("acme")) == names
    assert store.tenants() == ["acme", *"bcde"]
    store.delete_tenant("acme")
    assert paths_of(store.scope("acme")) == []


def test_a_path_too_long_for_a_key_is_refused(url):
    with scopefs.open_store(f"{url}/{'p' * 200}") as store:
        files, path = store.scope("t" * 255), "/".join(["n" * 230] * 3)
        with pytest.raises(scopefs.InvalidPath):
            files.write(path, "x")
        assert not files.exists(path)


def test_keys_in_the_url_are_refused_without_being_quoted():
    with pytest.raises(ValueError, match="storage_options") as raised:
        scopefs.open_store("s3://key:hunter2@bucket/prefix")
    assert "hunter2" not in str(raised.value)


def test_a_prefix_is_served_as_a_folder_and_reading_creates_nothing(url, proxy, objects):
    objects.put("docs/a.md", b"refund")
    objects.put("docs/.env", b"refund")
    objects.put("docs2/b.md", b"refund")
    files = scopefs.open_folder(f"{url}/docs/", storage_options={"endpoint_url": proxy.endpoint})
    assert paths_of(files) == ["a.md"]
    assert len(files.grep("refund")) == 1
    assert set(proxy.requests) <= {"GET", "HEAD", "LIST"}
    files.edit("a.md", "refund", "return")
    assert objects.keys() == ["docs/.env", "docs/a.md", "docs2/b.md"]


@pytest.mark.parametrize("scheme", ["s3", "s3a", "simplecache::s3"])
def test_the_root_of_a_store_is_not_served_as_a_folder(store, url, scheme):
    with pytest.raises(ValueError, match="root of a store"):
        scopefs.open_folder(url.replace("s3", scheme, 1))


def test_a_store_below_a_folder_is_not_served(url, objects):
    with scopefs.open_store(f"{url}/data") as store:
        store.scope("acme").write("a.md", "private")
    objects.put("data.md")
    files = scopefs.open_folder(url, respect_gitignore=False)
    assert paths_of(files) == ["data.md"]
    assert paths_of(files, "data/acme") == []
    for call in (files.read, files.stat, lambda path: files.write_many({path: "x", "b": "x"})):
        with pytest.raises(scopefs.NotAllowed):
            call("data/acme/a.md")


@pytest.mark.parametrize("server", ["minio", "seaweedfs"], indirect=True)
def test_a_bulk_read_takes_one_request_a_file_whatever_its_name(proxy, url, monkeypatch):
    with closing(S3Backend(url, storage_options={"endpoint_url": proxy.endpoint})) as backend:
        files = backend.files("%41cme")
        stored = [files.put(name, name.encode(), "a/b", Expect.ABSENT) for name in ODD_NAMES]
        proxy.reset()
        with monkeypatch.context() as patch:
            patch.delattr(Client, "request")  # A new botocore must not slow this down unnoticed.
            blobs = list(files.read_many(stored))
        assert proxy.requests == ["GET"] * len(stored)
        assert blobs == [files.read(name) for name in ODD_NAMES]


@pytest.mark.parametrize("fault", [drop_reply, refuse(403, "AccessDenied"), refuse(503, "Busy")])
def test_a_bulk_read_that_fails_is_sent_again_the_ordinary_way(
    proxied_store, proxy, objects, fault
):
    objects.put("acme/a.md", b"refund")
    proxy.spoil_first("GET", "a.md", fault)
    assert len(proxied_store.scope("acme").grep("refund")) == 1


@pytest.mark.parametrize("part", ["to", "get"])
def test_a_bulk_read_works_if_botocores_insides_change(store, objects, monkeypatch, part):
    async def broken(*arguments):
        raise AttributeError

    objects.put("acme/a.md", b"refund")
    monkeypatch.setattr(f"scopefs.backends.s3.direct.Direct.{part}", broken)
    assert len(store.scope("acme").grep("refund")) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_parent_and_child_both_go_on_after_a_fork(store):
    files = store.scope("acme")
    files.write("a.md", "parent\n")
    child = multiprocessing.get_context("fork").Process(target=files.append, args=("a.md", "child"))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert files.read("a.md") == b"parent\nchild"


async def test_a_call_works_inside_a_running_event_loop(store):
    store.scope("acme").write("a.md", "one")
    assert store.scope("acme").read("a.md") == b"one"


def test_a_cold_grep_fetches_files_together_and_a_warm_one_only_lists(
    proxied_store, proxy, objects
):
    together = threading.Barrier(8, timeout=30)

    def wait_for_the_others(exchange):
        if exchange.kind == "GET":
            together.wait()
        relay(exchange)

    for number in range(together.parties):
        objects.put(f"acme/{number}.md", b"refund")
    proxy.reset(wait_for_the_others)
    assert len(proxied_store.scope("acme").grep("refund")) == together.parties
    proxy.reset()
    assert len(proxied_store.scope("acme").grep("fund")) == together.parties
    assert proxy.requests == ["LIST"]


def test_each_call_makes_the_requests_that_the_manual_lists(proxied_store, proxy):
    tools = scopefs.Registry(scopefs.file_tools(proxied_store.scope("acme")))
    edit = {"path": "a.md", "old_string": "two", "new_string": "three"}
    made, listed = [], []
    for name, arguments, requests in [
        ("write_file", {"path": "a.md", "content": "one"}, "HEAD LIST GET PUT"),
        ("read_file", {"path": "a.md"}, "GET"),
        ("write_file", {"path": "a.md", "content": "two"}, "HEAD GET PUT"),
        ("write_file", {"path": "a.md", "content": "!", "append": True}, "GET GET PUT"),
        ("edit_file", edit, "GET GET PUT"),
        ("list_files", {}, "LIST"),
        ("glob", {"pattern": "*"}, "LIST"),
        (
            "move_file",
            {"source": "a.md", "destination": "b.md"},
            "HEAD HEAD LIST GET PUT GET PUT DELETE DELETE",
        ),
        ("delete_file", {"path": "b.md"}, "HEAD GET DELETE"),
    ]:
        proxy.reset()
        assert not tools.dispatch(name, arguments).is_error
        made.append((name, " ".join(proxy.requests)))
        listed.append((name, requests))
    assert made == listed
