"""`open_folder` on fsspec URLs."""

import functools
import io
import os
import stat
import tarfile
import threading
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from fsspec.registry import known_implementations

import scopefs
from scopefs.backends.fsspec import members

FILES = {"[id].tsx": b"brackets", "i.tsx": b"plain", "docs/a b.md": b"one\nrefund\n", "empty": b""}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files, mode="w", others=()):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
        for name, kind, target in others:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            archive.addfile(entry)
    return buffer.getvalue()


def inside(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def contents_of(scope):
    return {file.path: scope.read(file.path) for file in scope.list()}


def put(url, data):
    filesystem, path = fsspec.url_to_fs(url)
    filesystem.makedirs(filesystem._parent(path), exist_ok=True)
    filesystem.pipe_file(path, data)


@pytest.fixture
def memory():
    url = f"memory://{uuid.uuid4().hex}"
    yield url
    filesystem = fsspec.filesystem("memory")
    if filesystem.exists(url):
        filesystem.rm(url, recursive=True)


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """`tmp_path`, through a driver that is taken for a server with links, like SFTP."""
    monkeypatch.setattr("scopefs.backends.fsspec.driver.Driver.disk_path", lambda self: None)
    return f"local://{tmp_path}"


@pytest.fixture(
    params=["memory", "local", "remote", "cached", "zip", "tar", "tgz", "nested", "objects"]
)
def publish(request, tmp_path, memory):
    """Stores files, or stores them again, and gives their URL."""
    kind, archive = request.param, str(tmp_path / "[1].archive")
    bucket = request.getfixturevalue("s3_url") if kind == "objects" else ""

    def folder(root, chain=""):
        return lambda files: (inside(root, files), chain + root)

    layouts = {
        "memory": folder(memory),
        "local": folder(f"local://{tmp_path}"),
        "remote": folder(request.getfixturevalue("remote") if kind == "remote" else ""),
        "cached": folder(memory, "simplecache::"),
        "objects": folder(bucket.replace("s3:", "s3a:")),
        "zip": lambda files: ({archive: zipped(files)}, f"zip://::{archive}"),
        "tar": lambda files: ({archive: tarred(inside("top", files))}, f"tar://top::{archive}"),
        "tgz": lambda files: ({archive: tarred(inside(".", files), "w:gz")}, f"tar::{archive}"),
        "nested": lambda files: (
            {f"{memory}/a.tar": tarred({"in.zip": zipped(files)})},
            f"zip://::tar://in.zip::{memory}/a.tar",
        ),
    }

    def store(files):
        stored, url = layouts[kind](files)
        for where, data in stored.items():
            put(where, data)
        return url

    return store


def test_files_are_listed_and_read_under_their_own_names(publish):
    files = scopefs.open_folder(publish(FILES))
    assert contents_of(files) == FILES
    assert [file.path for file in files.list("docs")] == ["docs/a b.md"]
    assert [files.read("i.tsx", *span) for span in [(1, 2), (3, 99), (99, 1)]] == [
        b"la",
        b"in",
        b"",
    ]
    assert {file.version for file in files.list("docs")} == {files.stat("docs/a b.md").version}
    for path in ("*.tsx", "i.tsx?versionId=null", "i.tsx/below"):
        with pytest.raises(scopefs.NotFound):
            files.read(path)
    with pytest.raises(scopefs.PathConflict):
        files.read("docs")


def test_a_change_of_the_same_size_shows_at_once(publish):
    files = scopefs.open_folder(publish({"a.md": b"one"}))
    assert len(files.grep("one")) == 1
    publish({"a.md": b"two", "b.md": b"two"})
    assert (len(files.grep("one")), len(files.grep("two"))) == (0, 2)
    assert contents_of(files) == {"a.md": b"two", "b.md": b"two"}


def test_threads_can_read_together(publish):
    expected = {f"{number}.md": b"%d" % number * 5000 for number in range(4)}
    files = scopefs.open_folder(publish(expected))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(files.read, [*expected] * 3)) == [*expected.values()] * 3


