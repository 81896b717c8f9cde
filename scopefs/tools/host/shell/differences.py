"""Works out what a command did to its working folder, once no process is left to change it."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from scopefs.tools.host.shell.limits import ShellLimits
from scopefs.tools.host.shell.originals import DIGEST, Original
from scopefs.vfs.call import check_call
from scopefs.vfs.errors import ToolFailed
from scopefs.vfs.paths import ancestors, is_tidy


class Written(NamedTuple):
    size: int
    origin: str | None
    """The path whose file this was, or whose bytes it has, if those are no longer there."""
    is_intact: bool
    """Its bytes are still those of its origin."""


@dataclass
class Differences:
    written: dict[str, Written] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    special: list[str] = field(default_factory=list)
    """Links, pipes and sockets. What they took the place of does not count as deleted."""
    unnamable: list[str] = field(default_factory=list)
    """Folders that a scope cannot have, and that were not looked into."""


def differences(root: Path, originals: Mapping[str, Original], limits: ShellLimits) -> Differences:
    found = Differences()
    files = _plain_files(root, found, len(originals), limits)
    # Sparse files and hard links take no room in the folder, but they would in the scope.
    growth = sum(file.st_size for file in files.values())
    if growth - sum(original.info.size for original in originals.values()) > limits.written_bytes:
        raise limits.too_many_bytes()
    digests = {path: _digest(root / path, file) for path, file in files.items()}
    displaced = {path: old for path, old in originals.items() if digests.get(path) != old.digest}
    by_inode = {old.inode: path for path, old in displaced.items()}
    by_digest = {old.digest: path for path, old in displaced.items() if old.info.size}
    for path in sorted(files):
        if path in displaced or path not in originals:
            origins = by_inode.get(files[path].st_ino), by_digest.get(digests[path])
            origin = next((origin for origin in origins if origin not in (None, path)), None)
            is_intact = origin is not None and originals[origin].digest == digests[path]
            found.written[path] = Written(files[path].st_size, origin, is_intact)
    covered = set(found.special)
    found.deleted = [
        path
        for path in sorted(displaced.keys() - files.keys())
        if covered.isdisjoint([path, *ancestors(path)])
    ]
    return found


def _plain_files(
    root: Path, found: Differences, copied: int, limits: ShellLimits
) -> dict[str, os.stat_result]:
    files = {}
    for path, status in _walk(root, found):
        if stat.S_ISREG(status.st_mode):
            files[path] = status
        else:
            found.special.append(path)
        if len(files) + len(found.special) > copied + limits.written_files:
            raise limits.too_many_files()
    return files


def _walk(root: Path, found: Differences) -> Iterator[tuple[str, os.stat_result]]:
    if not root.is_dir():
        raise ToolFailed("It removed the working folder itself. Remove the files in it instead.")
    prefixes = [""]
    while prefixes:
        check_call()
        folder = root / (prefix := prefixes.pop())
        folder.chmod(stat.S_IRWXU)  # The command may have made it unreadable.
        for name in sorted(os.listdir(folder)):
            path, status = prefix + name, (folder / name).lstat()
            if not stat.S_ISDIR(status.st_mode):
                yield path, status
            elif is_tidy(path):
                prefixes.append(f"{path}/")
            else:
                found.unnamable.append(path)


def _digest(path: Path, status: os.stat_result) -> bytes:
    """Every file is read, because a command can set sizes and times to anything."""
    check_call()
    if not status.st_mode & stat.S_IRUSR:
        path.chmod(stat.S_IRUSR)
    with path.open("rb") as file:
        return hashlib.file_digest(file, DIGEST).digest()
