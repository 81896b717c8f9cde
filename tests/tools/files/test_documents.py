"""Documents through the file tools."""

import sys

import docx
import pytest

import scopefs
from tests.vfs.formats.files import caller, repacked, sample, saved

READABLE = ["contract.docx", "contract.pdf", "deck.pptx", "orders.xlsx"]


@pytest.mark.parametrize("name", READABLE)
def test_read_grep_and_search_agree_on_the_line(store, name):
    scope, path = store.scope("acme"), name.upper()
    scope.write(path, sample(name))
    call = caller(scope)
    [match] = call("grep", pattern="Kettle").content["matches"]
    _, line, text = match.split(":", 2)
    page = call("read_file", path=path, offset=int(line), limit=1).content
    assert (page["content"], page["size"]) == (f"{line}\t{text}", len(sample(name)))
    assert call("search", query="kettle").content["hits"][0]["line"] == int(line)


def test_paging_and_grep_fetch_a_version_once_and_reading_lists_nothing(scope, monkeypatch):
    document = docx.Document()
    for number in range(1, 31):
        document.add_paragraph(f"Clause {number}")
    scope.write("a.docx", saved(document))
    volume = type(scope.tree.home.volume)
    fetched, read = [], volume.read
    monkeypatch.setattr(volume, "read", lambda *a: fetched.append(a[1]) or read(*a))
    call = caller(scope)
    with monkeypatch.context() as patch:
        patch.setattr(volume, "scan", None)
        patch.setattr(volume, "follow", None)
        pages = [call("read_file", path="a.docx", offset=at, limit=10).content for at in (1, 21)]
    assert [(page["total_lines"], page["truncated"]) for page in pages] == [(30, True), (30, False)]
    assert call("grep", pattern="Clause 30").content["matches"] == ["a.docx:30:Clause 30"]
    assert fetched.count("a.docx") == 1


def test_the_host_can_replace_a_document_and_the_new_one_is_read(store):
    scope = store.scope("acme")
    for name, word in [("contract.pdf", "Supply"), ("form.pdf", "Harrogate")]:
        scope.write("a.pdf", sample(name))
        assert word in caller(scope)("read_file", path="a.pdf").text


@pytest.mark.parametrize("name", [*READABLE, "scanned.pdf", "encrypted.pdf"])
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"content": "new"}),
        ("write_file", {"content": "new", "append": True}),
        ("edit_file", {"old_string": "Kettle", "new_string": "Pot"}),
        ("multi_edit", {"edits": [{"old_string": "PDF", "new_string": "Pot"}]}),
    ],
)
def test_the_model_cannot_change_a_document(scope, name, tool, arguments):
    scope.write(name, sample(name))
    result = caller(scope)(tool, path=name, **arguments)
    assert result.error.code == "not_text"
    assert "new text file" in result.text
    assert scope.read(name) == sample(name)


def test_a_link_to_a_document_is_read_and_guarded_as_one(tmp_path):
    (tmp_path / "a.pdf").write_bytes(sample("contract.pdf"))
    (tmp_path / "latest").symlink_to("a.pdf")
    call = caller(scopefs.open_folder(tmp_path))
    assert "Supply" in call("read_file", path="latest").text
    assert call("write_file", path="latest", content="x").error.code == "not_text"


def test_grep_names_unreadable_documents_and_goes_on(scope):
    unreadable = {name: sample(name) for name in ("encrypted.pdf", "scanned.pdf")}
    scope.write_many({"broken.docx": b"PK\3\4", **unreadable, "z.md": "refund", "b.bin": b"\0"})
    found = caller(scope)("grep", pattern="refund").content
    assert found["matches"] == ["z.md:1:refund"]
    assert found["skipped"] == ["broken.docx", *unreadable]


def test_documents_are_read_past_the_limit_for_files_but_not_moved(scope):
    scope.write("a.pdf", sample("contract.pdf"))
    call = caller(scope.restrict(max_file_bytes=100))
    assert call("grep", pattern="Supply").content["matches"] == ["a.pdf:3:Supply agreement"]
    assert call("read_file", path="a.pdf").content["total_lines"] > 3
    assert call("move_file", source="a.pdf", destination="b.pdf").error.code == "too_large"


def test_the_limit_for_documents_holds_though_a_wider_scope_has_read_one(scope):
    scope.write("a.pdf", sample("contract.pdf"))
    narrow, wide = caller(scope.restrict(max_document_bytes=100)), caller(scope)
    for _ in range(2):
        assert narrow("read_file", path="a.pdf").error.code == "too_large"
        assert narrow("search", query="supply").content["paths"] == []
        for path_glob in (None, "a.pdf"):
            found = narrow("grep", pattern="Supply", path_glob=path_glob).content
            assert (found["matches"], found["skipped"]) == ([], ["a.pdf"])
        assert "Supply" in wide("read_file", path="a.pdf").text


def test_plain_text_with_a_documents_name_is_text_and_says_so(scope):
    call = caller(scope)
    call("write_file", path="notes.docx", content="one\n")
    call("edit_file", path="notes.docx", old_string="one", new_string="two")
    for _ in range(2):
        result = call("read_file", path="notes.docx")
        assert result.content["content"] == "1\ttwo"
        assert "shown as plain text" in result.text
    assert call("grep", pattern="two").content["matches"] == ["notes.docx:1:two"]


def test_without_the_extra_the_error_names_it(scope, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    scope.write("a.pdf", sample("contract.pdf"))
    call = caller(scope)
    assert "pip install 'scopefs[documents]'" in call("read_file", path="a.pdf").text
    assert call("grep", pattern="Supply").content["skipped"] == ["a.pdf"]


def test_a_document_cannot_pull_in_a_file_of_the_host(scope, tmp_path):
    (tmp_path / "note").write_text("outside")
    doctype = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "note").as_uri()}">]><w:document'

    def refer(xml):
        return xml.replace(b"<w:document", doctype.encode(), 1).replace(b"Kettle", b"Kettle&e;")

    scope.write("a.docx", repacked(sample("contract.docx"), "word/document.xml", refer))
    text = caller(scope)("read_file", path="a.docx").text
    assert "Kettle" in text
    assert "outside" not in text
