"""LangChain's own tool suites, and tools used outside an agent."""

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests import integration_tests, unit_tests

import scopefs
from scopefs.integrations.langchain import langchain_tools

REPLACEMENT = {"old_string": "old", "new_string": "new"}
EXAMPLES = {
    "read_file": {"path": "a.md"},
    "list_files": {},
    "write_file": {"path": "b.md", "content": "new"},
    "delete_file": {"path": "a.md"},
    "grep": {"pattern": "old"},
    "glob": {"pattern": "*.md"},
    "edit_file": {"path": "a.md", **REPLACEMENT},
    "multi_edit": {"path": "a.md", "edits": [REPLACEMENT]},
    "move_file": {"source": "a.md", "destination": "b.md"},
    "search": {"query": "old"},
}


class EveryTool:
    @pytest.fixture(autouse=True, params=EXAMPLES)
    def _chosen(self, request, scope):
        scope.write("a.md", "old")
        [self.chosen] = (tool for tool in langchain_tools(scope) if tool.name == request.param)

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return EXAMPLES[self.chosen.name]


class TestUnitSuite(EveryTool, unit_tests.ToolsUnitTests):
    pass


class TestIntegrationSuite(EveryTool, integration_tests.ToolsIntegrationTests):
    pass


def test_the_model_is_offered_our_schemas(scope):
    ours = scopefs.Registry(scopefs.file_tools(scope)).definitions()
    theirs = [convert_to_openai_tool(tool)["function"] for tool in langchain_tools(scope)]
    assert theirs == ours


def test_a_failure_has_the_error_status(scope):
    call = {"type": "tool_call", "id": "1", "name": "read_file", "args": {"path": "a.md"}}
    assert langchain_tools(scope)[0].invoke(call).status == "error"


def test_outside_a_graph_the_config_picks_the_tenant_and_writes_are_guarded(store):
    read, _, write, *_ = langchain_tools(lambda run: store.scope(run.config["configurable"]["id"]))
    config = {"configurable": {"id": "acme"}}
    store.scope("acme").write("a.md", "first")
    assert read.invoke({"path": "a.md"}, config) == "1\tfirst"
    store.scope("acme").write("a.md", "second")
    assert "has changed" in write.invoke({"path": "a.md", "content": "mine"}, config)
    assert "no access" in read.invoke({"path": "a.md"})
