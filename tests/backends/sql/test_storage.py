import random
import tracemalloc

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scopefs.backends.memory import MemoryBackend
from scopefs.backends.sql import SqlBackend
from scopefs.backends.sql.batch import FORGET_EVERY, REMEMBERED_CHANGES
from scopefs.backends.sql.tables import CHUNK_BYTES
from scopefs.vfs.call import attempts
from scopefs.vfs.errors import Conflict, UnsupportedFormat
from scopefs.vfs.volume import Delete, Expect, FileInfo, Move, Put
from tests.backends.sql.steps import FORK, put, start_child, succeeded, within

LARGE = random.Random(1).randbytes(3 * CHUNK_BYTES + 5)
EDGES = [0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 2 * CHUNK_BYTES, len(LARGE), 2**70]
PATHS = ["a", "a/b", "a/b/c", "a/d", "A", "a0", 'é "{,}😀', "NULL"]


@pytest.fixture
def backend(url, open_backend):
    return open_backend(url)


@pytest.fixture
def query(url, make_engine):
    engine = make_engine(url)

    def run(statement):
        with engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.scalar() if result.returns_rows else None

    return run


def many(count):
    return [Put(f"many/{number}", b"", None, Expect.ANYTHING) for number in range(count)]


@pytest.mark.parametrize("size", [0, CHUNK_BYTES, CHUNK_BYTES + 1, len(LARGE)])
def test_ranges_are_right_at_the_edges_of_chunks(backend, size):
    volume, data = backend.files("acme"), LARGE[:size]
    info = put(volume, "a", data)
    assert list(volume.read_many([info])) == [(info, data)]
    for start in EDGES:
        assert volume.read("a", start) == (info, data[start:])
        for length in EDGES:
            assert volume.read("a", start, length) == (info, data[start : start + length])


def test_a_ranged_read_loads_only_its_chunks(backend):
    volume = backend.files("acme")
    put(volume, "a", bytes(40 * CHUNK_BYTES))
    tracemalloc.start()
    volume.read("a", 20 * CHUNK_BYTES - 5, 10)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * CHUNK_BYTES


def test_chunks_go_when_their_file_does(backend, query):
    volume = backend.files("acme")
    for path in ("replaced", "deleted", "moved over", "moved"):
        info = put(volume, path, LARGE)
    put(volume, "replaced")
    volume.delete("deleted", Expect.ANYTHING)
    volume.move(info, "moved over", Expect.ANYTHING)
    assert volume.read("moved over").data == LARGE
    assert query("SELECT count(*) FROM scopefs_chunks") == 4
    backend.delete_tenant("acme")
    for table in ("files", "chunks", "changes"):
        assert query(f"SELECT count(*) FROM scopefs_{table}") == 0


def test_tenants_are_those_with_files(backend):
    for tenant in ("", "a", "a-b", "a0", "%41", "emptied"):
        put(backend.files(tenant), "x")
    put(backend.books("only-books"), "x")
    backend.files("emptied").delete("x", Expect.ANYTHING)
    assert sorted(backend.tenants()) == ["%41", "a", "a-b", "a0"]


@settings(max_examples=60)
@given(
    existing=st.lists(st.sampled_from(PATHS)),
    order=st.permutations(PATHS),
    kinds=st.lists(st.sampled_from(["put", "create", "delete", "move"]), max_size=4),
)
@example(existing=["a/b"], order=["a/b", "A", "a", "a0"], kinds=["delete", "put"])
@example(existing=["a"], order=["A", "a", "a/b", "a0"], kinds=["move", "put"])
@example(existing=[], order=["a/b", "A", "a", "a0"], kinds=["put", "put"])
def test_a_batch_does_what_its_steps_would_one_by_one(backend, existing, order, kinds):
    def result_on(volume):
        for path in existing:
            volume.apply([Put(path, path.encode(), None, Expect.ANYTHING)])
        steps = []
        for kind, path, other in zip(kinds, order[::2], order[1::2], strict=False):
            source = volume.stat(other) or FileInfo(other, 0, 0, "gone")
            choices = {
                "put": Put(path, b"new", "text/plain", Expect.ANYTHING),
                "create": Put(path, b"new", None, Expect.ABSENT),
                "delete": Delete(path, Expect.ANYTHING),
                "move": Move(source, path, Expect.ANYTHING),
            }
            steps.append(choices[kind])
        outcomes = [type(outcome) for outcome in volume.apply(steps)]
        return outcomes, {file.path: volume.read(file.path).data for file in volume.scan()}

    backend.delete_tenant("acme")
    assert result_on(backend.files("acme")) == result_on(MemoryBackend().files("acme"))


