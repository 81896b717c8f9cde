import io
import os
import stat
import struct
import tracemalloc
import zipfile
import zlib

import pytest

import scopefs
from tests.agent import contents_of
from tests.watching import Watched

FILES = {
    "a.md": b"\xef\xbb\xbfone\r\ntwo",
    "d/empty.txt": b"",
    "d/[x] 100%?.bin": bytes(range(256)),
    "é/日本語.md": b"\xff\xfe",
    ".env": b"KEY=1",
    ".gitignore": b"*.bin\n",
}


def filled(scope):
    scope.write_many(FILES)
    scope.write("a.md", FILES["a.md"], content_type="text/x-odd; charset=utf-8")
    return scope


def whole(scope):
    return {
        path: (data, scope.stat(path).content_type) for path, data in contents_of(scope).items()
    }


def skips(transfer):
    return {skipped.path: skipped.code for skipped in transfer.skipped}


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream


def zip_with_raw_names(names, extra=b""):
    """As programs make them that do not say what encoding their names are in."""
    members = [zipfile.ZipInfo(chr(ord("A") + n) * len(name)) for n, name in enumerate(names)]
    members[0].extra = extra
    data = zip_of(dict.fromkeys(members, "text")).getvalue()
    for member, name in zip(members, names, strict=True):
        data = data.replace(member.filename.encode(), name)
    return io.BytesIO(data)


class OneWay(io.RawIOBase):
    """Like a socket, it cannot seek."""

    def __init__(self, data=b""):
        self.held = io.BytesIO(data)
        self.write, self.readinto = self.held.write, self.held.readinto


@pytest.mark.parametrize("name", ["new/folder", "new/files.zip"])
def test_an_export_imports_again_with_its_bytes_and_content_types(scope, tmp_path, name):
    calls = []
    exported = scopefs.export_files(filled(scope), tmp_path / name)
    copy = scopefs.open_store().scope("copy")
    imported = scopefs.import_files(copy, tmp_path / name, progress=lambda *c: calls.append(c))
    assert whole(copy) == whole(scope)
    assert exported == imported
    assert (imported.files, imported.bytes) == (6, sum(map(len, FILES.values())))
    assert calls == [(6, 6)]


def test_a_zip_goes_through_streams_that_cannot_seek(scope):
    out, copy = OneWay(), scopefs.open_store().scope("copy")
    scopefs.export_files(filled(scope), out)
    scopefs.import_files(copy, OneWay(out.held.getvalue()))
    assert whole(copy) == whole(scope)


def test_a_tenant_is_copied_to_and_from_every_backend(any_store):
    first, last = scopefs.open_store(), scopefs.open_store()
    filled(first.scope("acme", max_file_bytes=2 << 20)).write("big.bin", bytes(2 << 20))
    first.scope("other").write("theirs.md", "")
    scopefs.copy_tenant(first, any_store, "acme")
    assert scopefs.copy_tenant(any_store, last, "acme", to_tenant="copy").skipped == []
    assert (whole(last.scope("copy")), any_store.tenants()) == (
        whole(first.scope("acme")),
        ["acme"],
    )


def test_an_export_holds_only_what_the_scope_shows(scope):
    manual = scopefs.open_store().scope("manual")
    manual.write("m.md", "manual")
    shown = filled(scope).restrict(allowed_extensions=[".md"], deny=["é"]).mount("docs", manual)
    stream = io.BytesIO()
    assert scopefs.export_files(shown, stream).skipped == []
    assert zipfile.ZipFile(stream).namelist() == ["a.md", "docs/m.md"]


