"""Anthropic's text editor and memory tools."""

import json

import pytest

import scopefs
from scopefs.integrations.anthropic import memory_tool, text_editor_tool
from tests.agent import Agent, contents_of

EDITOR = "str_replace_based_edit_tool"


class Claude(Agent):
    def __init__(self, scope, **options):
        super().__init__(scope, **options)
        self.tools.register(text_editor_tool(scope))
        self.tools.register(memory_tool(scope))


@pytest.fixture
def claude(scope):
    return Claude(scope)


def test_view_shows_a_range_of_lines_or_two_levels_of_a_folder(claude, scope):
    scope.write_many({"a.md": "1\r\n2\r\n3\r\n", "d/b.md": "", "d/e/f/c.md": ""})

    def view(path, **more):
        return claude.ok(EDITOR, command="view", path=path, **more).text

    assert view("/a.md", view_range=[2, -1]) == "2\t2\n3\t3"
    assert view("a.md", view_range=[2, 2]).startswith("2\t2\n[Shown to line 2 of 3.")
    assert view("a.md", offset=3) == "3\t3"
    assert view("/") == view(".") == "a.md\t9\nd/b.md\t0\nd/e/"
    assert view("d/") == "d/b.md\t0\nd/e/f/"
    for wrong in ([3, 2], [-1, 2], [9, 10], [1]):
        claude.fails("invalid_arguments", EDITOR, command="view", path="a.md", view_range=wrong)


def test_create_needs_its_text_which_may_be_empty(claude, scope):
    scope.write("a.md", "precious")
    assert "file_text" in claude.fails("invalid_arguments", EDITOR, command="create", path="a.md")
    claude.ok(EDITOR, command="create", path="a.md", file_text="")
    assert scope.read("a.md") == b""


@pytest.mark.parametrize("session", ["s", None])
def test_create_replaces_nothing_that_changed_or_was_seen_in_part(scope, session):
    claude, create = Claude(scope, session=session), {"command": "create", "file_text": "new"}
    scope.write_many({"a.md": "1\n2\n", "b.md": "1\n2\n"})
    claude.ok(EDITOR, command="view", path="a.md")
    scope.append("a.md", "3\n")
    claude.fails("conflict", EDITOR, path="a.md", **create)
    claude.ok("read_file", path="b.md", limit=1)
    claude.fails("conflict", EDITOR, path="b.md", **create)
    claude.fails("conflict", "write_file", path="a.md", content="new")


def test_the_editor_and_memory_know_what_the_other_has_shown(scope):
    tools = scopefs.Registry([text_editor_tool(scope), memory_tool(scope)])
    scope.write(path := "memories/a.md", "1\n")
    tools.dispatch("memory", {"command": "view", "path": path})
    scope.append(path, "2\n")
    result = tools.dispatch(EDITOR, {"command": "create", "path": path, "file_text": ""})
    assert result.error.code == "conflict"


def test_agents_that_share_an_editor_each_keep_their_own_memory(scope):
    editor = text_editor_tool(scope)
    first, second = (scopefs.Registry([editor, *scopefs.file_tools(scope)]) for _ in range(2))
    scope.write("a.md", "old")
    first.dispatch("read_file", {"path": "a.md"})
    create = {"command": "create", "path": "a.md", "file_text": "new"}
    assert not second.dispatch(EDITOR, create).is_error
    assert first.dispatch(EDITOR, create).error.code == "conflict"
    with pytest.raises(scopefs.Conflict):
        first.preview(EDITOR, create)


def test_str_replace_is_exact_and_speaks_of_its_own_arguments(claude, scope):
    scope.write("a.md", b"\xef\xbb\xbfone\r\ntwo two\r\nold_string")
    replace = {"command": "str_replace", "path": "a.md"}
    refusal = claude.fails("ambiguous_match", EDITOR, old_str="two", new_str="2", **replace)
    assert refusal.startswith("old_str matches") and "replace_all" not in refusal
    missed = claude.fails("no_match", EDITOR, old_str="OLD_STRING", new_str="", **replace)
    assert missed.endswith("3\told_string")
    claude.ok(EDITOR, old_str="one\ntwo", new_str="1\n2", **replace)
    claude.ok(EDITOR, old_str=" two", new_str="", **replace)
    assert scope.read("a.md") == b"\xef\xbb\xbf1\r\n2\r\nold_string"


