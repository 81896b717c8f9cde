import asyncio
import dataclasses
import datetime
import json
import os
import subprocess
import sys
from typing import Annotated

import pytest
from pydantic import BaseModel

import scopefs
from scopefs import Registry, Tool, ToolContext, ToolResult, schema


@scopefs.tool(safety="read_only", label="Add up")
def add(a: int, b: Annotated[int, "The second."] = 1) -> int:
    """Add two numbers."""
    return a + b


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=60)


def test_a_typed_function_is_defined_by_its_signature_and_docstring():
    assert Registry([add]).definitions() == [
        {
            "name": "add",
            "description": "Add two numbers.",
            "parameters": schema.object(
                {"a": schema.integer(), "b": schema.integer("The second.", default=1)},
                required=["a"],
            ),
        }
    ]


def test_a_tool_is_side_effecting_unless_it_says_otherwise():
    assert Tool("ping", "", lambda: "pong").safety == "side_effecting"
    assert (add.safety, add.label) == ("read_only", "Add up")


def test_file_tools_have_ten_seconds(scope):
    assert {tool.timeout for tool in scopefs.file_tools(scope)} == {10}


@pytest.mark.parametrize(
    "options", [{"safety": "safe"}, {"group": "rare"}, {"timeout": 0}, {"max_result_bytes": 1}]
)
def test_metadata_that_makes_no_sense_raises(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Tool("ping", "", lambda: "pong", **options)


@pytest.mark.parametrize("name", ["", " ", "add"])
def test_an_empty_or_taken_name_raises_at_registration(name):
    with pytest.raises(ValueError, match="name"):
        Registry([add]).register(dataclasses.replace(add, name=name))


@pytest.mark.parametrize(
    "parameters",
    [{"default": {1, 2}}, {"maximum": float("nan")}, {"type": "text"}, {"type": "array"}],
)
def test_a_bad_schema_raises_at_registration(parameters):
    tool = Tool("ping", "", lambda: "pong", parameters=parameters)
    with pytest.raises(ValueError, match="ping"):
        Registry([tool])


def test_definitions_keep_the_order_of_registration():
    registry = Registry([scopefs.plan_tool(), add])
    assert "add" in registry
    assert "subtract" not in registry
    chosen = registry.definitions(["add", "todo_write"])
    assert [definition["name"] for definition in chosen] == ["todo_write", "add"]


def test_changing_definitions_affects_no_later_ones():
    registry = Registry([add])
    before = json.dumps(registry.definitions())
    registry.definitions()[0]["parameters"]["properties"]["a"]["type"] = "string"
    assert json.dumps(registry.definitions()) == json.dumps(Registry([add]).definitions()) == before
    assert registry.dispatch("add", {"a": 1}).content == 2


def test_definitions_are_the_same_bytes_in_every_process():
    code = """
import json, scopefs
from scopefs import schema

@scopefs.tool
def label(tags: set[str] = {"red", "green", "blue", "grey"}, note: str | None = None): ...

sides = {"north", "south", "east", "west"}
parameters = schema.object({side: schema.enum(sides) for side in sorted(sides)}, required=sides)
go = scopefs.Tool("go", "", lambda arguments: 1, parameters=parameters)
scope = scopefs.open_store().scope("acme", allowed_extensions={".md", ".txt", ".csv"})
tools = [*scopefs.file_tools(scope), scopefs.plan_tool(), label, go]
print(json.dumps(scopefs.Registry(tools, spill=scope).definitions()))
"""
    assert python(code, PYTHONHASHSEED="1") == python(code, PYTHONHASHSEED="2")


def test_importing_and_dispatching_load_no_heavy_module():
    code = """
import sys, scopefs
print(*{"asyncio", "jsonschema", "opentelemetry"} & sys.modules.keys())
scopefs.Registry([scopefs.plan_tool()]).dispatch("todo_write", {"todos": []})
print(*{"jsonschema", "opentelemetry"} & sys.modules.keys())
"""
    assert python(code).split() == []


def test_a_description_follows_the_context_and_falls_back_to_the_fixed_text():
    registry = Registry([dataclasses.replace(add, describe=lambda context: context.data["text"])])

    def description(data):
        return registry.definitions(context=ToolContext(data=data))[0]["description"]

    assert description({"text": "Addiere."}) == "Addiere."
    assert description({"text": ""}) == description(None) == "Add two numbers."


def test_the_context_reaches_the_tool_and_the_model_cannot_set_it():
    @scopefs.tool
    def who(context: ToolContext):
        ids = [context.session_id, context.turn_id, context.call_id]
        return [*ids, context.tool_name, context.tenant, context.data]

    registry = Registry([who], tenant="acme")
    context = ToolContext(session_id="s", turn_id="t", call_id="c", data=7)
    result = registry.dispatch("who", None, context)
    assert result.content == ["s", "t", "c", "who", "acme", 7]
    assert (result.tool_name, result.call_id) == ("who", "c")
    assert registry.definitions()[0]["parameters"]["properties"] == {}
    for arguments in ({"tenant": "globex"}, {"context": {"tenant": "globex"}}):
        assert registry.dispatch("who", arguments).error.code == "invalid_arguments"


@pytest.mark.parametrize(
    "function",
    [
        lambda arguments, context: arguments["city"],
        lambda given, call: given["city"],
        lambda given: given["city"],
        lambda city, days: city,
        lambda city, context: context.tool_name and city,
        lambda **given: given["city"],
    ],
)
def test_a_function_with_an_explicit_schema_takes_a_dict_or_keywords(function):
    parameters = schema.object({"city": schema.string(), "days": schema.integer()})
    registry = Registry([Tool("weather", "", function, parameters=parameters)])
    assert registry.dispatch("weather", {"city": "Oslo"}).content == "Oslo"


class Invoice(BaseModel):
    due: datetime.date


@pytest.mark.parametrize(
    ("value", "content", "text"),
    [
        ("plain", "plain", "plain"),
        (None, None, "null"),
        ({"é": (1, float("nan"))}, {"é": [1, None]}, '{"é":[1,null]}'),
        (Invoice(due="2030-01-02"), {"due": "2030-01-02"}, '{"due":"2030-01-02"}'),
        (ToolResult([1], "one", details="hidden"), [1], "one"),
    ],
)
def test_what_a_tool_returns_becomes_json_ready_content_and_text(value, content, text):
    result = Registry([Tool("give", "", lambda: value)]).dispatch("give")
    assert (result.content, result.text, result.is_error) == (content, text, False)


@pytest.mark.parametrize("value", ["a\udc80", {"name": "a\udc80"}])
def test_text_can_always_be_encoded(value):
    result = Registry([Tool("give", "", lambda: value)]).dispatch("give")
    assert b"a?" in result.text.encode()


def test_an_unknown_tool_is_answered_with_the_known_ones():
    result = Registry([add]).dispatch("sum")
    assert result.error.code == "unknown_tool"
    assert "add" in result.text


def test_a_tools_own_failure_is_shown_to_the_model():
    def fail():
        raise scopefs.ToolFailed("No such order. Look it up first.")

    result = Registry([Tool("fail", "", fail)]).dispatch("fail")
    assert (result.error.code, result.text) == ("tool_failed", "No such order. Look it up first.")


@pytest.mark.parametrize("timeout", [None, 60])
@pytest.mark.parametrize("kind", [KeyError, TimeoutError, SystemExit])
async def test_a_crash_shows_the_model_its_type_and_the_host_the_rest(kind, timeout, caplog):
    def crash():
        raise kind("password=hunter2")

    registry = Registry([Tool("crash", "", crash, timeout=timeout)])
    for result in (registry.dispatch("crash"), await registry.adispatch("crash")):
        assert result.error.code == "tool_crashed"
        assert f"crash crashed with {kind.__name__}" in result.text
        assert "hunter2" not in result.text + json.dumps(result.content)
        assert "hunter2" in str(result.error)
    assert "hunter2" in caplog.text


def test_a_value_that_is_not_json_is_a_crash():
    result = Registry([Tool("give", "", lambda: object())]).dispatch("give")
    assert result.error.code == "tool_crashed"


def test_a_narrowed_registry_refuses_the_rest(scope):
    reader = Registry(scopefs.file_tools(scope)).only(["read_file"])
    assert [definition["name"] for definition in reader.definitions()] == ["read_file"]
    result = reader.dispatch("write_file", {"path": "a.md", "content": ""})
    assert result.error.code == "unknown_tool"
    assert scope.list() == []
    with pytest.raises(ValueError, match="write_file"):
        reader.only(["write_file"])


def test_the_process_exits_with_workers_stuck():
    code = """
import asyncio, threading, scopefs
stuck = scopefs.Tool("stuck", "", lambda: threading.Event().wait(), timeout=0.01)
registry = scopefs.Registry([stuck])
print(registry.dispatch("stuck").error.code, asyncio.run(registry.adispatch("stuck")).error.code)
"""
    assert python(code) == "timeout timeout\n"


def test_a_forked_child_gets_workers_and_loops_of_its_own():
    code = """
import os, scopefs

async def later():
    return os.getpid()

registry = scopefs.Registry(
    [scopefs.Tool("now", "", lambda: os.getpid(), timeout=20), scopefs.tool(later, timeout=20)]
)

def works():
    return all(registry.dispatch(name).content == os.getpid() for name in ("now", "later"))

assert works()
if not os.fork():
    os._exit(not works())
print(os.wait()[1], works())
"""
    assert python(code) == "0 True\n"


def test_a_cancellation_from_inside_a_tool_is_a_crash(either_dispatch):
    async def later():
        raise asyncio.CancelledError

    registry = Registry([scopefs.tool(later), Tool("now", "", lambda: asyncio.run(later()))])
    assert either_dispatch(registry, "later").error.code == "tool_crashed"
    assert either_dispatch(registry, "now").error.code == "tool_crashed"


def test_a_generator_cannot_be_a_tool():
    def stream():
        yield "first"

    with pytest.raises(TypeError, match="generator"):
        scopefs.tool(stream)


def test_a_description_may_be_a_function_with_the_docstring_as_its_fallback():
    @scopefs.tool(description=lambda context: context.data)
    def ping():
        """Fixed."""

    registry = Registry([ping, Tool("pong", lambda context: context.data, lambda: 1)])
    for data, expected in [("Live.", ["Live."] * 2), (None, ["Fixed.", ""]), (3, ["Fixed.", ""])]:
        definitions = registry.definitions(context=ToolContext(data=data))
        assert [definition["description"] for definition in definitions] == expected


def test_a_schema_may_be_given_to_the_decorator_or_as_json():
    schema = scopefs.schema.object({"count": scopefs.schema.integer()})
    decorated = scopefs.tool(name="a", parameters=schema, preview=lambda count: f"+{count}")
    from_json = Tool("b", "", lambda count: count, parameters=json.dumps(schema))
    registry = Registry([decorated(lambda count: count), from_json])
    assert [registry.dispatch(name, {"count": "2"}).content for name in "ab"] == [2, 2]
    assert registry.preview("a", {"count": 2}) == "+2"


@pytest.mark.parametrize("reference", ["http://127.0.0.1:1/a", "file:///a.json", "#/$defs/gone"])
def test_a_schema_that_refers_outside_itself_is_refused(reference):
    schema = {"properties": {"list": {"items": {"$ref": reference}}}}
    with pytest.raises(ValueError, match="not part of it"):
        Registry([Tool("a", "", lambda: 1, parameters=schema)])


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: Tool("a", "", {"type": "object"}), "parameters="),
        (lambda: Tool("a", None, print), "text or a function"),
        (lambda: scopefs.tool("a"), "by keyword"),
        (lambda: scopefs.schema.enum("red", "green"), "a list"),
        (lambda: Registry(spill=scopefs.open_store()), "Scope"),
    ],
)
def test_a_likely_mistake_is_told_how_to_do_it(mistake, advice):
    with pytest.raises(TypeError, match=advice):
        mistake()
