"""Whatever a model sends, the outcome is a result or a clear refusal.

Set FUZZ_EXAMPLES for a longer run.
"""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopefs
from scopefs.vfs.cursors import make_cursor

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "150"))
FILES = {
    "a.md": "# Title\r\nsome text\r\n",
    "d/[b].txt": "é" * 30_000 + "\nlast",
    "d/e/c.bin": b"\0\1",
    "d/u.txt": "héllo\n".encode("utf-16"),
    "n.ipynb": '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}',
    "x.pdf": b"%PDF-1.4 broken",
}
SYNTAX = [
    *"\\/.*?+|^$()[]{}!-,:\"' \n\r\t\0adé😀\u0301",
    *(
        "..",
        "**",
        "(?",
        "(?i)",
        "(?x)",
        "(?<=",
        "(?!",
        "(?P<n>",
        "[^",
        "[[:alpha:]",
        "{2,}",
        "{9999}",
    ),
    *(r"\Q", r"\E", r"\b", r"\w", r"\1", r"\p{", r"\x{", r"\z", "&&", "{1..9}", "d/", "text"),
]
TEXT = st.one_of(
    st.lists(st.sampled_from(SYNTAX), max_size=10).map("".join),
    st.sampled_from([*FILES, "d", "d/e", "new.md", "count", "pending"]),
    st.text(st.characters(), max_size=8),
    st.builds(lambda piece, count: piece * count, st.sampled_from(SYNTAX), st.integers(1, 3000)),
)
NUMBERS = st.integers(-2, 6) | st.integers()
JUNK = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)
CURSORS = TEXT | st.builds(make_cursor, st.sampled_from(list(FILES)) | st.text(), st.integers(0))
NOT_CLEAR = ("tool_crashed", "storage_error", "timeout")


def fitting(schema, root):
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if schema["type"] == "array":
        return st.lists(fitting(schema["items"], root), max_size=3)
    if schema["type"] != "object":
        return {"string": TEXT, "integer": NUMBERS, "boolean": st.booleans()}[schema["type"]]
    members = {
        name: CURSORS if name == "cursor" else fitting(member, root)
        for name, member in schema["properties"].items()
    }
    required = {name: members.pop(name) for name in schema.get("required", ())}
    return st.fixed_dictionaries(required, optional=members)


def tools_for(scope):
    return scopefs.Registry([*scopefs.file_tools(scope), scopefs.plan_tool()])


TOOLS = list(tools_for(scopefs.open_store().scope("a")))


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_no_arguments_crash_a_tool_or_show_a_host_path(tool, tmp_path):
    files = scopefs.open_store(tmp_path).scope("acme")
    files.write_many(FILES)
    schema = tool.schema()
    wrong = st.dictionaries(st.sampled_from(list(schema["properties"])), JUNK, max_size=1)
    arguments = fitting(schema, schema)
    sent = st.one_of(arguments, arguments, st.builds(dict.__or__, arguments, wrong), JUNK)

    @settings(max_examples=EXAMPLES)
    @given(sent.map(json.dumps))
    def call(text):
        before = files.list()
        result = tools_for(files).dispatch(tool.name, text)
        assert not result.error or result.error.code not in NOT_CLEAR, str(result.error)
        assert str(tmp_path) not in result.text
        assert 0 < len(result.text.encode()) <= 64 << 10
        json.dumps(result.content, allow_nan=False, ensure_ascii=False).encode()
        if files.list() != before:
            assert not result.is_error
            for path in files.glob("**"):
                files.delete(path)
            files.write_many(FILES)

    call()
