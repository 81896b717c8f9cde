"""Searching when time, memory or storage falls short."""

import gc
import os
import threading
import tracemalloc

import pytest

import scopefs
from scopefs.vfs.call import Call


@pytest.mark.parametrize("given_as_failures", [(), scopefs.Timeout])
def test_a_search_that_runs_out_of_time_says_so_and_the_next_goes_on(backend, given_as_failures):
    backend.given_as_failures = given_as_failures
    scope = scopefs.open_store(backend).scope("acme")
    scope.write_many({f"{n:02}.md": "walrus" for n in range(25)})
    answers = []
    for _ in range(3):
        backend.allow_fetches(10)
        answers.append(scope.search("walrus", limit=99))
    assert [(len(hits), hits.truncated) for hits in answers] == [
        (10, True),
        (20, True),
        (25, False),
    ]
    assert "only 10 of 25 files" in answers[0].gaps[0]
    assert len(backend.fetched) == 25


def test_a_cancelled_search_stops(backend):
    scope = scopefs.open_store(backend).scope("acme")
    scope.write_many({f"{n}.md": "walrus" for n in range(9)})
    with pytest.raises(scopefs.Cancelled), Call(cancelled=lambda: len(backend.fetched) == 2):
        scope.search("walrus")
    assert len(backend.fetched) == 2


def test_a_file_that_storage_fails_to_give_is_named_and_tried_again(backend):
    scope = scopefs.open_store(backend).scope("acme")
    scope.write_many({"a.md": "walrus", "b.md": "walrus"})

    def fail(path):
        if path == "a.md":
            raise scopefs.StorageError("Storage is down.")

    backend.before_fetch = fail
    hits = scope.search("walrus")
    assert ([hit.path for hit in hits], hits.skipped, hits.gaps) == (["b.md"], ["a.md"], [])
    backend.before_fetch = bool
    hits = scope.search("walrus")
    assert (len(hits), hits.truncated) == (2, False)


def test_a_file_over_the_size_limit_is_named_even_if_it_is_indexed(scope):
    scope.write_many({"large.md": "walrus " * 99, "small.md": "walrus"})
    scope.warm()
    hits = scope.restrict(max_file_bytes=99).search("walrus")
    assert ([hit.path for hit in hits], hits.skipped) == (["small.md"], ["large.md"])


def test_the_index_takes_the_room_of_cached_text(backend):
    scope = scopefs.open_store(backend, cache_bytes=400_000).scope("acme")
    scope.write_many({f"{n}.md": f"walrus{' ' * 9000}" for n in range(20)})
    scope.grep("walrus")
    scope.search("walrus")
    backend.fetched.clear()
    assert scope.search("ferret") == []
    assert backend.fetched == []


def test_warm_reports_progress_up_to_the_total(backend):
    scope = scopefs.open_store(backend).scope("acme")
    scope.write_many({"a.bin": b"\0", **{f"{n}.md": "walrus" for n in range(5000)}})
    reports = []
    scope.warm(lambda *report: reports.append(report))
    assert (reports[0], reports[-1]) == ((0, 5001), (5001, 5001))
    assert len(reports) > 2
    assert reports == sorted(reports)
    backend.fetched.clear()
    assert (len(scope.search("walrus")), backend.fetched) == (10, [])


def memory_kept_by(work):
    work(0)
    gc.collect()
    tracemalloc.start()
    try:
        for turn in range(1, 150):
            work(turn)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def words(turn):
    return " ".join(f"w{turn}x{n}" for n in range(300))


@pytest.mark.parametrize("kind", ["tenants", "subtrees"])
def test_many_indexes_stay_within_the_cache(kind):
    store = scopefs.open_store(cache_bytes=200_000)
    scope_of = store.scope if kind == "tenants" else store.scope("acme").subtree
    for turn in range(150):
        scope_of(f"{turn}").write("a.md", words(turn))
    threads, descriptors = threading.active_count(), len(os.listdir("/dev/fd"))
    assert memory_kept_by(lambda turn: scope_of(f"{turn}").search(f"w{turn}x1")[0]) < 400_000
    assert threading.active_count() <= threads
    assert len(os.listdir("/dev/fd")) <= descriptors


def test_replaced_text_and_its_vectors_are_let_go():
    scope = scopefs.open_store(embed=lambda texts: [[1.0] * 256] * len(texts)).scope("acme")

    def replace(turn):
        scope.write("a.md", f"{words(turn)}\n{words(-turn)}")
        assert scope.search(f"w{turn}x1")

    assert memory_kept_by(replace) < 800_000
