"""Files in SQLite or PostgreSQL."""

from scopefs.backends.sql.backend import SqlBackend

__all__ = ["SqlBackend"]
