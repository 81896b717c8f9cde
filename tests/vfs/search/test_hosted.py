"""A host's own searcher."""

import threading
import time

import pytest

import scopefs
from scopefs import Hit
from scopefs.vfs.call import Call


def listing(*paths):
    return lambda tenant, query, limit: [Hit(path, 3, f"{tenant}\n{query}") for path in paths][
        :limit
    ]


def scope_with(searcher, paths, **options):
    store = scopefs.open_store(searcher=searcher)
    store.scope("acme").write_many(dict.fromkeys(paths, "walrus"))
    return store.scope("acme", **options)


def test_it_gets_the_tenant_and_the_query_as_typed():
    scope = scope_with(listing("a.md"), ["a.md", "b.md"])
    assert scope.search("x AND (y") == [Hit("a.md", 3, "acme x AND (y")]


def test_hits_that_are_excluded_missing_or_repeated_do_not_use_up_the_limit(found):
    hidden = [f"_{n}.md" for n in range(500)]
    searcher = listing(*hidden, "gone.md", "../x/a.md", "b.md", "b.md", "c.txt", "/a.md", "d.md")
    scope = scope_with(searcher, [*hidden, "a.md", "b.md", "c.txt", "d.md"], hide_hidden_paths=True)
    assert found(scope, "x", "*.md", 2) == ["b.md", "a.md"]


def test_a_subtree_gets_only_its_own_hits_under_its_own_names(found):
    paths = ["e/a.md", "d/b.md", "a.md", "d/a.md"]
    assert found(scope_with(listing(*paths), paths).subtree("d"), "x") == ["b.md", "a.md"]


def test_its_hits_take_turns_with_those_of_a_mount(scope, found):
    scope.write_many({"1.md": "walrus", "2.md": "walrus"})
    hosted = scope_with(listing("b.md", "a.md"), ["a.md", "b.md"])
    assert found(scope.mount("docs", hosted), "walrus", limit=3) == [
        "docs/b.md",
        "1.md",
        "docs/a.md",
    ]


def test_a_backend_may_bring_one_and_the_stores_own_comes_first(backend, found):
    backend.searcher = listing("a.md")
    scope = scopefs.open_store(backend).scope("acme")
    scope.write_many({"a.md": "", "b.md": ""})
    scope.warm()
    assert (found(scope, "x"), backend.fetched) == (["a.md"], [])
    assert found(scopefs.open_store(backend, searcher=listing("b.md")).scope("acme"), "x") == [
        "b.md"
    ]


def test_bookkeeping_is_searched_without_it(found):
    private = scope_with(listing(), []).private("notes")
    private.write("a.md", "walrus")
    assert found(private, "walrus") == ["a.md"]


def test_its_failure_is_not_shown_to_the_model():
    def broken(tenant, query, limit):
        raise ConnectionError("https://key@search.internal")

    with pytest.raises(scopefs.ToolFailed) as raised:
        scope_with(broken, []).search("x")
    assert "internal" not in raised.value.message


def test_one_that_hangs_times_out():
    release = threading.Event()
    scope = scope_with(lambda *arguments: release.wait() and [], [])
    with pytest.raises(scopefs.Timeout), Call(deadline=time.monotonic() + 0.1):
        scope.search("x")
    release.set()
