"""Where a move is a copy and a delete, the moves of one tenant take turns."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Semaphore

import pytest

import scopefs
from scopefs.backends.directory import DirectoryBackend
from scopefs.vfs import leases
from scopefs.vfs.call import Call
from tests.watching import Watched, killed_at, raising

PATIENCE_SECONDS = 60


def contents(files):
    return {file.path: files.read(file.path) for file in files.list()}


@pytest.fixture
def backend():
    return Watched()


@pytest.fixture
def files(backend):
    files = scopefs.open_store(backend).scope("acme")
    files.write_many({"a": "same", "b": "same"})
    return files


@pytest.fixture
def rival(backend):
    """As in another process."""
    return scopefs.open_store(Watched(backend.inner)).scope("acme")


def test_a_move_back_waits_for_the_first_to_delete_its_source(backend, files):
    other, looks = Watched(backend.inner), Semaphore(0)
    rival = scopefs.open_store(other).scope("acme")
    other.after = lambda *request: request == ("books", "read", "moving") and looks.release()
    moves = []

    def start_the_rival():
        moves.append(pool.submit(rival.move, "b", "a", overwrite=True))
        assert looks.acquire(timeout=PATIENCE_SECONDS)

    with ThreadPoolExecutor(1) as pool:
        backend.once("before", "files", "delete", start_the_rival)
        files.move("a", "b", overwrite=True)
        moves[0].result()
    assert contents(files) == {"a": b"same"}
    assert backend.stored("acme") == {}


def test_a_slow_move_keeps_its_turn_and_a_wait_changes_nothing(backend, files, rival, monkeypatch):
    def note_renewal(*request):
        if request == ("books", "put", "moving"):
            renewals.release()

    def outlast_the_lease():
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3600)
        backend.after = note_renewal
        assert all(renewals.acquire(timeout=PATIENCE_SECONDS) for _ in range(2))
        with Call(deadline=time.monotonic() + 0.1), pytest.raises(scopefs.Timeout):
            rival.move("a", "c")

    renewals = Semaphore(0)
    monkeypatch.setattr(leases, "RENEWALS_PER_LEASE", 500)
    backend.once("before", "files", "delete", outlast_the_lease)
    files.move("a", "b", overwrite=True)
    assert contents(files) == {"b": b"same"}


def test_a_source_that_arrives_too_late_is_missing_and_no_conflict(backend, files, rival):
    backend.once("after", "files", "stat", lambda: rival.move("a", "c"))
    with pytest.raises(scopefs.NotFound):
        files.move("c", "d")


def test_a_killed_movers_lease_runs_out(tmp_path, monkeypatch):
    backend = Watched(DirectoryBackend(tmp_path))
    files = scopefs.open_store(backend).scope("acme")
    files.write("a", "one")
    assert killed_at(1, tmp_path, lambda store: store.scope("acme").move("a", "b"))
    assert list(backend.stored("acme")) == ["moving"]
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.2)
    files.move("a", "c")
    assert contents(files) == {"c": b"one"}


def test_a_lease_that_may_not_have_been_taken_is_no_change(backend, files):
    backend.once("after", "books", "put", raising(scopefs.OutcomeUnknown("lost")))
    with pytest.raises(scopefs.StorageError, match="nothing was changed"):
        files.move("a", "c")
    assert sorted(contents(files)) == ["a", "b"]


def test_a_lease_that_cannot_be_given_back_spoils_no_move(backend, files):
    backend.once("before", "books", "delete", raising(scopefs.StorageError("down")))
    files.move("a", "c")
    assert sorted(contents(files)) == ["b", "c"]
