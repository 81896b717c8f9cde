"""Other systems' branches, with those systems' answers faked."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

import scopefs
from tests.backends.directory.disk import on_disk, spy

AS_ON_WINDOWS = """
import os, sys
import pydantic, regex, sqlalchemy.dialects.sqlite, wcmatch.glob
import asyncio, ctypes, shutil, uuid, zoneinfo

sys.platform = "win32"
sys.modules["fcntl"] = None
for name in ("O_DIRECTORY", "O_NOFOLLOW", "O_NONBLOCK", "register_at_fork", "pread", "uname"):
    delattr(os, name)
import scopefs

for location in ("memory://", "sqlite:///files.db"):
    files = scopefs.open_store(location).scope("acme")
    files.write("a.md", "x")
    assert files.read("a.md") == b"x"
for open_it, location in ((scopefs.open_store, "store"), (scopefs.open_folder, ".")):
    try:
        open_it(location)
    except scopefs.StorageError as error:
        print(error)
"""


def test_on_windows_a_directory_is_refused_and_the_rest_works(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", AS_ON_WINDOWS], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.count("cannot be served on Windows") == 2, done.stderr
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("supported", [True, False])
def test_on_macos_a_sync_goes_past_the_drives_cache_where_it_can(root, monkeypatch, supported):
    def full_sync(descriptor, command):
        if not supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        syncs.append(command)

    syncs = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    spy(monkeypatch, ["fsync"], lambda *_: syncs.append("plain"))
    files = scopefs.open_folder(root)
    files.write("a.md", "x", content_type="application/x-mine")
    assert files.stat("a.md").content_type == "application/x-mine"
    assert set(syncs) == {"full" if supported else "plain"}


def test_a_change_of_case_is_safe_on_a_disk_that_ignores_case(root, monkeypatch):
    def ignoring_case(real):
        def function(name, *arguments, dir_fd=None):
            names = [] if dir_fd is None else os.listdir(dir_fd)
            name = next((each for each in names if each.lower() == name.lower()), name)
            return real(name, *arguments, dir_fd=dir_fd)

        return function

    files = scopefs.open_folder(root)
    files.write("readme.md", "x")
    with monkeypatch.context() as patch:
        for name in ("open", "lstat", "unlink"):
            patch.setattr(os, name, ignoring_case(getattr(os, name)))
        assert files.exists("README.md")
        files.move("readme.md", "README.md")
        files.move("README.md", "Readme.md", overwrite=True)
    assert on_disk(root) == {"Readme.md": b"x"}
