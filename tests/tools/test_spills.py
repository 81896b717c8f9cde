import json
import re

import pytest

import scopefs
from scopefs import Registry, Tool, ToolContext
from scopefs.tools import spills

LOG = "".join(f"entry {number} of the log\n" for number in range(1, 5001))
SESSION = ToolContext(session_id="s1")


def spilling(scope, value=LOG, **options):
    return Registry([Tool("dump", "", lambda: value)], spill=scope, **options)


def spill(registry, context=SESSION):
    return re.search(r"with id (\w+)", registry.dispatch("dump", None, context).text)[1]


def read(registry, id, context=SESSION, **arguments):
    return registry.dispatch("tool_result_read", {"id": id, **arguments}, context)


def reaches(registry, id, context=SESSION):
    grepped = registry.dispatch("tool_result_grep", {"id": id, "pattern": "entry 7 "}, context)
    [code] = {each.error and each.error.code for each in (read(registry, id, context), grepped)}
    assert code in (None, "not_found")
    return code is None


def test_a_large_result_shows_a_preview(either_dispatch, scope):
    result = either_dispatch(spilling(scope), "dump")
    assert result.text.startswith("entry 1 of the log\n")
    assert "tool_result_read" in result.text
    assert len(result.text) <= spills.PREVIEW_BYTES
    assert (result.content, result.truncated) == (LOG, True)


def test_a_later_registry_reads_all_of_it_even_for_a_read_only_scope(any_store):
    scope = any_store.scope("acme", read_only=True, allowed_extensions=[], max_file_bytes=10)
    id, lines = spill(spilling(scope)), []
    later = spilling(scope, max_result_bytes=1000)
    while len(lines) < 5000:
        page = read(later, id, offset=len(lines) + 1)
        assert not page.truncated
        lines += [row.split("\t")[1] for row in page.content["content"].split("\n")]
    assert lines == LOG.splitlines()


def test_grep_finds_lines_of_one_result(scope):
    registry = spilling(scope)
    id, _ = spill(registry), spill(registry)
    found = registry.dispatch("tool_result_grep", {"id": id, "pattern": r"y 499\b"}, SESSION)
    assert found.content["matches"] == [f"{id}:499:entry 499 of the log"]


def test_json_has_a_json_preview_and_is_kept_as_lines(scope):
    rows = [{"name": f"é{number}"} for number in range(100)]
    registry = spilling(scope, rows, max_result_bytes=300)
    assert json.loads(registry.dispatch("dump").text)["truncated"]
    page = read(registry, spill(registry))
    assert page.content["total_lines"] > len(rows)
    assert json.loads(re.sub(r"(?m)^\d+\t", "", page.text)) == rows


def test_text_with_a_nul_can_be_read(scope):
    registry = spilling(scope, f"a\0b\n{LOG}")
    assert read(registry, spill(registry)).text.startswith("1\ta␀b\n")


def test_only_that_session_of_that_tenant_reaches_a_result(store):
    registry = spilling(store.scope("acme"))
    id = spill(registry)
    assert reaches(registry, id)
    assert not reaches(registry, id, ToolContext(session_id="s2"))
    assert not reaches(registry, id, ToolContext())
    assert not reaches(spilling(store.scope("globex")), id)
    assert not any(reaches(registry, other) for other in ("*", "", "..", f"../{id}", f"./{id}"))


def test_with_no_session_only_that_registry_reaches_a_result(scope):
    registry = spilling(scope)
    id = spill(registry, None)
    assert reaches(registry, id, None)
    assert reaches(registry.only(["dump"]), id, None)
    assert not reaches(spilling(scope), id, None)


def test_results_are_out_of_the_file_tools_reach_and_go_with_the_tenant(store):
    scope = store.scope("acme")
    id = spill(spilling(scope))
    assert (scope.list(), list(scope.grep("entry")), store.tenants()) == ([], [], [])
    store.delete_tenant("acme")
    assert not reaches(spilling(store.scope("acme")), id)


def test_what_an_after_hook_masks_is_not_kept(scope):
    def mask(request, result):
        if request.tool.name == "dump":
            return result.replace(text=result.text.replace("hunter2", "***"))
        return None

    registry = spilling(scope, ["hunter2"] * 20_000, after=[mask])
    assert read(registry, spill(registry)).text.startswith('1\t[\n2\t "***",')


def test_old_results_expire_and_the_next_spill_deletes_them(scope, monkeypatch):
    registry = spilling(scope)
    id = spill(registry)
    monkeypatch.setattr(spills, "KEPT_SECONDS", 0)
    assert not reaches(registry, id)
    spill(registry, ToolContext(session_id="s2"))
    assert not any(id in file.path for file in scope.private("results").list())


@pytest.mark.parametrize(
    ("limit", "value", "kept"),
    [
        ("MAX_SESSION_SPILLS", 2, [True, False, True, True]),
        ("MAX_TENANT_SPILLS", 2, [False, False, True, True]),
        ("MAX_TENANT_BYTES", len(LOG), [False, False, False, True]),
    ],
)
def test_the_oldest_results_make_room(scope, monkeypatch, limit, value, kept):
    monkeypatch.setattr(spills, limit, value)
    registry = spilling(scope)
    contexts = [ToolContext(session_id="other"), SESSION, SESSION, SESSION]
    ids = [(spill(registry, context), context) for context in contexts]
    assert [reaches(registry, *each) for each in ids] == kept


def test_a_result_that_cannot_be_kept_is_cut_instead(scope, monkeypatch):
    monkeypatch.setattr(spills, "MAX_SPILL_BYTES", 1000)
    result = spilling(scope).dispatch("dump")
    assert (result.is_error, result.truncated) == (False, True)
    assert "tool_result_read" not in result.text


@pytest.mark.parametrize("read_only", [False, True])
def test_a_folder_shows_no_spilled_result_and_a_read_only_one_gets_none(tmp_path, read_only):
    folder = scopefs.open_folder(tmp_path, read_only=read_only)
    assert reaches(spilling(folder), spill(spilling(folder)))
    assert folder.list() == []
    assert any(tmp_path.iterdir()) is not read_only
