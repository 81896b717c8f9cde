"""What real folders hold, and what other programs do to them."""

import errno
import os
import socket
import stat
import sys
import time

import pytest

import scopefs
from tests.backends.directory.disk import (
    call,
    listed,
    make_each_folder_a_disk,
    on_disk,
    served,
    spy,
)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def test_pipes_sockets_and_devices_are_never_opened(files, root, monkeypatch):
    monkeypatch.chdir(root)
    os.mkfifo("pipe")
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind("socket")
    if os.geteuid() == 0:
        os.mknod("device", stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
    special = os.listdir()
    os.symlink("pipe", "link")
    files.write("a.md", "x")
    opens = []
    spy(monkeypatch, ["open"], lambda _, arguments: opens.append(arguments[:2]))
    for name in [*special, "link"]:
        assert call(files, "read_file", path=name).error.code == "not_found"
        assert call(files, "delete_file", path=name).error.code == "not_found"
        assert call(files, "write_file", path=name, content="x").error.code == "not_allowed"
        with pytest.raises(scopefs.NotAllowed):
            files.move("a.md", name, overwrite=True)
    assert call(files, "grep", pattern="x").content["matches"] == ["a.md:1:x"]
    # With O_DIRECTORY, the kernel refuses anything else before it opens it.
    opened = {name for name, flags in opens if not flags & os.O_DIRECTORY}
    assert "a.md" in opened and opened.isdisjoint(special)


@pytest.fixture(params=["with attributes", "without attributes"])
def either_disk(request, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    if request.param == "without attributes":
        spy(monkeypatch, ["getxattr", "setxattr", "listxattr"], unsupported)


@pytest.mark.parametrize("mode", [0o600, 0o755, 0o664])
def test_mode_and_content_type_survive_edits_and_moves(either_disk, files, root, mode):
    files.write("old/a.txt", "one\n", content_type="application/x-mine")
    (root / "old/a.txt").chmod(mode)
    files.edit("old/a.txt", "one", "two")
    files.append("old/a.txt", "three\n")
    files.move("old/a.txt", "old/b.csv")
    files.move("old", "new")
    assert stat.S_IMODE((root / "new/b.csv").stat().st_mode) == mode
    assert files.stat("new/b.csv").content_type == "application/x-mine"
    files.delete("new", recursive=True)
    assert [*root.glob(".scopefs/types/*/*"), *root.parent.glob(".scopefs/types/acme/*")] == []


@linux_only
def test_owner_and_other_programs_attributes_survive_an_edit(files, root):
    path = root / "a.md"
    files.write("a.md", "one")
    os.setxattr(path, "user.tag", b"red")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    files.edit("a.md", "one", "two")
    assert os.getxattr(path, "user.tag") == b"red"
    assert (path.stat().st_uid, path.stat().st_gid) == owner


def test_a_disk_that_lets_nobody_set_times_or_modes_can_be_written(files, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    spy(monkeypatch, ["utime", "fchmod"], refuse)
    files.write("a.md", "one")
    files.edit("a.md", "one", "two")
    assert served(files) == {"a.md": b"two"}


def rewrite_unnoticeably(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def assert_noticed(files, rewrite, text):
    files.grep("x")
    version = files.stat("a.md").version
    rewrite(text)
    assert call(files, "grep", pattern=".+").content["matches"] == [f"a.md:1:{text}"]
    with pytest.raises(scopefs.Conflict):
        files.write("a.md", "lost", if_version=version)


def test_a_rewrite_of_the_same_size_and_time_is_noticed(files, root):
    (root / "a.md").write_text("v0")
    for text in ("v1", "v2"):
        assert_noticed(files, lambda text: rewrite_unnoticeably(root / "a.md", text), text)


class Coarse:
    """A status whose times are cut to a tick, as older kernels and some disks give them."""

    def __init__(self, status, tick):
        self._status, self._tick = status, tick

    def __getattr__(self, name):
        value = getattr(self._status, name)
        return value // self._tick * self._tick if name.endswith("time_ns") else value


@pytest.mark.parametrize(("tick", "rounds"), [(10**7, 10), (10**9, 1)], ids=["10 ms", "1 s"])
def test_a_rewrite_within_one_tick_of_the_clock_is_noticed(root, monkeypatch, tick, rounds):
    def coarse(real):
        return lambda *arguments, **options: Coarse(real(*arguments, **options), tick)

    monkeypatch.setattr(os, "lstat", coarse(os.lstat))
    monkeypatch.setattr(os, "fstat", coarse(os.fstat))
    files = scopefs.open_folder(root)
    (root / "a.md").write_text("v-")
    for number in range(rounds):
        assert_noticed(files, (root / "a.md").write_text, f"v{number}")


def test_our_own_writes_differ_even_if_the_clock_stands_still(files, monkeypatch):
    now = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now)
    assert len({files.write("a.md", f"{number:02}").version for number in range(20)}) == 20


def test_an_edit_keeps_what_another_program_wrote_meanwhile(files, root, monkeypatch):
    files.write("a.md", "one\n")
    pending = ["one\ntheirs\n"]
    spy(monkeypatch, ["write"], lambda *_: pending and (root / "a.md").write_text(pending.pop()))
    files.edit("a.md", "one", "two")
    assert on_disk(root) == {"a.md": b"two\ntheirs\n"}


@linux_only
def test_names_that_no_path_can_spell_are_passed_over_and_kept(files, root):
    odd = [os.fsdecode(b"caf\xe9"), "back\\slash", "new\nline", "/".join(["n" * 240] * 3)]
    odd += ["/".join("d" * 70), os.fsdecode(b"\xff/inside")]
    assert listed(files) == []
    for name in [*odd, "a.md"]:
        (root / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "docs" / name).write_text("x")
    assert listed(files) == listed(scopefs.open_folder(root)) == ["docs/a.md"]
    files.delete("docs", recursive=True)
    assert sorted(on_disk(root / "docs")) == sorted(odd)


def test_a_name_that_the_disk_cannot_hold_is_an_invalid_path(files, root, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENAMETOOLONG, "File name too long")

    spy(monkeypatch, ["rename"], refuse)
    assert call(files, "write_file", path="new/a", content="x").error.code == "invalid_path"
    assert os.listdir(root) == []


def test_empty_folders_give_way_to_a_file_and_full_ones_do_not(files, root):
    for folder in ("a/b/c", "moved/d", "full/empty"):
        (root / folder).mkdir(parents=True)
    os.mkfifo(root / "full/pipe")
    files.write("a", "a")
    files.move("a", "moved")
    with pytest.raises(scopefs.PathConflict):
        files.write("full", "x")
    assert on_disk(root) == {"moved": b"a"}
    assert (root / "full/empty").is_dir()


def test_a_write_lands_if_the_empty_folder_in_its_way_goes_meanwhile(files, root, monkeypatch):
    (root / "a").mkdir()
    spy(monkeypatch, ["open"], lambda _, given: given[0] == "a" and (root / "a").rmdir())
    files.write("a", "a")
    monkeypatch.undo()
    assert on_disk(root) == {"a": b"a"}


def test_reading_a_folder_creates_and_changes_nothing(root):
    (root / "a.md").write_text("hello\n")
    before = {path: path.stat().st_ctime_ns for path in (root, *root.rglob("*"))}
    files = scopefs.open_folder(root)
    for tool, arguments in [
        ("read_file", {"path": "a.md"}),
        ("list_files", {}),
        ("glob", {"pattern": "*"}),
        ("grep", {"pattern": "hello"}),
        ("search", {"query": "hello"}),
    ]:
        assert not call(files, tool, **arguments).is_error
    assert call(files, "read_file", path="new/b.md").error.code == "not_found"
    assert {path: path.stat().st_ctime_ns for path in (root, *root.rglob("*"))} == before


def test_a_store_inside_a_folder_shows_no_tenant(tmp_path):
    files = scopefs.open_folder(tmp_path)
    assert listed(files) == []
    with scopefs.open_store(tmp_path / "data") as store:
        store.scope("acme").write("a.md", "secret")
    assert listed(files) == []
    with pytest.raises(scopefs.NotAllowed):
        files.read("data/acme/a.md")


def test_a_newer_format_stops_the_very_next_write(root):
    with scopefs.open_store(root.parent) as store:
        for text in "ab":
            store.scope("acme").write("a.md", text)
        rewrite_unnoticeably(root.parent / ".scopefs/books/@/store", '{"format": 9}')
        with pytest.raises(scopefs.UnsupportedFormat):
            store.scope("acme").write("a.md", "c")


def test_a_call_on_one_file_does_the_same_work_among_many(root, monkeypatch):
    def calls_made(store):
        made, files = [], store.scope("acme")
        with monkeypatch.context() as patch:
            names = ["open", "lstat", "stat", "listdir", "scandir"]
            spy(patch, names, lambda name, _: made.append(name))
            for tool, arguments in [
                ("write_file", {"path": "a.md", "content": "one"}),
                ("read_file", {"path": "a.md"}),
                ("edit_file", {"path": "a.md", "old_string": "one", "new_string": "two"}),
                ("move_file", {"source": "a.md", "destination": "b.md"}),
                ("delete_file", {"path": "b.md"}),
            ]:
                assert not call(files, tool, **arguments).is_error
        return made

    with scopefs.open_store(root.parent) as store:
        calls_made(store)
        alone = calls_made(store)
        for number in range(200):
            (root / f"{number}.md").touch()
            (root.parent / f"tenant{number}").mkdir()
        assert calls_made(store) == alone
    assert "listdir" not in alone and "scandir" not in alone


@pytest.mark.parametrize("destination", ["new/b.md", "other/taken.md"])
def test_a_move_to_another_disk_keeps_mode_and_content_type(files, root, monkeypatch, destination):
    files.write("old/a.md", "private", content_type="text/x-mine")
    files.write("other/taken.md", "public")
    (root / "old/a.md").chmod(0o700)
    make_each_folder_a_disk(monkeypatch)
    files.move("old/a.md", destination, overwrite=True)
    assert on_disk(root) == {"other/taken.md": b"public", destination: b"private"}
    assert (root / destination).stat().st_mode & 0o777 == 0o700
    assert files.stat(destination).content_type == "text/x-mine"
    assert not (root / "old").exists()
