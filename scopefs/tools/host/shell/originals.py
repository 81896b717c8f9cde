"""Copies a scope's visible files into a working folder, and remembers what each one was."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scopefs.tools.host.shell.limits import ShellLimits
from scopefs.vfs.batches import batches
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import Error, NotFound, TooLarge
from scopefs.vfs.formats.documents import is_document, kind_named
from scopefs.vfs.paths import ancestors
from scopefs.vfs.texts import BATCH_BYTES, BATCH_FILES
from scopefs.vfs.tree import Tree
from scopefs.vfs.volume import Blob, FileInfo, Linked, Volume

DIGEST = "sha256"


class Original(NamedTuple):
    info: FileInfo
    digest: bytes
    inode: int
    is_link: bool
    """In the scope. Its copy is a plain file."""
    is_document: bool


def holds_document(path: str, data: bytes) -> bool:
    kind = kind_named(path)
    return kind is not None and is_document(kind, data)


@dataclass(frozen=True)
class Inputs:
    by_volume: list[tuple[Volume, list[tuple[str, FileInfo]]]]
    size: int
    count: int

    @classmethod
    def of(cls, tree: Tree, path: str, limits: ShellLimits) -> "Inputs":
        folder = tree.find_folder(tree.tidy_folder(path))
        by_volume = [
            (mount.drive.volume, [(name, view.files[name]) for name in view.inside(folder, "")])
            for mount, _, view in tree.parts(folder)
        ]
        sizes = [file.size for _, files in by_volume for _, file in files]
        if folder and not sizes and not tree.is_mount_point(folder):
            raise tree.empty_folder(folder)
        if len(sizes) > limits.input_files or sum(sizes) > limits.input_bytes:
            raise TooLarge(
                f"There are {len(sizes):,} files of {sum(sizes):,} bytes, and a command can be "
                f"given at most {limits.input_files:,} files and {limits.input_bytes:,} bytes. "
                "Set `folder` to a smaller part."
            )
        return cls(by_volume, sum(sizes), len(sizes))

    def copy_to(self, folder: Path, owner: int | None) -> dict[str, Original]:
        originals = {}
        made: set[str] = set()
        for path, listed, blob in self._fetch():
            try:
                for parent in ancestors(path):
                    if parent not in made:
                        (folder / parent).mkdir(exist_ok=True)
                        _give(folder / parent, owner)
                        made.add(parent)
                inode = _write(folder / path, blob, owner)
            except FileExistsError:
                continue  # A bucket can hold both `a` and `a/b`, which no disk can.
            digest = hashlib.new(DIGEST, blob.data).digest()
            kinds = listed.link is not None, holds_document(path, blob.data)
            originals[path] = Original(blob.info, digest, inode, *kinds)
        return originals

    def _fetch(self) -> Iterator[tuple[str, FileInfo, Blob]]:
        for volume, files in self.by_volume:
            for batch in batches(files, lambda entry: entry[1].size, BATCH_FILES, BATCH_BYTES):
                blobs = volume.read_many([file for _, file in batch])
                for (path, listed), blob in zip(batch, blobs, strict=True):
                    check_call()
                    if not isinstance(blob, Error):
                        yield path, listed, blob
                    elif not isinstance(blob, NotFound | Linked):
                        raise blob


def _write(path: Path, blob: Blob, owner: int | None) -> int:
    with path.open("xb") as file:
        file.write(blob.data)
    # A scope keeps no modes, and a script should still run on the day after it was written.
    path.chmod(0o755 if blob.data.startswith(b"#!") else 0o644)
    os.utime(path, (blob.info.modified, blob.info.modified))
    _give(path, owner)
    return path.stat().st_ino


def _give(path: Path, owner: int | None) -> None:
    if owner is not None:
        os.chown(path, owner, owner)
