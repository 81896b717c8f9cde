import pytest

import scopefs

READERS = ["read_file", "list_files", "grep", "glob", "search"]


def names(tools):
    return [tool.name for tool in tools]


def test_the_tools_come_in_a_fixed_order(scope):
    basic = ["read_file", "list_files", "write_file", "delete_file"]
    extended = ["grep", "glob", "edit_file", "multi_edit", "move_file"]
    assert names(scopefs.file_tools(scope)) == [*basic, *extended, "search"]
    assert names(scopefs.file_tools(scope, extended=False)) == [*basic, "search"]
    assert names(scopefs.file_tools(scope.restrict(read_only=True))) == READERS


def test_each_tool_has_ten_seconds_and_says_whether_it_changes_things(scope):
    tools = scopefs.file_tools(scope)
    assert {tool.timeout for tool in tools} == {10}
    assert names(tool for tool in tools if tool.safety == "read_only") == READERS


def test_descriptions_give_the_scopes_limits_but_not_what_is_denied(scope):
    narrow = scope.restrict(
        allowed_extensions=["MD"], hide_hidden_paths=True, max_file_bytes=5000, deny=["payroll"]
    )
    tools = scopefs.Registry(scopefs.file_tools(narrow))
    assert all(word in tools["write_file"].description for word in (".md", "5,000", ". or _"))
    assert "payroll" not in str(tools.definitions())


@pytest.mark.parametrize(
    ("tool", "arguments", "shown"),
    [
        ("write_file", {"path": "n", "content": "x\n"}, "--- /dev/null\n+++ b/n\n@@ -0,0 +1,1 @@"),
        ("edit_file", {"path": "d/a", "old_string": "old", "new_string": "new"}, "-old\n+new\n"),
        ("delete_file", {"path": "d", "recursive": True}, "+++ /dev/null\n2 bytes become 0"),
        ("move_file", {"source": "d/a", "destination": "b"}, "rename from d/a\nrename to b\n"),
    ],
)
def test_a_change_can_be_previewed_without_being_made(agent, tool, arguments, shown):
    agent.scope.write_many({"d/a": "old\n", "d/binary": b"\0\0"})
    before = agent.scope.list()
    assert shown in agent.tools.preview(tool, arguments)
    assert agent.scope.list() == before