def test_an_import_says_what_it_skipped_and_why(scope):
    scope.write_many({"taken.md": "mine", "folder.md/a.md": ""})
    link = zipfile.ZipInfo("link.md")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    expected = {
        "../up.md": "invalid_path",
        ".scopefs/x.md": "invalid_path",
        "a.exe": "not_allowed",
        "__MACOSX/d/._ok.md": "not_allowed",
        "taken.md": "already_exists",
        "folder.md": "path_conflict",
        "taken.md/below.md": "path_conflict",
        "./twice.md": "already_exists",
    }
    members = dict.fromkeys(expected, "x") | {"big.md": "x" * 11, link: "/etc", "twice.md": "2"}
    members |= {"d/": "", "e\\": "", "d\\windows.md": "w", "/rooted.md": "r"}
    narrow = scope.restrict(allowed_extensions=[".md"], max_file_bytes=10)
    report = scopefs.import_files(narrow, zip_of(members))
    assert skips(report) == expected | {"big.md": "too_large", "link.md": "not_allowed"}
    assert report.files == 3
    assert contents_of(scope) == {
        "d/windows.md": b"w",
        "folder.md/a.md": b"",
        "rooted.md": b"r",
        "taken.md": b"mine",
        "twice.md": b"2",
    }


def test_files_are_replaced_only_on_request_and_a_lookalike_makes_no_twin(scope, tmp_path):
    scope.write_many({"a.md": "old", "caf\u00e9.md": "old"})
    archive = zip_of({"a.md": "new", "cafe\u0301.md": "new"})
    assert scopefs.import_files(scope, archive).files == 0
    assert scopefs.import_files(scope, archive, overwrite=True).files == 2
    assert contents_of(scope) == {"a.md": b"new", "caf\u00e9.md": b"new"}
    scopefs.export_files(scope, tmp_path / "a.zip")
    with pytest.raises(scopefs.AlreadyExists):
        scopefs.export_files(scope, tmp_path / "a.zip")
    with pytest.raises(scopefs.ReadOnly):
        scopefs.import_files(scope.restrict(read_only=True), archive)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Re\u0301sume\u0301.txt", "資料/メモ.txt"]),
        ("cp437", ["Résumé.txt"]),
        ("cp850", ["Bücher.txt"]),
        ("cp850", ["relatório.pdf", "ação.txt"]),
        ("cp866", ["Документы/отчёт.txt"]),
        ("cp932", ["資料/報告書の一覧表.txt"]),
        ("gbk", ["新建文本文档.txt"]),
    ],
)
def test_names_in_an_unstated_encoding_are_read_as_meant(scope, encoding, names):
    scopefs.import_files(scope, zip_with_raw_names([name.encode(encoding) for name in names]))
    assert set(contents_of(scope)) == set(names)


def test_a_names_encoding_can_be_given_or_stated_beside_it(scope):
    raw = "Łódź.txt".encode("cp852")
    scopefs.import_files(scope.subtree("given"), zip_with_raw_names([raw]), name_encoding="cp852")
    field = struct.pack("<BL", 1, zlib.crc32(raw)) + "Łódź.txt".encode()
    extra = struct.pack("<HH", 0x7075, len(field)) + field
    scopefs.import_files(scope.subtree("stated"), zip_with_raw_names([raw], extra))
    assert list(contents_of(scope)) == ["given/Łódź.txt", "stated/Łódź.txt"]


@pytest.mark.parametrize("limit", [{"max_unpacked_bytes": 299}, {"max_unpacked_files": 2}])
def test_a_zip_that_unpacks_to_too_much_is_refused_whole(scope, limit):
    with pytest.raises(scopefs.TooLarge):
        scopefs.import_files(scope, zip_of(dict.fromkeys("abc", "x" * 100)), **limit)
    assert scope.list() == []


def test_an_import_that_would_pass_the_quota_writes_nothing():
    scope = scopefs.open_store(quota_files=299).scope("acme")
    with pytest.raises(scopefs.QuotaExceeded):
        scopefs.import_files(scope, zip_of({str(number): "" for number in range(300)}))
    assert scope.list() == []


