import os
import resource
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
import sqlalchemy as sa

from scopefs.backends.sql import SqlBackend
from scopefs.vfs.errors import OutcomeUnknown, StorageError
from scopefs.vfs.volume import Expect, Put
from tests.backends.sql.steps import put, start_child, succeeded, within

NOBODY = 65534


def test_a_full_disk_changes_nothing_and_says_so(sqlite_url, open_backend, make_engine):
    engine = make_engine(sqlite_url)
    sa.event.listen(engine, "connect", lambda made, _: made.execute("PRAGMA max_page_count = 100"))
    volume = open_backend(engine).files("acme")
    before = put(volume, "a")
    outcomes = volume.apply(
        [Put("b", b"small", None, Expect.ABSENT), Put("a", bytes(1 << 20), None, before.version)]
    )
    assert [type(outcome) for outcome in outcomes] == [StorageError, StorageError]
    assert "full" in outcomes[0].message
    assert volume.scan() == [before]
    assert put(volume, "b").size == 4


def test_a_disk_error_in_a_commit_is_not_called_a_success(sqlite_url):
    def work():
        volume = SqlBackend(sqlite_url).files("acme")
        before = put(volume, "a")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with pytest.raises(OutcomeUnknown):
            put(volume, "a", bytes(200_000))
        assert volume.stat("a") == before

    assert succeeded(start_child(work))


def test_a_held_lock_ends_a_write_with_the_call_and_lets_reads_by(
    tmp_path, sqlite_url, open_backend
):
    volume = open_backend(sqlite_url).files("acme")
    before = put(volume, "a")
    with closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with within(0.2), pytest.raises(StorageError, match="busy"):
            put(volume, "a")
        assert volume.stat("a") == before
    assert put(volume, "a") != before


@pytest.mark.parametrize("template", ["sqlite:///{}", "sqlite:///file:{}?mode=ro&uri=true"])
@pytest.mark.parametrize("writer_is_open", [False, True])
def test_a_read_only_file_in_a_read_only_folder_can_be_read(template, writer_is_open):
    def work():
        volume = SqlBackend(template.format(file)).files("acme")
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        assert volume.read("a").data == b"text"
        assert list(volume.follow().poll().files) == ["a"]
        with pytest.raises(StorageError, match="permission"):
            put(volume, "b")

    # Not pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "store.db")
        with closing(SqlBackend(f"sqlite:///{file}")) as writer:
            put(writer.files("acme"), "a")
        script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); "
        script += (
            "c.execute('PRAGMA schema_version'); " * writer_is_open + "print(flush=True); input()"
        )
        with Popen([sys.executable, "-c", script, file], stdin=PIPE, stdout=PIPE) as other:
            other.stdout.readline()
            for path in file.parent.iterdir():
                path.chmod(0o444)
            file.parent.chmod(0o555)
            assert succeeded(start_child(work))
            other.communicate(b"\n")


@pytest.mark.parametrize("name", ["notes.txt", "missing/store.db"])
def test_a_path_that_is_no_database_is_an_error_that_hides_the_path(tmp_path, name, open_backend):
    (tmp_path / "notes.txt").write_text("not a database" * 100)
    with pytest.raises(StorageError) as failure:
        put(open_backend(f"sqlite:///{tmp_path / name}").files("acme"), "a")
    assert name not in failure.value.message
    assert (tmp_path / "notes.txt").read_text() == "not a database" * 100
