"""What a store remembers stays within `cache_bytes`, and saves fetching where it can."""

import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import scopefs
from scopefs.vfs.cache import Cache
from scopefs.vfs.grep.corpus import MAX_CORPORA, corpus_of
from tests.fetches import watched_store

MIB = 1 << 20
PAGE = "some words to fill a line\n" * 400
CORPUS = {f"{number:03}.txt": f"{PAGE}number {number}." for number in range(120)}


def index_of(scope):
    return corpus_of(scope.tree.parts()[0]).index


def used_by(scope):
    return scope.tree.home.state.cache.used


def grep_repeatedly(scope):
    for _ in range(3):
        scope.grep("absent")
    return scope


def test_the_least_recently_used_entry_goes_first():
    cache = Cache(100_000)
    accounts = {name: cache.get(name, lambda account: account) for name in "abc"}
    for name in "ab":
        assert accounts[name].reserve(40_000)
    cache.get("a", None)
    cache.get("c", None).charge(40_000)
    assert [account.open for account in accounts.values()] == [True, False, True]
    assert not accounts["b"].reserve(1)
    assert cache.used == accounts["a"].used + accounts["c"].used


def test_scopes_of_one_store_fetch_only_what_has_changed():
    backend, store = watched_store({"a": "one", "b": "two"})
    store.scope("acme").grep("o")
    assert backend.take_fetched() == ["a", "b"]
    scopefs.open_store(backend).scope("acme").write("b", "four")
    backend.take_fetched()
    assert [match.text for match in store.scope("acme", read_only=True).grep("o")] == [
        "one",
        "four",
    ]
    assert backend.fetched == ["b"]


def test_text_that_the_store_wrote_is_not_fetched_back_unless_it_has_changed_again():
    backend, store = watched_store({"a": "one", "b": "two"})
    scope = grep_repeatedly(store.scope("acme"))
    scope.edit("a", "one", "once")
    scope.edit("b", "two", "too")
    scopefs.open_store(backend).scope("acme").write("b", "four")
    backend.take_fetched()
    assert [match.text for match in scope.grep("o")] == ["once", "four"]
    assert backend.fetched == ["b"]


def test_text_is_not_shared_between_encodings():
    _, store = watched_store({"a": b"\xe9"})
    for encoding, text in [("cp1252", "é"), ("cp1251", "й")] * 2:
        assert store.scope("acme", legacy_encoding=encoding).grep(".")[0].text == text


def test_a_corpus_larger_than_the_cache_keeps_its_first_part():
    backend, store = watched_store(CORPUS, cache_bytes=MIB)
    scope = grep_repeatedly(store.scope("acme"))
    backend.take_fetched()
    assert len(scope.grep("number")) == len(CORPUS)
    assert backend.fetched == sorted(CORPUS)[-len(backend.fetched) :]
    assert len(backend.fetched) < len(CORPUS) / 2
    assert used_by(scope) <= MIB


def test_an_index_is_built_only_for_much_text_that_is_grepped_repeatedly():
    _, store = watched_store(CORPUS)
    scope = store.scope("acme")
    for _ in range(2):
        scope.grep("absent")
    before = used_by(scope)
    assert index_of(scope) is None
    assert [match.path for match in scope.grep(r"number 7\.")] == ["007.txt"]
    assert used_by(scope) == before + index_of(store.scope("acme")).weight
    assert index_of(grep_repeatedly(scope.restrict(deny=["0*"]))) is None


def test_many_small_files_get_an_index_if_it_fits():
    files = {f"{number}.txt": f"number {number}" for number in range(1000)}
    assert index_of(grep_repeatedly(watched_store(files, cache_bytes=4 * MIB)[1].scope("acme")))


def test_warm_builds_the_index_at_once():
    scope = watched_store(CORPUS)[1].scope("acme")
    scope.warm()
    assert index_of(scope)


def test_an_index_serves_no_scope_that_sees_less():
    _, store = watched_store({**CORPUS, "secret.txt": "hit", "long.txt": f"hit{PAGE}{PAGE}"})
    assert index_of(grep_repeatedly(store.scope("acme")))
    narrower = grep_repeatedly(store.scope("acme", deny=["secret*"], max_file_bytes=15_000))
    assert index_of(narrower)
    assert (narrower.grep("hit"), narrower.grep("hit").skipped) == ([], ["long.txt"])


def test_an_index_outlives_a_few_changes_and_is_replaced_after_many():
    scope = grep_repeatedly(watched_store(CORPUS)[1].scope("acme"))
    first, before = index_of(scope), used_by(scope)
    scope.write("000.txt", CORPUS["000.txt"].upper())
    assert index_of(grep_repeatedly(scope)) is first
    scope.write_many({path: text.upper() for path, text in CORPUS.items()})
    assert index_of(grep_repeatedly(scope)) not in (None, first)
    assert used_by(scope) == before


def test_text_that_no_index_can_take_does_not_cause_one_build_after_another():
    minified = {f"{number}.js": "x" * 500_000 for number in range(4)}
    scope = grep_repeatedly(watched_store({**CORPUS, **minified})[1].scope("acme"))
    first = index_of(scope)
    assert first
    assert index_of(grep_repeatedly(scope)) is first
    assert len(scope.grep("xxx")) == len(minified)


def test_the_memory_of_a_dropped_index_is_given_back():
    scope = grep_repeatedly(watched_store(CORPUS)[1].scope("acme"))
    without_index = used_by(scope) - index_of(scope).weight
    for number in range(MAX_CORPORA):
        scope.restrict(max_file_bytes=number).grep("absent")
    assert used_by(scope) == without_index


def test_greps_that_race_with_writes_and_indexing_see_every_finished_write():
    scope = watched_store(CORPUS)[1].scope("acme")

    def write_and_look(worker):
        for turn in range(15):
            scope.write(f"{worker:03}.txt", f"{PAGE}worker {worker} turn {turn}")
            assert [m.text for m in scope.grep(f"worker {worker}")] == [
                f"worker {worker} turn {turn}"
            ]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_and_look, range(4)))


def test_many_tenants_in_turn_stay_within_the_budget():
    store = scopefs.open_store(cache_bytes=MIB)
    for tenant in range(600):
        store.scope(tenant).write("a.txt", f"é{PAGE}")
    tracemalloc.start()
    try:
        for tenant in range(600):
            assert store.scope(tenant).grep("é")
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1.5 * MIB