@pytest.mark.parametrize(
    ("before", "line", "text", "after"),
    [
        (b"a\nb\n", 0, "x", b"x\na\nb\n"),
        (b"a\r\nb\r\n", 1, "x\ny\n", b"a\r\nx\r\ny\r\nb\r\n"),
        (b"a\r\nb", 2, "x\n", b"a\r\nb\r\nx"),
        (b"a\rb\r", 2, "x", b"a\rb\rx\r"),
        (b"\xef\xbb\xbfa\n", 0, "", b"\xef\xbb\xbf\na\n"),
        (b"", 0, "x", b"x\n"),
    ],
)
def test_insert_adds_whole_lines_in_the_files_own_way(claude, scope, before, line, text, after):
    scope.write("a.md", before)
    claude.ok(EDITOR, command="insert", path="a.md", insert_line=line, insert_text=text)
    assert scope.read("a.md") == after


def test_insert_refuses_a_missing_line_a_binary_file_and_a_notebook(claude, scope):
    notebook = {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    scope.write_many({"a.md": "a\n", "b.bin": b"\0", "c.ipynb": json.dumps(notebook)})
    insert = {"command": "insert", "insert_text": "x"}
    for line in (-1, 2, None):
        claude.fails("invalid_arguments", EDITOR, path="a.md", insert_line=line, **insert)
    for path in ("b.bin", "c.ipynb"):
        claude.fails("not_text", EDITOR, path=path, insert_line=0, **insert)


def test_the_scopes_policy_binds_the_editor(scope):
    scope.write_many({"a.md": "a", ".env": "secret"})
    claude = Claude(scope.restrict(read_only=True, hide_hidden_paths=True))
    assert claude.ok(EDITOR, command="view", path="/").text == "a.md\t1"
    claude.fails("not_allowed", EDITOR, command="view", path=".env")
    claude.fails("invalid_path", EDITOR, command="view", path="../globex/a.md")
    claude.fails("read_only", EDITOR, command="create", path="b.md", file_text="")
    assert claude.tools[EDITOR].safety == "read_only"


@pytest.mark.parametrize("options", [{}, {"allowed_extensions": [".md"]}])
def test_memory_has_every_command(store, options):
    claude = Claude(store.scope("acme", **options))

    def memory(command, **arguments):
        return claude.ok("memory", command=command, **arguments).text

    assert memory("view", path="/memories") == "/memories is empty."
    memory("create", path="/memories/d/a.md", file_text="tea\n")
    memory("create", path="/memories/e/b.md", file_text="")
    memory("str_replace", path="/memories/d/a.md", old_str="tea", new_str="coffee")
    memory("insert", path="/memories/d/a.md", insert_line=1, insert_text="cake")
    memory("rename", old_path="/memories/d", new_path="/memories/likes")
    memory("delete", path="/memories/e")
    assert memory("view", path="/memories/") == "memories/likes/a.md\t12"
    assert memory("view", path="memories/likes/a.md") == "1\tcoffee\n2\tcake"
    assert contents_of(claude.scope) == {"memories/likes/a.md": b"coffee\ncake\n"}


def test_memory_replaces_no_note_and_keeps_its_folder(claude, scope):
    scope.write_many({"memories/a.md": "a", "memories/b.md": "b"})
    a, b = "/memories/a.md", "/memories/b.md"
    claude.fails("already_exists", "memory", command="create", path=a, file_text="")
    claude.fails("already_exists", "memory", command="rename", old_path=a, new_path=b)
    claude.fails("invalid_arguments", "memory", command="rename", old_path=a)
    claude.fails("not_allowed", "memory", command="delete", path="/memories/")


@pytest.mark.parametrize("path", ["/", "/a.md", "/memories/../a.md", "/memories2/a.md"])
def test_memory_reaches_nothing_outside_its_folder(claude, scope, path):
    scope.write_many({"a.md": "a", "memories2/a.md": "a", "memories/b.md": "b"})
    claude.fails("not_allowed", "memory", command="view", path=path)
    claude.fails(
        "not_allowed", "memory", command="rename", old_path="/memories/b.md", new_path=path
    )


def test_no_hint_or_link_leads_out_of_the_memory(tmp_path):
    (tmp_path / "memories").mkdir()
    (tmp_path / "salaries.md").write_text("secret")
    (tmp_path / "memories" / "link.md").symlink_to("../salaries.md")
    claude = Claude(scopefs.open_folder(tmp_path))
    claude.fails("not_allowed", "memory", command="view", path="/memories/link.md")
    missed = claude.fails("not_found", "memory", command="view", path="/memories/salaries.md")
    assert "Did you mean" not in missed
