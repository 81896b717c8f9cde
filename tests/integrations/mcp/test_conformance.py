"""The scenarios of the official suite, `@modelcontextprotocol/conformance`, for a tool server."""

import subprocess

import pytest

import scopefs
from scopefs.integrations.mcp import mcp_app
from tests.integrations.mcp.serving import PNG, serving
from tests.programs import require_program

SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


def expected_tools():
    """The suite calls these by name."""

    def fail():
        raise scopefs.ToolFailed("It failed.")

    def work(context):
        for step in ("begun", "half", "all"):
            context.progress(step)
        return "Done."

    picture = scopefs.ToolResult("A dot.", images=(scopefs.Image(PNG, "image/png"),))
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
        "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
        "additionalProperties": False,
    }
    return [
        scopefs.Tool("test_simple_text", "Gives text.", lambda: "Text."),
        scopefs.Tool("test_image_content", "Gives an image.", lambda: picture),
        scopefs.Tool("test_error_handling", "Fails.", fail),
        scopefs.Tool("test_tool_with_progress", "Reports progress.", work),
        scopefs.Tool("json_schema_2020_12_tool", "Has a schema.", lambda: "", parameters=schema),
    ]


@pytest.fixture(scope="module")
def url():
    with scopefs.open_store() as store:
        tools = [*scopefs.file_tools(store.scope("acme")), scopefs.plan_tool(), *expected_tools()]
        with serving(mcp_app(tools)) as address:
            yield address


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_scenario_passes(url, scenario, tmp_path):
    command = [require_program("conformance"), "server", "--url", url, "--scenario", scenario]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "0 failed, 0 warnings" in ran.stdout
    assert "Passed: 0/" not in ran.stdout
