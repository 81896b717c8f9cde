import uuid
from pathlib import PurePosixPath

import pytest

import scopefs
from tests.agent import contents_of


def test_the_host_reads_back_what_it_wrote(store):
    files = store.scope("acme")
    written = files.write(PurePosixPath("d/a.bin"), b"\0\1\2")
    assert (files.read("d/a.bin"), files.read("d/a.bin", 1, 1)) == (b"\0\1\2", b"\1")
    assert files.stat("d/a.bin") == written
    [listed] = files.list("d")
    assert (listed.path, listed.size, listed.version) == ("d/a.bin", 3, written.version)
    assert listed.updated_at == written.updated_at
    assert [files.exists(path) for path in ("d/a.bin", "d", "b")] == [True, False, False]


def test_a_missing_file_is_also_a_file_not_found_error(scope):
    with pytest.raises(FileNotFoundError) as raised:
        scope.read("a")
    assert isinstance(raised.value, scopefs.Error)
    assert raised.value.code == "not_found"


def test_if_version_is_a_compare_and_swap(any_store):
    files = any_store.scope("acme")
    first = files.write("a", "1")
    second = files.write("a", "2", if_version=first.version)
    with pytest.raises(scopefs.Conflict):
        files.write("a", "3", if_version=first.version)
    with pytest.raises(scopefs.Conflict):
        files.delete("a", if_version=first.version)
    with pytest.raises(scopefs.InvalidArguments, match="folder has no version"):
        files.delete("a", recursive=True, if_version=second.version)
    files.delete("a", if_version=second.version)
    with pytest.raises(scopefs.Conflict):
        files.write("a", "3", if_version=second.version)


@pytest.mark.parametrize(
    "bad", [{"../x": ""}, {"big": "x" * 11}, {"ok/below": ""}, {"d": ""}, {"x": 5}, {".x": ""}]
)
def test_write_many_writes_nothing_if_one_file_is_refused(store, bad):
    files = store.scope("acme", max_file_bytes=10, hide_hidden_paths=True)
    files.write("d/a", "")
    with pytest.raises(scopefs.Error):
        files.write_many({"ok": "", **bad})
    assert files.glob("**") == ["d/a"]


def test_a_number_or_uuid_stands_for_its_text(store):
    key = uuid.UUID(int=7)
    store.scope(7).write("a", "")
    store.scope(key).write("b", "")
    assert (store.scope("7").glob("*"), store.scope(str(key)).glob("*")) == (["a"], ["b"])
    assert store.tenants() == [str(key), "7"]


@pytest.mark.parametrize("tenant", [None, "", True, 1.5, b"a", ["a"], "a" * 256, "A" * 86])
def test_anything_else_is_no_tenant(tenant):
    with pytest.raises((TypeError, ValueError)):
        scopefs.open_store().scope(tenant)


def test_deleting_a_tenant_leaves_the_others_and_needs_no_files(store):
    for tenant in ("acme", "acme2"):
        store.scope(tenant).write("a", tenant)
    store.delete_tenant("acme")
    store.delete_tenant("nobody")
    assert store.tenants() == ["acme2"]
    assert contents_of(store.scope("acme2")) == {"a": b"acme2"}
