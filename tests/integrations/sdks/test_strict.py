"""The strict form of a schema."""

from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel

import scopefs
from scopefs import schema
from scopefs.integrations.strict import strict_schema
from tests.servers.models import check_strict


class Node(BaseModel):
    name: str
    child: "Node | None" = None


@scopefs.tool
def plant(tree: Node, kind: Literal["oak", "ash"] = "oak", size: int | str = 3) -> list:
    """Plant a tree."""
    return [tree.child.name, kind, size]


def test_a_null_for_each_optional_field_is_valid_and_means_its_default():
    strict = strict_schema(plant.schema())
    check_strict(strict)
    tree = {"name": "a", "child": {"name": "b", "child": None}}
    arguments = {"tree": tree, "kind": None, "size": None}
    jsonschema.validate(arguments, strict)
    assert scopefs.Registry([plant]).dispatch("plant", arguments).content == ["b", "oak", 3]
    assert not jsonschema.Draft202012Validator(strict).is_valid({**arguments, "tree": None})


def test_a_default_is_told_in_words_and_the_original_is_unchanged():
    given = plant.schema()
    assert strict_schema(given)["properties"]["kind"]["description"] == 'Default: "oak".'
    assert given == plant.schema()


@pytest.mark.parametrize(
    "field",
    [
        {"type": "object"},
        {"type": "object", "additionalProperties": {"type": "string"}},
        {"type": "array"},
        {"type": "array", "items": {}},
        {"allOf": [{"type": "string"}]},
        {"$ref": "#/properties/other"},
        {},
        True,
    ],
)
def test_a_schema_that_takes_free_form_values_has_no_strict_form(field):
    assert strict_schema(schema.object({"field": field, "other": schema.string()})) is None
