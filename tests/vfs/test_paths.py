import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scopefs
from scopefs.vfs.paths import is_tidy, tidy
from tests.agent import contents_of

DECOMPOSED = unicodedata.normalize("NFD", "résumé")


@pytest.mark.parametrize("path", ["/a/b", "./a/b", "a//b", "a/x/../b", "a/./b"])
def test_results_show_the_tidy_path(scope, path):
    assert scope.write(path, "").path == "a/b"


@pytest.mark.parametrize(
    "path",
    [
        *("", "/", "..", "a/../../b", "a\\b", "a\0", "a\nb", "a\x7f", "a\ud800", None, b"a"),
        *("é" * 128, "abcdefghijklmnopqrs/" * 35 + "x", "a/" * 64 + "x"),
        *(".scopefs", "a/.ScopeFS-tmp/b"),
    ],
)
def test_a_path_outside_the_grammar_is_invalid(scope, path):
    with pytest.raises(scopefs.InvalidPath):
        scope.write(path, "")


def test_nothing_else_is_special(any_store):
    files = any_store.scope("acme")
    names = ["*", "a", "a?versionId=1", "[a]", "{a,b}", "%61", "#a", "~", "c:", " a ", "a+b", "..."]
    names += ["é" * 127 + "x", "d/" * 63 + "x"]
    for name in names:
        files.write(name, name)
    assert contents_of(files) == {name: name.encode() for name in names}
    for name in names:
        assert files.delete(name).paths == [name]
    assert files.list() == []


@given(st.text("a./ é", max_size=12))
def test_no_path_leaves_a_subtree(path):
    files = scopefs.open_store().scope("acme")
    try:
        written = files.subtree("in").write(path, "").path
    except scopefs.InvalidPath:
        assert files.list() == []
    else:
        assert files.glob("**") == [f"in/{written}"]
        assert not {"", ".", ".."} & set(written.split("/"))


def test_a_look_alike_name_means_the_stored_file(agent):
    agent.scope.write_many({f"{DECOMPOSED}/cv.md": "old", "9\u202fAM.txt": ""})
    assert agent.ok("read_file", path="9 AM.txt").content["path"] == "9\u202fAM.txt"
    assert agent.listed(path="résumé") == [f"{DECOMPOSED}/cv.md"]
    agent.ok("write_file", path="résumé/cv.md", content="new")
    agent.scope.write_many({"résumé/cv.md": "newer"})
    agent.ok("edit_file", path="résumé/cv.md", old_string="er", new_string="est")
    agent.ok("delete_file", path="9 AM.txt")
    assert contents_of(agent.scope) == {f"{DECOMPOSED}/cv.md": b"newest"}


def test_a_folders_move_makes_no_look_alike_twin(agent):
    agent.scope.write_many({"new/résumé": "new", f"old/{DECOMPOSED}": "old"})
    agent.fails("already_exists", "move_file", source="new", destination="old")
    agent.ok("move_file", source="new", destination="old", overwrite=True)
    assert contents_of(agent.scope) == {f"old/{DECOMPOSED}": b"new"}


def test_an_ascii_write_means_exactly_its_name(agent):
    agent.scope.write("a\u00a0b", "odd")
    agent.scope.write("a b", "plain")
    assert contents_of(agent.scope) == {"a b": b"plain", "a\u00a0b": b"odd"}
    agent.fails("not_found", "read_file", path="a\u202fb")


@given(st.lists(st.sampled_from(["a", "/", "a/" * 31, ".", " ", "-", "\n", "\\", "é", ".ScopeFS"])))
def test_a_listed_name_is_usable_just_when_tidying_leaves_it_alone(pieces):
    path = "".join(pieces)
    try:
        unchanged = tidy(path) == path
    except scopefs.InvalidPath:
        unchanged = False
    assert is_tidy(path) == unchanged
