"""How things look in a notebook, and that they work in a running kernel."""

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient

import scopefs
from scopefs.vfs.display import GREEN, RED, YELLOW

NAME = "<img src=x onerror=alert(1)>.md"
TEXT = "walrus </pre><script>alert(1)</script> &amp;"


def page_of(value):
    return BeautifulSoup(value._repr_html_(), "html.parser")


def painted(value, style):
    return [span.text for span in page_of(value).find_all("span", style=style)]


@pytest.fixture
def tools(scope):
    return scopefs.Registry([*scopefs.file_tools(scope), scopefs.plan_tool()])


def test_a_scope_shows_as_a_tree_with_sizes(scope):
    scope.write_many({"a.md": "x", "d/e/b.csv": "x" * 2048})
    rows = ["acme  2 files, 2.0 KiB", "  a.md  1 B", "  d/  2.0 KiB", "    e/  2.0 KiB"]
    assert page_of(scope).text.split("\n") == [*rows, "      b.csv  2.0 KiB"]


def test_a_large_tree_keeps_its_top_levels(scope):
    scope.write_many({"z.md": "", **{f"d/{number}": "x" for number in range(1000)}})
    assert page_of(scope).text.split("\n")[1:] == ["  d/  1000 B", "  z.md  0 B"]


def test_an_edit_shows_as_a_coloured_diff(scope, tools):
    scope.write("a", "same\none\n")
    by_host = scope.edit("a", "one", "two")
    by_model = tools.dispatch("edit_file", {"path": "a", "old_string": "two", "new_string": "3"})
    assert (painted(by_host, RED), painted(by_host, GREEN)) == (["-one"], ["+two"])
    assert (painted(by_model, RED), painted(by_model, GREEN)) == (["-two"], ["+3"])


def test_hits_are_highlighted(scope, tools):
    scope.write("walrus.md", "Two Walruses met.\n")
    greps = [scope.grep("(?i)walrus"), tools.dispatch("grep", {"pattern": "(?i)walrus"})]
    searches = [scope.search("walrus"), tools.dispatch("search", {"query": "walrus"})]
    assert [painted(found, YELLOW) for found in greps] == [["Walrus"]] * 2
    assert [painted(found, YELLOW) for found in searches] == [["Walruses"]] * 2


def test_a_time_of_day_is_not_taken_for_a_line_number(scope, tools):
    scope.write("at 10:12:00.log", "09:12:01 idle\n09:13:05 walrus\n")
    found = tools.dispatch("grep", {"pattern": "^09:13|^0[01]", "context": 1})
    assert page_of(found).text == found.text
    assert painted(found, YELLOW) == ["09:13"]


def test_the_plan_shows_as_a_checklist(tools):
    todos = [{"content": status, "status": status} for status in ("completed", "pending")]
    assert page_of(tools.dispatch("todo_write", {"todos": todos})).text == "☑ completed\n☐ pending"


def test_names_and_content_stay_text(scope, tools):
    scope.write(NAME, TEXT)
    calls = {
        "read_file": {"path": NAME},
        "grep": {"pattern": "<script>"},
        "search": {"query": "walrus"},
        "edit_file": {"path": NAME, "old_string": "walrus", "new_string": "walrus <b>"},
        "todo_write": {"todos": [{"content": TEXT, "status": "pending"}]},
        "delete_file": {"path": f"missing {NAME}"},
    }
    results = [tools.dispatch(name, arguments) for name, arguments in calls.items()]
    for value in [scope, scope.grep("<"), scope.search("walrus"), *results]:
        page = page_of(value)
        assert {tag.name for tag in page.find_all(True)} <= {"pre", "span"}
        assert NAME in page.text or "<script>alert(1)" in page.text


CELLS = """
import asyncio, scopefs
files = scopefs.open_store("sqlite:///files.db").scope("acme")
@scopefs.tool(timeout=30)
async def double(number: int):
    await asyncio.sleep(0)
    return number * 2
tools = scopefs.Registry([*scopefs.file_tools(files), double])
---
assert tools.dispatch("double", {"number": 2}).content == 4
assert (await tools.adispatch("double", {"number": 3})).content == 6
await tools.adispatch("write_file", {"path": "a.md", "content": "walrus"})
reads = [scopefs.ToolCall(name, "read_file", {"path": "a.md"}) for name in "12"]
both = tools.dispatch_many(reads) + await tools.adispatch_many(reads)
assert [result.text for result in both] == ["1\\twalrus"] * 4
---
tools.dispatch("search", {"query": "walrus"})
"""


def test_sync_and_async_calls_work_in_a_running_kernel(tmp_path):
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS.split("---")]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert ">walrus</span>" in notebook.cells[-1].outputs[0].data["text/html"]
