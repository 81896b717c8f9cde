"""An index that has followed changes answers as a new one does."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.vfs.search import index


def test_every_kind_of_change_shows_at_once(any_store, found):
    scope = any_store.scope("acme")
    scope.write_many({"a.md": "walrus", "b.md": "ferret"})
    assert found(scope, "walrus") == ["a.md"]
    scope.edit("a.md", "walrus", "badger")
    assert (found(scope, "walrus"), found(scope, "badger")) == ([], ["a.md"])
    scope.move("a.md", "sett.md")
    assert found(scope, "badger") == found(scope, "sett") == ["sett.md"]
    scope.write("b.md", b"ferret\0")
    scope.delete("sett.md")
    assert found(scope, "badger ferret") == []


def test_another_programs_change_shows_at_once(tmp_path, found):
    (tmp_path / "a.md").write_text("walrus")
    (tmp_path / "link.md").symlink_to("a.md")
    scope = scopefs.open_folder(tmp_path)
    assert found(scope, "walrus") == ["a.md", "link.md"]
    (tmp_path / "a.md").write_text("ferret")
    assert (found(scope, "walrus"), found(scope, "ferret")) == ([], ["a.md", "link.md"])


def test_after_an_edit_only_that_file_is_fetched(backend):
    scope = scopefs.open_store(backend).scope("acme")
    scope.write_many({f"{n}.md": "walrus" for n in range(20)})
    scope.warm()
    backend.fetched.clear()
    scopefs.open_store(backend).scope("acme").write("7.md", "ferret")
    assert len(scope.search("walrus", limit=50)) == 19
    assert backend.fetched == ["7.md"]


@pytest.mark.parametrize("cache_bytes", [0, 1 << 20])
@pytest.mark.parametrize("fetches_before_the_change", [0, 1, 2])
def test_a_file_that_changes_during_a_search_is_never_shown_wrongly(
    backend, cache_bytes, fetches_before_the_change
):
    scope = scopefs.open_store(backend, cache_bytes=cache_bytes).scope("acme")
    scope.write("a.md", "old walrus")

    def change(path):
        if len(backend.fetched) == fetches_before_the_change:
            scope.write(path, "first\n\nthe new walrus")

    backend.before_fetch = change
    [hit] = scope.search("walrus")
    assert (hit.line, hit.snippet) in [(1, "old walrus"), (3, "the new walrus")]
    assert hit.snippet in scope.read("a.md").decode()


PATHS = st.sampled_from(["a.md", "b.txt", "d/a.md", "d/ant.md", "_e.md"])
TEXTS = st.lists(st.sampled_from(["ant ", "bee\n", "cow_bee ", "\0", "." * 700]), max_size=8)
VIEWS = st.sampled_from(
    [
        lambda scope: scope,
        lambda scope: scope.restrict(hide_hidden_paths=True, max_file_bytes=800),
        lambda scope: scope.subtree("d"),
    ]
)
SEARCHES = st.tuples(
    VIEWS, st.sampled_from(["ant", "bee cow", '"ant bee"']), st.sampled_from([None, "*.md", "d/"])
)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(PATHS, st.none() | TEXTS.map("".join), SEARCHES), min_size=5, max_size=25),
    st.sampled_from([0, 20_000, 1 << 20]),
)
def test_any_history_and_any_cache_give_the_answers_of_a_new_index(steps, cache_bytes):
    scope, files = scopefs.open_store(cache_bytes=cache_bytes).scope("acme"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "SPARE_PASSAGES", 1)
        for path, text, (view, *query) in steps:
            if text is not None:
                files[path] = text
                scope.write(path, text)
            elif files.pop(path, None) is not None:
                scope.delete(path)
            new = scopefs.open_store().scope("acme")
            new.write_many(files)
            hits, expected = view(scope).search(*query), view(new).search(*query)
            assert (hits, hits.skipped, hits.gaps) == (expected, expected.skipped, [])


def test_each_racing_writer_finds_what_it_has_just_written(scope, found):
    start = threading.Barrier(4)

    def work(writer):
        start.wait()
        for turn in range(1, 40):
            scope.write(f"{writer}.md", f"w{writer}t{turn} shared")
            assert found(scope, f"w{writer}t{turn}") == [f"{writer}.md"]
            assert found(scope, f"w{writer}t{turn - 1}") == []

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(found(scope, "shared")) == 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_searches_while_its_parent_is_embedding(found):
    parent, entered, leave = os.getpid(), threading.Event(), threading.Event()

    def embed(texts):
        if os.getpid() == parent:
            entered.set()
            leave.wait()
        return [[1.0]] * len(texts)

    scope = scopefs.open_store(embed=embed).scope("acme")
    scope.write("a.md", "walrus")
    with ThreadPoolExecutor() as pool:
        pool.submit(scope.warm)
        entered.wait()
        if (child := os.fork()) == 0:
            try:
                os._exit(found(scope, "walrus") != ["a.md"])
            finally:
                os._exit(2)
        leave.set()
    assert os.waitpid(child, 0)[1] == 0