@pytest.fixture
def copy_of_a_store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    with scopefs.open_store(root) as store:
        store.scope("acme").write("a.md", "private")
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_a_copy_of_a_stores_root_is_refused(publish, copy_of_a_store):
    with pytest.raises(ValueError, match="root of a store"):
        scopefs.open_folder(publish(copy_of_a_store))


def test_a_store_below_the_folder_is_left_out(publish, copy_of_a_store):
    files = scopefs.open_folder(publish(inside("data", copy_of_a_store) | {"data.md": b"x"}))
    assert contents_of(files) == {"data.md": b"x"}
    with pytest.raises((scopefs.NotFound, scopefs.NotAllowed)):
        files.read("data/acme/a.md")


def test_the_scope_is_read_only_and_hides_secrets(memory):
    put(f"{memory}/a.md", b"one")
    put(f"{memory}/.env", b"secret")
    files = scopefs.open_folder(memory, read_only=False)
    assert contents_of(files) == {"a.md": b"one"}
    assert "write_file" not in scopefs.Registry(scopefs.file_tools(files))
    with pytest.raises(scopefs.ReadOnly):
        files.write("a.md", "two")


def test_a_rewrite_within_one_tick_of_the_clock_is_seen(tmp_path, remote, monkeypatch):
    (file := tmp_path / "a.md").write_text("one")
    entry = fsspec.filesystem("file").info(file)
    real_info = type(fsspec.filesystem("file")).info

    def frozen(self, path, **options):
        return real_info(self, path, **options) | {k: entry[k] for k in ("mtime", "created")}

    monkeypatch.setattr("fsspec.implementations.local.LocalFileSystem.info", frozen)
    monkeypatch.setattr("scopefs.backends.fsspec.stamps.SETTLING_SECONDS", 600)
    files = scopefs.open_folder(remote)
    assert len(files.grep("one")) == 1
    file.write_text("two")
    assert len(files.grep("two")) == 1


@pytest.mark.parametrize("protocol, pack", [("zip", zipped), ("tar", tarred)])
def test_names_that_break_the_grammar_are_left_out(tmp_path, protocol, pack):
    names = ["top/ok", "top/../up", "../top/out", "/top/rooted", "top/a\\b", "top/tab\t", "topic/x"]
    (tmp_path / "a").write_bytes(pack(dict.fromkeys(names, b"x")))
    files = scopefs.open_folder(f"{protocol}://top", storage_options={"fo": tmp_path / "a"})
    assert contents_of(files) == {"ok": b"x"}
    with pytest.raises(scopefs.InvalidPath):
        files.read("../up")


def test_links_and_devices_in_archives_are_left_out(tmp_path):
    others = [("soft", tarfile.SYMTYPE, ".env"), ("hard", tarfile.LNKTYPE, ".env")]
    others.append(("pipe", tarfile.FIFOTYPE, ""))
    (tmp_path / "a.tar").write_bytes(tarred({".env": b"secret"}, others=others))
    link = zipfile.ZipInfo("soft")
    link.external_attr = stat.S_IFLNK << 16
    (tmp_path / "a.zip").write_bytes(zipped({link: b".env"}))
    for protocol in ("tar", "zip"):
        files = scopefs.open_folder(f"{protocol}://::{tmp_path}/a.{protocol}")
        assert files.list() == []
        assert not any(map(files.exists, ["soft", "hard", "pipe"]))


def test_links_on_a_server_lead_nowhere(tmp_path, remote):
    (tmp_path / "secret").write_text("secret")
    (root := tmp_path / "root").mkdir()
    (root / "file").symlink_to(tmp_path / "secret")
    (root / "folder").symlink_to(tmp_path)
    os.mkfifo(root / "pipe")
    files = scopefs.open_folder(f"{remote}/root")
    assert files.list() == files.list("folder") == []
    for path in ("file", "folder/secret", "pipe"):
        with pytest.raises(scopefs.NotFound):
            files.read(path)


