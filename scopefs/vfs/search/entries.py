"""What an index knows a file by."""

from typing import NamedTuple

from scopefs.vfs.volume import FileInfo


class Entry(NamedTuple):
    name: str
    """The path below the index's folder, which is the same wherever that is mounted."""
    key: str
    version: str

    def holds(self, file: FileInfo) -> bool:
        return self.version == file.version and self.key == file.path
