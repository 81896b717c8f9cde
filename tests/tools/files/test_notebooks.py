"""Notebooks through the file tools. nbformat makes them, and judges what the tools leave."""

import json

import nbformat
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import scopefs
from tests.vfs.formats.files import caller, lines_of

PIXELS = "iVBORw0KGgo" * 20
PATH = "analysis.ipynb"


def written(*cells):
    return nbformat.writes(new_notebook(cells=list(cells))) + "\n"


def analysis(pixels=PIXELS):
    outputs = [
        new_output("stream", text="10%\r100%\r\nhello\n"),
        new_output("display_data", {"image/png": pixels, "text/plain": "<Figure>"}),
        new_output("execute_result", {"text/plain": "42", "text/html": "<b>42</b>"}),
        new_output("error", ename="Oops", evalue="no", traceback=["\x1b[31mOops\x1b[0m: no"]),
    ]
    return written(
        new_markdown_cell(f"# Café\nSee ![plot](data:image/png;base64,{PIXELS}) here"),
        new_code_cell('total = 1\nprint("hello")', outputs=outputs),
        new_code_cell(""),
    )


def sources(scope):
    notebook = nbformat.reads(scope.read(PATH).decode(), nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells]


@pytest.fixture
def call(scope):
    scope.write(PATH, analysis())
    return caller(scope)


@pytest.fixture
def edit(call):
    return lambda old, new, **more: call(
        "edit_file", path=PATH, old_string=old, new_string=new, **more
    )


def test_a_notebook_reads_as_cells_without_its_images(scope, call):
    assert lines_of(scope, PATH) == [
        "[cell 1: markdown]",
        "# Café",
        "See ![plot](data:image/png;base64,…) here",
        "[cell 2: code]",
        "total = 1",
        'print("hello")',
        "[output]",
        "100%",
        "hello",
        "[output: image/png, not shown]",
        "<Figure>",
        "[output]",
        "42",
        "[error]",
        "Oops: no",
        "[cell 3: code]",
        "",
    ]
    assert call("grep", pattern="^total|iVBOR").content["matches"] == [f"{PATH}:5:total = 1"]
    assert call("search", query="total").content["hits"][0]["line"] == 5


def test_an_edit_changes_only_its_own_bytes_and_is_numbered_as_read(scope, call, edit):
    before = scope.read(PATH)
    shown = edit("hello", "good\tbye").text.split("\n")[1:]
    assert scope.read(PATH) == before.replace(b'(\\"hello', b'(\\"good\\tbye')
    assert '6\tprint("good\tbye")' in shown
    assert set(shown) <= set(call("read_file", path=PATH).text.split("\n"))


@pytest.mark.parametrize(
    ("old", "new", "cell", "source"),
    [
        ('1\nprint("', '2\n\nlog("', 1, 'total = 2\n\nlog("hello")'),
        ('print("hello")\n', "", 1, "total = 1\n"),
        ('")\n', '")\nmore\n', 1, 'total = 1\nprint("hello")\nmore'),
        ('")\n[output]', '");\n[output]', 1, 'total = 1\nprint("hello");'),
        ("[cell 3: code]\n", "[cell 3: code]\na\nb", 2, "a\nb"),
        ('total = 1\nprint("hello")', "", 1, ""),
    ],
)
def test_an_edit_leaves_what_jupyter_would_have_written(scope, edit, old, new, cell, source):
    expected = nbformat.reads(scope.read(PATH).decode(), 4)
    expected.cells[cell].source = source
    assert not edit(old, new).is_error
    assert scope.read(PATH).decode() == nbformat.writes(expected) + "\n"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("<Figure>", "x", "no_match"),
        ("[cell 2: code]", "[cell 2: markdown]", "no_match"),
        ("here\n[cell 2: code]\ntotal", "x", "no_match"),
        ('"nbformat"', '"x"', "no_match"),
        ("l", "x", "ambiguous_match"),
        (
            "plot](data:image/png;base64,…) here",
            "x](data:image/png;base64,…) y",
            "invalid_arguments",
        ),
    ],
)
def test_an_edit_that_is_not_of_one_place_in_a_source_changes_nothing(scope, edit, old, new, code):
    before = scope.read(PATH)
    assert edit(old, new).error.code == code
    assert scope.read(PATH) == before


def test_an_embedded_image_survives_edits_around_it(scope, edit):
    edit("See ![plot](data:image/png;base64,…)", "![chart](data:image/png;base64,…)")
    edit("…) here", "…)")
    assert sources(scope)[0] == f"# Café\n![chart](data:image/png;base64,{PIXELS})"


def test_several_edits_reach_several_cells(scope, call):
    edits = [
        {"old_string": "Café", "new_string": "total"},
        {"old_string": "total", "new_string": "sum", "replace_all": True},
    ]
    assert call("multi_edit", path=PATH, edits=edits).content["replacements"] == 3
    assert [source[:5] for source in sources(scope)] == ["# sum", "sum =", ""]


def test_a_cell_with_windows_endings_keeps_them(scope, edit):
    scope.write(PATH, written(new_code_cell("a\r\nb\r\nc")))
    edit("a\nb", "a\nx\ny")
    assert sources(scope) == ["a\r\nx\r\ny\r\nc"]


def test_escapes_beside_an_edit_stay_as_they_were_written(scope, edit):
    raw = written(new_code_cell("é/ old 😀")).replace("é/", "\\u00E9\\/")
    scope.write(PATH, raw.replace("😀", "\\ud83d\\ude00"))
    before = scope.read(PATH)
    edit("/ old 😀", "/ ü 😀")
    assert scope.read(PATH) == before.replace(b"old", b"\\u00fc")