@pytest.mark.parametrize(
    "url",
    ["local://{}/root", "simplecache::{}/root", "dir://root::{}", "asyncwrapper://::{}/root"],
)
def test_a_link_that_is_swapped_in_on_this_disk_is_not_followed(tmp_path, url, monkeypatch):
    def swap_and_open(path, *arguments, **options):
        if str(path).endswith("a.md") and not file.is_symlink():
            file.unlink()
            file.symlink_to(tmp_path / "secret")
        return real_open(path, *arguments, **options)

    (tmp_path / "secret").write_text("secret")
    put(str(file := tmp_path / "root/a.md"), b"public")
    files, real_open = scopefs.open_folder(url.format(tmp_path)), os.open
    assert contents_of(files) == {"a.md": b"public"}
    with pytest.raises(scopefs.ReadOnly):
        files.write("b.md", "new")
    monkeypatch.setattr(os, "open", swap_and_open)
    with pytest.raises(scopefs.NotAllowed):
        files.read("a.md")


def test_the_host_may_name_an_archive_through_a_link(tmp_path):
    (tmp_path / "v1.zip").write_bytes(zipped(FILES))
    (tmp_path / "latest.zip").symlink_to("v1.zip")
    assert contents_of(scopefs.open_folder(f"zip://::{tmp_path}/latest.zip")) == FILES


def test_a_zip_with_unmarked_utf8_names_shows_them_as_meant(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"cafXX.md": b"x"}).replace(b"fXX", "fé".encode()))
    assert contents_of(scopefs.open_folder(f"zip://::{tmp_path}/a.zip")) == {"café.md": b"x"}


def test_a_tar_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "MAX_UNPACKED_TAR_BYTES", 20_000)
    (tmp_path / "a.tgz").write_bytes(tarred({"a": bytes(30_000)}, "w:gz"))
    with pytest.raises(scopefs.TooLarge):
        scopefs.open_folder(f"tar://::{tmp_path}/a.tgz")


def test_a_missing_folder_or_a_file_is_an_error(publish):
    url = publish(FILES)
    first, separator, rest = url.partition("::")
    for name in ("missing", "i.tsx"):
        is_archive = first.startswith(("zip", "tar"))
        folder = f"{first if '://' in first else 'tar://'}/{name}{separator}{rest}"
        with pytest.raises(scopefs.NotFound):
            scopefs.open_folder(folder if is_archive else f"{url}/{name}")


def test_a_missing_driver_says_what_to_install(monkeypatch):
    driver = {"class": "no_such_module.FileSystem", "err": "Install nimbusfs"}
    monkeypatch.setitem(known_implementations, "nimbus", driver)
    for url in ("nimbus://bucket", "zip://::nimbus://bucket/a.zip"):
        with pytest.raises(ImportError, match="Install nimbusfs"):
            scopefs.open_folder(url)
    with pytest.raises(ValueError, match="not known: nowhere"):
        scopefs.open_folder("nowhere://bucket")


@pytest.fixture
def website(tmp_path):
    """A web server that, like many, ignores ranges."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_web_folder_cannot_be_left_by_an_encoded_name(tmp_path, website):
    for path in ("docs/a.md", "docs/sub/b.md", "docs/.env", "secret.md"):
        put(str(tmp_path / path), b"text")
    files = scopefs.open_folder(f"http://127.0.0.1:{website.server_port}/docs/")
    assert contents_of(files) == {"a.md": b"text", "sub/b.md": b"text"}
    assert not any(map(files.exists, ["%2e%2e/secret.md", "%2eenv", ".env?x", ".env#x"]))


def test_an_error_holds_no_url(tmp_path, website):
    (tmp_path / "a.zip").write_bytes(zipped(FILES))
    files = scopefs.open_folder(f"zip://::http://me:hunter2@127.0.0.1:{website.server_port}/a.zip")
    assert contents_of(files) == FILES
    tools = scopefs.Registry(scopefs.file_tools(files))
    for spoil in (lambda path: path.write_text("damaged"), os.unlink):
        spoil(tmp_path / "a.zip")
        result = tools.dispatch("read_file", {"path": "i.tsx"})
        assert result.error.code == "storage_error"
        assert not any(word in f"{result.text} {result.error}" for word in ("hunter2", "127.0"))