class TwoFeeds:
    """The first poll after a store's own write takes a short cut, and the second cannot."""

    def __init__(self, volume):
        self._feeds = volume.follow(), volume.follow()

    def poll(self):
        first, second = (feed.poll() for feed in self._feeds)
        assert first == second
        return first


def test_a_poll_names_only_what_changed(backend):
    volume = backend.files("acme")
    volume.apply(many(50))
    feed = TwoFeeds(volume)
    feed.poll()
    assert feed.poll() == ({}, False)
    edited = put(volume, "many/1")
    volume.delete("many/2", Expect.ANYTHING)
    assert feed.poll() == ({"many/1": edited, "many/2": None}, False)


@pytest.mark.parametrize("missed", [REMEMBERED_CHANGES - 1, REMEMBERED_CHANGES + 1])
def test_a_reader_far_behind_misses_nothing(backend, query, missed):
    volume = backend.files("acme")
    put(volume, "first")
    feed = TwoFeeds(volume)
    feed.poll()
    volume.apply(many(missed))
    assert set(feed.poll().files) >= {step.path for step in many(missed)}
    volume.apply(many(2 * FORGET_EVERY))
    assert query("SELECT count(*) FROM scopefs_changes") <= REMEMBERED_CHANGES + FORGET_EVERY


def test_a_tenant_made_again_repeats_neither_version_nor_place_in_the_feed(backend):
    volume = backend.files("acme")
    old = put(volume, "a")
    feed = TwoFeeds(volume)
    feed.poll()
    backend.delete_tenant("acme")
    new = put(volume, "a")
    assert new.version != old.version
    assert feed.poll() == ({"a": new}, True)


def test_a_newer_format_is_refused(backend, url, query, open_backend):
    put(backend.files("acme"), "a")
    query("UPDATE scopefs_format SET version = 2")
    volume = open_backend(url).files("acme")
    with pytest.raises(UnsupportedFormat, match="Upgrade"):
        volume.stat("a")
    with pytest.raises(UnsupportedFormat):
        put(volume, "b")


def count_up(volume, times):
    for _ in range(times):
        for _ in attempts():
            info = volume.stat("count")
            size, expect = (info.size, info.version) if info else (0, Expect.ABSENT)
            try:
                volume.put("count", bytes(size + 1), None, expect)
                break
            except Conflict:
                continue


def test_processes_that_start_together_on_an_empty_database_all_get_through(url, open_backend):
    options = {} if url.startswith("sqlite") else {"schema": "agents"}
    together = FORK.Barrier(8)

    def work():
        volume = SqlBackend(url, **options).files("acme")
        together.wait()
        with within(30):
            count_up(volume, 10)

    assert succeeded(*[start_child(work) for _ in range(8)])
    assert open_backend(url, **options).files("acme").stat("count").size == 80


@pytest.mark.parametrize("own_engine", [False, True])
def test_a_parent_and_its_children_share_a_backend(url, own_engine, open_backend, make_engine):
    volume = open_backend(make_engine(url) if own_engine else url).files("acme")
    count_up(volume, 1)
    children = [start_child(count_up, volume, 10) for _ in range(3)]
    count_up(volume, 10)
    assert succeeded(*children)
    assert volume.stat("count").size == 41


def test_a_childs_writes_last_after_its_parent_closes(url, open_backend):
    backend = SqlBackend(url)
    volume = backend.files("acme")
    put(volume, "parent")
    turn = FORK.Barrier(2, timeout=30)

    def work():
        put(volume, "before")
        turn.wait()
        turn.wait()
        put(volume, "after")

    child = start_child(work)
    turn.wait()
    backend.close()
    turn.wait()
    assert succeeded(child)
    assert len(open_backend(url).files("acme").scan()) == 3