TEXT = st.text('ab \n"\\,]é😀\t\u2028', max_size=12)


@given(
    parts=st.tuples(TEXT, TEXT, TEXT, TEXT),
    as_list=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n"]),
    style=st.fixed_dictionaries(
        {"indent": st.sampled_from([None, 1, "\t"]), "ensure_ascii": st.booleans()}
    ),
)
def test_any_edit_in_any_layout_changes_only_the_source(parts, as_list, ending, style):
    head, old, new, tail = parts
    old = f"<{old}>"
    assume(old != new)
    notebook = json.loads(written(new_code_cell("x"), new_code_cell("HERE"), new_code_cell("y")))

    def stored(source):
        notebook["cells"][1]["source"] = source
        return json.dumps(notebook, **style).replace("\n", ending).encode()

    before, after = stored("HERE").split(b'"HERE"')
    source = head + old + tail
    scope = scopefs.open_store().scope("acme")
    scope.write(PATH, stored(source.splitlines(keepends=True) if as_list else source))
    scope.edit(PATH, old, new)
    data = scope.read(PATH)
    value = json.loads(data[len(before) : -len(after)])
    assert data.startswith(before) and data.endswith(after)
    assert ("".join(value), isinstance(value, list)) == (head + new + tail, as_list)


def spoiled(change):
    notebook = json.loads(analysis())
    change(notebook)
    return json.dumps(notebook)


@pytest.mark.parametrize(
    "change",
    [
        lambda notebook: notebook.pop("metadata"),
        lambda notebook: notebook.update(nbformat_minor=4),
        lambda notebook: notebook.update(extra=1),
        lambda notebook: notebook["metadata"].update(kernelspec={"name": "python3"}),
        lambda notebook: notebook["cells"][0].update(outputs=[]),
        lambda notebook: notebook["cells"][0].update(source=[1]),
        lambda notebook: notebook["cells"][0].update(id="a b"),
        lambda notebook: notebook["cells"][0].update(cell_type="prose"),
        lambda notebook: notebook["cells"][0].update(attachments={"a.png": {"image/png": 1}}),
        lambda notebook: notebook["cells"][0]["metadata"].update(tags=["a", "a"]),
        lambda notebook: notebook["cells"][1]["metadata"].update(scrolled="yes"),
        lambda notebook: notebook["cells"][1].pop("execution_count"),
        lambda notebook: notebook["cells"][1]["outputs"][0].pop("name"),
        lambda notebook: notebook["cells"][1]["outputs"][1]["data"].update({"text/plain": 1}),
    ],
)
def test_a_write_is_refused_where_jupyter_would_refuse_it(scope, change):
    content = spoiled(change)
    with pytest.raises(nbformat.ValidationError):
        nbformat.validate(json.loads(content))
    result = caller(scope)("write_file", path=PATH, content=content)
    assert result.error.code == "invalid_arguments"
    assert not scope.exists(PATH)


@pytest.mark.parametrize("append", [False, True])
@pytest.mark.parametrize("content", ["[cell 1: code]\nx", "{}", "[]", "[" * 9999])
def test_text_that_is_no_notebook_is_neither_written_nor_appended(scope, call, content, append):
    before = scope.read(PATH)
    result = call("write_file", path=PATH, content=content, append=append)
    assert "valid notebook" in result.text
    assert scope.read(PATH) == before


def test_a_valid_notebook_is_stored_as_given(scope, call):
    content = analysis()
    call("write_file", path="NEW.IPYNB", content=content)
    assert scope.read("NEW.IPYNB") == content.encode()


def test_a_broken_notebook_is_read_as_text_and_can_be_repaired(scope, call, edit):
    whole = written(new_code_cell("x = 1"))
    scope.write(PATH, whole.replace('"cells":', '"cells";'))
    result = call("read_file", path=PATH)
    assert "not a valid notebook" in result.text
    assert '2\t "cells"; [' in result.text
    assert "line 2, column 9" in edit("x = 1", "x = 2").text
    assert edit('";', '":').text.endswith("1\t[cell 1: code]\n2\tx = 1")
    assert scope.read(PATH) == whole.encode()


def test_a_notebook_that_is_large_from_its_images_is_read_and_edited_where_it_may_be(store):
    roomy, usual = store.scope("acme", max_file_bytes=4 << 20), caller(store.scope("acme"))
    roomy.write(PATH, analysis(PIXELS * 10_000))
    change = {"path": PATH, "old_string": "total", "new_string": "sum"}
    assert usual("read_file", path=PATH).content["total_lines"] == 17
    assert usual("grep", pattern="total").content["matches"] == [f"{PATH}:5:total = 1"]
    assert usual("edit_file", **change).error.code == "too_large"
    assert caller(roomy)("edit_file", **change).content["replacements"] == 1


@pytest.mark.parametrize(
    "cell",
    [
        new_code_cell("plot()", outputs=[new_output("display_data", {"image/png": PIXELS})]),
        new_markdown_cell("![](attachment:a)", attachments={"a": {"image/png": PIXELS}}),
        new_markdown_cell(f"![](data:image/png;base64,{PIXELS})"),
    ],
)
def test_writing_back_a_notebook_that_was_read_does_not_drop_its_unseen_images(scope, cell):
    printing = new_code_cell("print(1)", outputs=[new_output("stream", text="1")])
    scope.write(PATH, written(cell, printing))
    call = caller(scope)
    call("read_file", path=PATH)
    refused = call("write_file", path=PATH, content=written(new_code_cell("new")))
    assert (refused.error.code, PIXELS in scope.read(PATH).decode()) == ("conflict", True)
    assert not call("write_file", path=PATH, content=written(cell)).is_error
