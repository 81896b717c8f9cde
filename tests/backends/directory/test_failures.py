"""Whichever step the disk fails at, the result says what changed."""

import errno
import os
import shutil
import signal
import tempfile
from itertools import count
from pathlib import Path

import pytest

import scopefs
from tests.backends.directory.disk import call, listed, make_each_folder_a_disk, on_disk, spy
from tests.durability.processes import finish, start

STEPS = [
    *("open", "lstat", "fstat", "listdir", "pread", "readlink", "write", "utime", "fsync"),
    *("getxattr", "listxattr", "setxattr", "fchmod", "mkdir", "rmdir", "rename", "unlink"),
    "symlink",
]
BEFORE = {"docs/a.md": b"one\n", "docs/b.md": b"b\n", "c.md": b"c\n"}
CALLS = {
    "read": ("read_file", {"path": "docs/a.md"}),
    "create": ("write_file", {"path": "x/y/new.md", "content": "new"}),
    "append": ("write_file", {"path": "docs/a.md", "content": "two\n", "append": True}),
    "edit": ("edit_file", {"path": "docs/a.md", "old_string": "one", "new_string": "two"}),
    "delete": ("delete_file", {"path": "docs/a.md"}),
    "delete folder": ("delete_file", {"path": "docs", "recursive": True}),
    "move": ("move_file", {"source": "docs/a.md", "destination": "x/a.md"}),
    "move over": ("move_file", {"source": "docs/a.md", "destination": "c.md", "overwrite": True}),
    "move across disks": ("move_file", {"source": "docs/a.md", "destination": "x/a.md"}),
    "move folder": ("move_file", {"source": "docs", "destination": "x"}),
    "move link": ("move_file", {"source": "link.md", "destination": "x/link.md"}),
    "move link over": (
        "move_file",
        {"source": "link.md", "destination": "docs/b.md", "overwrite": True},
    ),
}
NOBODY = 65534


def state_of(root):
    return on_disk(root) | {
        str(path.relative_to(root)): os.readlink(path)
        for path in root.rglob("*")
        if path.is_symlink()
    }


def fill(root):
    shutil.rmtree(root)
    for path, data in BEFORE.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
        os.utime(root / path, ns=(1, 1))
    (root / "link.md").symlink_to("c.md")
    return state_of(root)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES, errno.EIO], ids=errno.errorcode.get)
@pytest.mark.parametrize("name", CALLS)
def test_a_failure_at_any_step_is_reported_truthfully(root, monkeypatch, name, code):
    tool, arguments = CALLS[name]
    if "across disks" in name:
        make_each_folder_a_disk(monkeypatch)

    def attempt(failing_step):
        steps = count()

        def fail(*_):
            if next(steps) == failing_step:
                raise OSError(code, os.strerror(code), str(root))

        with monkeypatch.context() as patch:
            spy(patch, STEPS, fail)
            return call(store.scope("acme"), tool, **arguments), next(steps)

    with scopefs.open_store(root.parent) as store:
        before = fill(root)
        success, steps = attempt(None)
        after = state_of(root)
        assert not success.is_error
        failures = 0
        for step in range(steps):
            if state_of(root) != before:
                fill(root)
            result, _ = attempt(step)
            now = state_of(root)
            assert str(root.parent) not in result.text
            assert not any(".scopefs" in path for path in now)
            if not result.is_error:
                # What may not be looked at is not visible, and a folder goes without that.
                assert now == after or (code == errno.EACCES and "folder" in name), step
                continue
            failures += 1
            assert result.error.code == "storage_error" or code == errno.EACCES, result.text
            admits_change = isinstance(result.error, scopefs.OutcomeUnknown)
            assert now == before or admits_change or "Stopped after" in result.text, result.text
            kept = [data for data in BEFORE.values() if data in after.values()]
            assert all(data in now.values() for data in kept)
        assert failures


