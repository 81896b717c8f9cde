import pytest

import scopefs
from tests.agent import Agent, contents_of


def write(scope, path, content, **context):
    Agent(scope, **context).ok("write_file", path=path, content=content, append=True)


def test_undo_takes_back_one_turn_and_leaves_the_others(scope):
    scope.write_many({"a.md": "a", "d/b.md": "b"})
    write(scope, "early.md", "early", turn="1")
    agent = Agent(scope, turn="2")
    agent.ok("edit_file", path="a.md", old_string="a", new_string="A")
    agent.ok("move_file", source="a.md", destination="d/b.md", overwrite=True)
    agent.ok("move_file", source="d", destination="a.md")
    write(scope, "late.md", "late", turn="3")
    scope.undo("2")
    expected = {"a.md": b"a", "d/b.md": b"b", "early.md": b"early", "late.md": b"late"}
    assert (contents_of(scope), scope.undo("2")) == (expected, [])


def test_turns_on_one_file_are_undone_last_first(scope):
    for turn in "123":
        write(scope, "a.md", turn, turn=turn)
    with pytest.raises(scopefs.Conflict):
        scope.undo("2")
    scope.undo("3")
    scope.undo("2")
    assert scope.read("a.md") == b"1"


def test_undo_refuses_a_file_that_another_program_has_changed(folder, tmp_path):
    write(folder, "a.md", "ours", turn="t")
    write(folder, "b.md", "ours", turn="t")
    (tmp_path / "b.md").write_text("mine")
    with pytest.raises(scopefs.Conflict, match=r"b\.md \(someone has changed it since"):
        folder.undo("t")
    assert folder.exists("a.md")
    folder.undo("t", partial=True)
    assert contents_of(folder) == {"b.md": b"mine"}


def test_undo_refuses_a_file_that_someone_changed_in_the_middle_of_the_turn(scope):
    write(scope, "a.md", "1", turn="t")
    scope.append("a.md", "host")
    write(scope, "a.md", "2", turn="t")
    with pytest.raises(scopefs.Conflict, match="in between"):
        scope.undo("t")


def test_a_turn_id_that_sessions_share_needs_the_session(scope):
    for session in ("one", "two", None):
        write(scope, f"{session}.md", "x", session=session, turn="1")
    with pytest.raises(scopefs.InvalidArguments, match="session_id"):
        scope.undo("1")
    scope.undo("1", session_id="two")
    scope.undo("1", session_id=None)
    assert list(contents_of(scope)) == ["one.md"]


def test_undo_knows_nothing_of_turns_outside_the_scope(kept, scope):
    write(scope, "_a.md", "x", turn="t")
    for other in (scope.restrict(hide_hidden_paths=True), kept.scope("other")):
        with pytest.raises(scopefs.NotFound, match="no change"):
            other.undo("t")


def test_undo_never_takes_back_half_of_a_move(scope):
    scope.write("a.md", "only copy")
    Agent(scope, turn="t").ok("move_file", source="a.md", destination="d/a.md")
    with pytest.raises(scopefs.Conflict, match="moved"):
        scope.subtree("d").undo("t")
    scope.write("a.md/in-the-way", "")
    with pytest.raises(scopefs.PathConflict):
        scope.undo("t")
    scope.undo("t", partial=True)
    assert contents_of(scope) == {"a.md/in-the-way": b"", "d/a.md": b"only copy"}


def test_a_scope_can_bring_back_what_it_deleted_or_replaced_whatever_its_size(scope):
    scope.write_many({"upload.pdf": "a large upload", "data.csv": "a large table"})
    narrow, before = scope.restrict(max_file_bytes=4), contents_of(scope)
    Agent(narrow, turn="t").ok("delete_file", path="upload.pdf")
    Agent(narrow, turn="t").ok("write_file", path="data.csv", content="oops")
    narrow.undo("t")
    assert contents_of(scope) == before
    narrow.delete("upload.pdf")
    narrow.restore_version("upload.pdf", narrow.history("upload.pdf")[0])
    assert contents_of(scope) == before


@pytest.mark.parametrize("session", ["1", None])
def test_tenants_who_share_a_mount_neither_undo_nor_see_each_others_turns(kept, session):
    team = kept.scope("team")
    team.write_many({"a.md": "old", "b.md": "old"})
    ann, bob = (kept.scope(name).mount("team", team) for name in ("ann", "bob"))
    write(ann, "own.md", "ann", session=session, turn="t")
    write(ann, "team/a.md", "ann", session=session, turn="t")
    write(bob, "team/b.md", "bob", session=session, turn="t")
    with_undo(ann, session=session).fails("invalid_arguments", "undo_file", path="team/b.md")
    seen_by = [(ann, "team/b.md"), (bob, "team/b.md"), (team, "b.md")]
    assert [viewer.history(path)[0].turn_id for viewer, path in seen_by] == [None, "t", "t"]
    ann.undo("t")
    assert contents_of(ann) == {"team/a.md": b"old", "team/b.md": b"oldbob"}
    with_undo(bob, session=session).ok("undo_file", path="team/b.md")
    assert team.read("b.md") == b"old"


def test_a_turn_that_has_partly_expired_says_so(backend):
    scope = scopefs.open_store(backend, history=True, history_versions=2).scope("acme")
    for name in "abc":
        write(scope, name, "x", turn="t")
    with pytest.raises(scopefs.NotFound, match="no longer holds all"):
        scope.undo("t")
    assert len(scope.list()) == 3


def with_undo(scope, **context):
    agent = Agent(scope, **context)
    agent.tools.register(scopefs.undo_tool(scope))
    return agent


@pytest.mark.parametrize("session", ["s", None])
def test_the_tool_steps_back_through_the_models_changes_and_stops_at_the_hosts(scope, session):
    scope.write("a.md", "host")
    agent = with_undo(scope, session=session)
    agent.ok("write_file", path="a.md", content="1", append=True)
    agent.ok("delete_file", path="a.md")
    assert agent.ok("undo_file", path="a.md").text == "Put a.md back as it was, with 5 bytes."
    agent.ok("undo_file", path="a.md")
    assert scope.read("a.md") == b"host"
    agent.fails("invalid_arguments", "undo_file", path="a.md")


@pytest.mark.parametrize("named", ["a.md", "b.md"])
def test_the_tool_undoes_a_move_from_either_end(scope, named):
    scope.write_many({"a.md": "a", "b.md": "b"})
    agent = with_undo(scope)
    agent.ok("move_file", source="a.md", destination="b.md", overwrite=True)
    assert agent.ok("undo_file", path=named).content == {"paths": ["a.md", "b.md"]}
    assert contents_of(scope) == {"a.md": b"a", "b.md": b"b"}


def test_the_tool_leaves_other_sessions_work_alone(scope):
    mine = with_undo(scope, session="mine")
    mine.ok("write_file", path="a.md", content="mine")
    write(scope, "a.md", "theirs", session="theirs")
    write(scope, "b.md", "theirs", session="theirs")
    mine.fails("conflict", "undo_file", path="a.md")
    mine.fails("invalid_arguments", "undo_file", path="b.md")


def test_the_tools_preview_changes_nothing(scope, backend):
    write(scope, "a.md", "one\n")
    before = backend.stored("acme")
    tool = scopefs.undo_tool(scope)
    assert "-one" in tool.preview(tool.parameters(path="a.md"), scopefs.ToolContext())
    assert (backend.stored("acme"), scope.exists("a.md")) == (before, True)