def peak_bytes_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_file_that_lies_about_its_size_is_not_unpacked(scope, method):
    size = 16 << 20
    honest = zip_of({"bomb.md": bytes(size)}, method).getvalue()
    lying = io.BytesIO(honest.replace(struct.pack("<L", size), struct.pack("<L", 10)))
    report, peak = peak_bytes_of(lambda: scopefs.import_files(scope, lying))
    assert (list(skips(report)), scope.list()) == (["bomb.md"], [])
    assert peak < size / 4


@pytest.mark.parametrize("data", [b"", b"not a zip", zip_of({"a": "x"}).getvalue()[:-10]], ids=len)
def test_what_is_not_a_zip_is_refused(scope, data):
    with pytest.raises(scopefs.InvalidArguments):
        scopefs.import_files(scope, io.BytesIO(data))


def test_an_import_follows_no_link_out_and_opens_no_pipe(scope, tmp_path):
    source = tmp_path / "source"
    (source / "_hidden").mkdir(parents=True)
    for path in (tmp_path / "secret", source / "a.md", source / "_hidden/b.md", source / "a\\b"):
        path.write_text("text")
    (source / "out.md").symlink_to(tmp_path / "secret")
    (source / "up").symlink_to(tmp_path)
    (source / "in.md").symlink_to("a.md")
    os.mkfifo(source / "pipe")
    report = scopefs.import_files(scope.restrict(hide_hidden_paths=True), source)
    assert list(contents_of(scope)) == ["a.md", "in.md"]
    assert sorted(skips(report)) == ["_hidden/", "a\\b", "out.md", "pipe", "up"]


def test_a_stores_root_is_no_folder_to_import(scope, tmp_path):
    scopefs.open_store(tmp_path).scope("other").write("a.md", "theirs")
    with pytest.raises(ValueError, match="root of a store"):
        scopefs.import_files(scope, tmp_path)


def test_an_export_writes_through_no_link_out_of_its_target(scope, tmp_path):
    target, outside = tmp_path / "target", tmp_path / "outside"
    target.mkdir()
    outside.mkdir()
    (target / "d").symlink_to(outside)
    (target / "a.md").symlink_to(outside / "a.md")
    scope.write_many({"a.md": "", "b.md": "", "d/c.md": ""})
    report = scopefs.export_files(scope, target, overwrite=True)
    assert (sorted(skips(report)), report.files) == (["a.md", "d/c.md"], 1)
    assert os.listdir(outside) == []


def test_a_large_tenant_is_streamed(tmp_path, monkeypatch):
    for module in ("loading", "zipping"):
        monkeypatch.setattr(f"scopefs.transfer.{module}.BATCH_BYTES", 1 << 19)
    store = scopefs.open_store(tmp_path / "store")
    store.scope("acme").write_many({str(number): bytes(1 << 18) for number in range(64)})

    def round_trip():
        scopefs.export_files(store.scope("acme"), tmp_path / "a.zip")
        return scopefs.import_files(store.scope("copy"), tmp_path / "a.zip")

    report, peak = peak_bytes_of(round_trip)
    assert report.bytes == 16 << 20
    assert peak < report.bytes / 4


def test_a_large_file_that_changes_during_an_export_leaves_no_zip(tmp_path):
    backend, stream = Watched(), io.BytesIO()
    scope = scopefs.open_store(backend).scope("acme", max_file_bytes=9 << 20)
    scope.write("big.bin", bytes(9 << 20))
    for target in (tmp_path / "a.zip", stream):
        backend.once("after", "files", "read", lambda: scope.write("big.bin", bytes(9 << 20)))
        with pytest.raises(scopefs.Conflict):
            scopefs.export_files(scope, target)
    assert (os.listdir(tmp_path), zipfile.is_zipfile(stream)) == ([], False)
    scopefs.export_files(scope, tmp_path / "a.zip")
    assert zipfile.ZipFile(tmp_path / "a.zip").read("big.bin") == bytes(9 << 20)
