"""Reading many files of a folder gives what reading each of them does."""

import os
from contextlib import closing

import pytest

import scopefs
from scopefs.backends.directory import DirectoryBackend

PATHS = ["a.md", "docs/a.md", "docs/b.md", "docs/c.md", "docs/empty.md", "z.md"]


@pytest.fixture
def volume(root):
    (root / "docs").mkdir()
    for path in PATHS:
        (root / path).write_text("" if "empty" in path else path)
    with closing(DirectoryBackend(root.parent)) as backend:
        yield backend.files("acme")


def alone(volume, path):
    try:
        return volume.read(path)
    except scopefs.Error as error:
        return type(error)


def together(volume, listed):
    results = volume.read_many(listed)
    return [type(result) if isinstance(result, scopefs.Error) else result for result in results]


def relink(path, target):
    path.rename(path.with_name("old"))
    path.symlink_to(target)


CHANGES = {
    "nothing": lambda root, outside: None,
    "grown": lambda root, outside: (root / "docs/a.md").write_text("much longer than it was"),
    "deleted": lambda root, outside: (root / "docs/b.md").unlink(),
    "file linked out": lambda root, outside: relink(root / "docs/a.md", outside / "a.md"),
    "folder linked out": lambda root, outside: relink(root / "docs", outside),
    "folder gone": lambda root, outside: (root / "docs").rename(outside / "docs"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_bulk_read_follows_what_happened_since_the_listing(volume, root, outside, change):
    listed = sorted(volume.scan())
    CHANGES[change](root, outside)
    assert together(volume, listed) == [alone(volume, path) for path in PATHS]


def test_a_folder_that_leaves_during_a_bulk_read_shows_nothing_new(
    volume, root, outside, monkeypatch
):
    listed, pread = sorted(volume.scan("docs")), os.pread

    def leave_and_read(*arguments):
        if (root / "docs").exists():
            (root / "docs").rename(outside / "docs")
            (outside / "docs/b.md").write_text("secret")
        return pread(*arguments)

    monkeypatch.setattr(os, "pread", leave_and_read)
    assert together(volume, listed)[1] is scopefs.NotFound
