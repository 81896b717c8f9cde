"""Whichever statement the database refuses, the result says what changed."""

import sqlite3
from itertools import count

import psycopg
import pytest

import scopefs
from scopefs.backends.sql.postgresql import _PostgresqlSession
from scopefs.backends.sql.sqlite_session import SqliteSession
from scopefs.backends.sql.tables import CHUNK_BYTES

LARGE = "x" * (CHUNK_BYTES + 1)
BEFORE = {"docs/a.md": LARGE, "docs/b.md": "one"}
CALLS = [
    ("write_file", {"path": "new.md", "content": LARGE}),
    ("write_file", {"path": "docs/a.md", "content": "!", "append": True}),
    ("edit_file", {"path": "docs/b.md", "old_string": "one", "new_string": "two"}),
    ("move_file", {"source": "docs/b.md", "destination": "docs/a.md", "overwrite": True}),
    ("move_file", {"source": "docs", "destination": "moved"}),
    ("delete_file", {"path": "docs", "recursive": True}),
]
REFUSALS = {
    "full": ("SQLITE_FULL", psycopg.errors.DiskFull),
    "permission": ("SQLITE_READONLY", psycopg.errors.InsufficientPrivilege),
}


def refuse(session, statement, cause):
    sqlite_name, postgresql_error = REFUSALS[cause]
    if isinstance(session, SqliteSession):
        error = sqlite3.OperationalError(statement)
        error.sqlite_errorname = sqlite_name
        raise error
    if statement == "COMMIT":
        session.roll_back()  # As the server does when it refuses one.
    raise postgresql_error(statement)


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_of_any_statement_says_why_and_changes_nothing(url, monkeypatch, cause):
    def failing(send):
        def method(session, statement, *arguments):
            if next(statements) == 0:
                refuse(session, statement, cause)
            return send(session, statement, *arguments)

        return method

    def state_of(files):
        return {file.path: files.read(file.path).decode() for file in files.list()}

    statements = count(1)
    for kind in (SqliteSession, _PostgresqlSession):
        for name in ("rows", "run", "command"):
            monkeypatch.setattr(kind, name, failing(getattr(kind, name)))
    with scopefs.open_store(url) as store:
        for tenant, call in enumerate(CALLS):
            files = store.scope(tenant)
            files.write_many(BEFORE)
            tools = scopefs.Registry(scopefs.file_tools(files))
            for step in count():
                statements = count(-step)
                result = tools.dispatch(*call)
                if not result.is_error:
                    break
                assert result.error.code == "storage_error" and cause in result.text, result.text
                assert "scopefs_" not in result.text
                assert state_of(files) == BEFORE
            assert step >= 5 and next(statements) <= 0
            statements = count(1)
            assert state_of(files) != BEFORE
