"""Different strings are different tenants, whatever storage makes of their characters."""

import gc

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import scopefs

AWKWARD = [
    *("acme", "Acme", "acme2", "acme/x", "acme/", "acme ", "acm_", "acm%", "..", ".", "/", "@"),
    *("a%2Fb", "a%2fb", "a/b", "a\\b", "caf\u00e9", "cafe\u0301", "\0", "\ud800", "*", "it's"),
    *(".scopefs", "files", "books", "t" * 255),
]
NAMES = st.text("aA/%2F._-0\0 ", min_size=1, max_size=4) | st.text(min_size=1, max_size=12)


def tools_of(files):
    return scopefs.Registry(scopefs.file_tools(files))


@settings(max_examples=6)
@example(AWKWARD)
@given(st.lists(NAMES, min_size=2, max_size=4, unique=True))
def test_tenants_never_meet_and_go_one_at_a_time(store, names):
    def assert_holds(name, paths):
        files = store.scope(name)
        assert [file.path for file in files.list()] == paths
        found = tools_of(files).dispatch("grep", {"pattern": "word"}).content["matches"]
        assert found == [f"{path}:1:word {names.index(name)}" for path in paths]
        hits = tools_of(files).dispatch("search", {"query": "word"}).content["hits"]
        assert [hit["snippet"] for hit in hits] == [f"word {names.index(name)}" for _ in paths]

    for number, name in enumerate(names):
        store.scope(name).write("x/a.md", f"word {number}", overwrite=False)
    for name in names:
        assert_holds(name, ["x/a.md"])
    for number, name in enumerate(names):
        assert_holds(name, ["x/a.md"])
        if number < 3:
            assert store.tenants() == sorted(names[number:])
        store.delete_tenant(name)
        assert_holds(name, [])
    assert store.tenants() == []


@pytest.mark.parametrize("kind", ["directory", "sqlite"])
def test_a_deleted_tenants_text_is_gone_from_memory(store, request):
    def copies_in_memory():
        gc.collect()
        held = gc.get_referents(*gc.get_objects())
        held += gc.get_referents(*(each for each in held if isinstance(each, tuple | dict)))
        return sum(isinstance(each, str) and "zq" * 40 in each and "end" in each for each in held)

    store.scope("other").warm()
    gc.freeze()  # Only what is made from here on need be looked through.
    request.addfinalizer(gc.unfreeze)
    files = store.scope("acme")
    files.write("a.md", b"%s end" % (b"zq" * 40))
    tools_of(files).dispatch("grep", {"pattern": "end"})
    files.warm()
    assert copies_in_memory()
    store.delete_tenant("acme")
    assert not copies_in_memory()
