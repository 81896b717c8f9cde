"""Follows a volume through its log of recent changes.

A reader's place is a change's number together with its batch's random id. The number alone would
match again after `delete_tenant`, a restore from backup or a failover, and hide what differs.
"""

from collections.abc import Callable, Iterable

from scopefs.backends.sql.database import Database
from scopefs.backends.sql.session import Row
from scopefs.vfs.volume import Changes, FileInfo

AFTER_EVERY_CHANGE = 2**63 - 1


class SqlFeed:
    def __init__(
        self, database: Database, volume: str, scan: Callable[[], Iterable[FileInfo]]
    ) -> None:
        self._database = database
        self._volume = volume
        self._scan = scan
        self._place: Row | None = None

    def poll(self) -> Changes:
        if self._database.just_written == self._volume:  # No need to ask if anything changed.
            self._database.just_written = None
            if changes := self._catch_up(AFTER_EVERY_CHANGE):
                return changes
        rows = self._database.rows(self._database.sql.last_change, {"volume": self._volume})
        last = rows[0] if rows else ()
        if last == self._place:
            return Changes({}, complete=False)
        if last and (changes := self._catch_up(last[0])):
            return changes
        # The scan may be ahead of `last`. The next poll then repeats a change, which is harmless.
        files = {file.path: file for file in self._scan()} if last else {}
        self._place = last
        return Changes(files, complete=True)

    def _catch_up(self, last: int) -> Changes | None:
        """What changed since our place, or None if the log no longer holds that place."""
        if not self._place:
            return None
        span = {"volume": self._volume, "first": self._place[0], "last": last}
        rows = self._database.rows(self._database.sql.changes_between, span)
        if not rows or rows[0][:2] != self._place:
            return None
        files: dict[str, FileInfo | None] = {}
        for _, _, key, size, modified, version, content_type in rows[1:]:
            path = key[len(self._volume) :]
            files[path] = FileInfo(path, size, modified, version, content_type) if version else None
        self._place = rows[-1][:2]
        return Changes(files, complete=False)
