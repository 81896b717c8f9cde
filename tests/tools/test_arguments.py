import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

import scopefs
from scopefs import Registry, Tool, schema


class Point(BaseModel):
    x: int


def typed(
    text: str,
    count: int | None = Field(None, ge=-100),
    ratio: float | None = None,
    flag: bool | None = None,
    mode: Literal["fast", "slow"] | None = None,
    note: str | None = None,
    tags: list[str] | None = None,
    point: Point | None = None,
):
    return {name: value for name, value in locals().items() if value is not None}


EXPLICIT = schema.object(
    {
        "text": schema.string(),
        "count": schema.integer(minimum=-100),
        "ratio": schema.number(),
        "flag": schema.boolean(),
        "mode": schema.enum(["fast", "slow"]),
        "note": schema.string(),
        "tags": schema.array(schema.string()),
        "point": schema.object({"x": schema.integer()}, required=["x"]),
    },
    required=["text"],
)
TEXTS = st.text(st.characters(codec="utf-8"))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(params=["typed", "explicit"])
def echo(request):
    tools = {
        "typed": scopefs.tool(typed, name="echo"),
        "explicit": Tool("echo", "", lambda arguments: arguments, parameters=EXPLICIT),
    }
    registry = Registry([tools[request.param]])
    return lambda arguments: registry.dispatch("echo", arguments)


@pytest.mark.parametrize("arguments", [None, "", " \n", "{}", {}, {"unknown": None}])
def test_nothing_means_no_arguments(arguments):
    assert Registry([Tool("ping", "", lambda: "pong")]).dispatch("ping", arguments).text == "pong"


@pytest.mark.parametrize(
    "arguments", ["null", "[]", "3", '"{}"', "{", "{} {}", [], 3, b"{}", "[" * 100_000]
)
def test_what_is_not_an_object_is_refused(arguments):
    result = Registry([Tool("ping", "", lambda: "pong")]).dispatch("ping", arguments)
    assert result.error.code == "invalid_arguments"
    assert "ping" in result.text


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("count", "10", 10),
        ("count", 10.0, 10),
        ("count", "10.0", 10),
        ("ratio", "0.5", 0.5),
        ("flag", "true", True),
        ("flag", "False", False),
        ("tags", '["1", "true"]', ["1", "true"]),
        ("point", '{"x": "2"}', {"x": 2}),
        ("count", None, None),
        ("note", "", None),
        ("mode", "", None),
    ],
)
def test_a_value_with_one_meaning_is_accepted(echo, name, sent, meant):
    got = echo({"text": "", name: sent}).content
    assert got["text"] == ""
    assert (got.get(name), type(got.get(name))) == (meant, type(meant))


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("text", 10, "a string"),
        ("text", None, "required"),
        ("text", "a\ud800", "lone surrogate"),
        ("count", True, "an integer"),
        ("count", 1.5, "an integer"),
        ("count", "ten", "an integer"),
        ("count", -101, "-100"),
        ("ratio", "NaN", "finite"),
        ("flag", 1, "a boolean"),
        ("flag", "yes", "a boolean"),
        ("mode", "quick", "fast"),
        ("tags", "one", "an array"),
        ("tags", [1], "a string"),
        ("point", {"x": 1, "y": 2}, "use x"),
        ("colour", "red", "use text"),
    ],
)
def test_a_refusal_names_the_tool_the_argument_and_what_is_expected(echo, name, sent, expected):
    result = echo(json.dumps({"text": "", name: sent}))
    assert result.error.code == "invalid_arguments"
    assert all(word in result.text for word in ("echo", f"`{name}", expected))


@given(text=TEXTS | JSON_VALUES.map(json.dumps))
def test_text_is_never_reinterpreted(echo, text):
    assert echo({"text": text}).content == {"text": text}


@given(
    values=st.fixed_dictionaries(
        {},
        optional={
            "count": st.integers(min_value=-100),
            "ratio": st.floats(allow_nan=False, allow_infinity=False),
            "flag": st.booleans(),
            "tags": st.lists(TEXTS, max_size=3),
            "point": st.fixed_dictionaries({"x": st.integers()}),
        },
    )
)
def test_a_value_sent_as_json_text_means_that_value(echo, values):
    quoted = {name: json.dumps(value) for name, value in values.items()}
    assert echo({"text": "", **quoted}).content == {"text": "", **values}


@given(name=st.sampled_from([*EXPLICIT["properties"], "other"]), value=JSON_VALUES)
def test_any_value_is_accepted_or_refused_and_the_callers_copy_stays(echo, name, value):
    arguments = {"text": "", name: value}
    before = repr(arguments)
    result = echo(arguments)
    assert not result.is_error or result.error.code == "invalid_arguments"
    assert repr(arguments) == before


def test_a_huge_bad_value_gets_a_short_refusal(echo):
    assert len(echo({"text": "", "mode": "x" * 100_000}).text) < 500
    assert len(echo({"text": "", "x" * 100_000: 1}).text) < 500


def test_values_are_coerced_through_the_references_that_older_generators_write():
    parameters = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"count": {"type": "integer"}},
        "dependencies": {"a": {"required": ["b"]}, "b": ["c"]},
        "properties": {
            "a": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "b": {"$ref": "#/properties/a/anyOf/0"},
            "c": {"allOf": [{"$ref": "#/definitions/count"}], "description": "How many."},
        },
    }
    registry = Registry([Tool("add", "", lambda a, b, c: a + b + c, parameters=parameters)])
    assert registry.dispatch("add", {"a": "1", "b": "2", "c": "3"}).content == 6