def test_a_write_is_synced_before_and_after_it_shows(files, root, monkeypatch):
    files.write("a.md", "x")
    steps = []

    def note(name, arguments):
        steps.append(os.fstat(arguments[0]).st_ino if name == "sync" else name)

    spy(monkeypatch, ["rename"], note)
    spy(monkeypatch, ["fsync"], lambda _, arguments: note("sync", arguments))
    monkeypatch.setattr("sys.platform", "other")  # macOS syncs with a call of its own.
    files.write("x/y/b.md", "b")
    file, *folders = ((root / path).stat().st_ino for path in ("x/y/b.md", "", "x", "x/y"))
    assert steps[steps.index(file) :] == [file, "rename", *folders]


def test_short_writes_and_reads_are_carried_on(files, monkeypatch):
    write, pread = os.write, os.pread
    monkeypatch.setattr(os, "write", lambda file, data: write(file, data[:3]))
    monkeypatch.setattr(os, "pread", lambda file, length, at: pread(file, min(length, 3), at))
    files.write("a.md", "0123456789")
    assert files.read("a.md") == b"0123456789"


def test_a_store_whose_disk_has_gone_does_not_look_empty(root):
    with scopefs.open_store(root.parent) as store:
        store.scope("acme").write("a.md", "x")
        shutil.rmtree(root.parent)
        assert call(store.scope("acme"), "list_files").error.code == "storage_error"
        assert call(store.scope("acme"), "read_file", path="a.md").error.code == "storage_error"


@pytest.mark.parametrize("cleaner", ["next write", "next listing", "new process"])
def test_a_killed_writers_draft_is_never_listed_and_does_not_stay(files, root, cleaner):
    def die_writing():
        os.rename = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
        files.write("docs/a.md", "new")

    files.write("docs/a.md", "old")
    assert listed(files) == ["docs/a.md"]
    start(die_writing).process.join()
    assert sorted(on_disk(root).values()) == [b"new", b"old"]
    if cleaner == "next write":
        files.write("docs/a.md", "old")
    else:
        assert listed(files if cleaner == "next listing" else scopefs.open_folder(root)) == [
            "docs/a.md"
        ]
    assert on_disk(root) == {"docs/a.md": b"old"}


def test_machines_that_share_no_lock_never_swap_their_drafts(root, monkeypatch):
    files = scopefs.open_folder(root)
    drafts = set()
    spy(monkeypatch, ["rename"], lambda _, arguments: drafts.add(arguments[0]))
    for machine in ("one", "two"):
        monkeypatch.setattr(os, "uname", lambda name=machine: os.uname_result([name] * 5))
        files.write("a.md", machine)
    assert len(drafts) == 2


def test_real_permissions_are_respected_and_spoil_nothing_else():
    def as_an_ordinary_user():
        if os.geteuid() == 0:
            os.seteuid(NOBODY)
        with tempfile.TemporaryDirectory() as folder:
            root, files = Path(folder), scopefs.open_folder(folder)
            files.write_many(dict.fromkeys(["closed/a", "fixed/a", "frozen", "mute", "ok"], "x"))
            assert len(files.list()) == 5
            for path, mode in {"closed": 0, "fixed": 0o555, "frozen": 0o444, "mute": 0}.items():
                (root / path).chmod(mode)
            assert listed(files) == ["fixed/a", "frozen", "mute", "ok"]
            found = call(files, "grep", pattern="x", output_mode="files_with_matches")
            assert found.content["matches"] == ["fixed/a", "frozen", "ok"]
            for path in ("closed/a", "fixed/a", "frozen", "mute"):
                result = call(files, "edit_file", path=path, old_string="x", new_string="y")
                assert result.error.code == "storage_error"
                assert "permission denied" in result.text and folder not in result.text
            (root / "closed").chmod(0o755)
            assert "closed/a" in listed(files)

    with scopefs.open_store() as store:  # That user may not be able to import what this loads.
        store.scope("acme").write("a", "x")
        call(store.scope("acme"), "grep", pattern="x")
        call(store.scope("acme"), "edit_file", path="a", old_string="x", new_string="y")
    finish([start(as_an_ordinary_user)])
