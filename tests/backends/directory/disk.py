"""Looks at a folder as other programs see it, and spies on the calls that reach it."""

import errno
import os
from pathlib import Path

import scopefs


def listed(files, folder=""):
    return [file.path for file in files.list(folder)]


def served(files):
    return {path: files.read(path) for path in listed(files)}


def on_disk(root):
    """Every regular file's bytes, drafts included, but not the bookkeeping."""
    paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {
        str(path.relative_to(root)): path.read_bytes()
        for path in paths
        if path.is_file() and not path.is_symlink() and ".scopefs" not in path.parts
    }


def call(files, tool, **arguments):
    return scopefs.Registry(scopefs.file_tools(files)).dispatch(tool, arguments)


def spy(monkeypatch, names, before):
    """Call `before(name, arguments)` ahead of each of these functions of `os`."""

    def watched(name, real):
        def function(*arguments, **options):
            before(name, arguments)
            return real(*arguments, **options)

        return function

    for name in names:
        if hasattr(os, name):
            monkeypatch.setattr(os, name, watched(name, getattr(os, name)))


def make_each_folder_a_disk(monkeypatch):
    def rename(source, name, *, src_dir_fd, dst_dir_fd, real=os.rename):
        if not os.path.sameopenfile(src_dir_fd, dst_dir_fd):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        real(source, name, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)

    monkeypatch.setattr(os, "rename", rename)
