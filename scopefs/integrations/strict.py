"""The form of a schema that OpenAI's strict mode takes: every object closed, every field required.

An optional field becomes nullable, and the registry takes a null as left out. It also still checks
each call against the tool's own schema, so a limit that strict mode cannot state is only dropped.
"""

import json
from typing import Any

from scopefs.tools.schema import Schema, resolve

_NULL = {"type": "null"}
_KEPT = {
    *("type", "description", "enum", "const", "pattern", "multipleOf", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_DEFINITIONS = ("$defs", "definitions")
_SHAPES_IT_LACKS = {"allOf", "if", "patternProperties", "prefixItems", "dependentSchemas"}


class _NotStrict(Exception):
    pass


def strict_schema(schema: Schema) -> Schema | None:
    """A strict copy of `schema`, or None if it has none, as when it holds a free-form map."""
    if schema.get("type") != "object":
        return None
    try:
        return _strict(schema, schema)
    except _NotStrict:
        return None


def _strict(schema: Any, root: Schema) -> Schema:
    if not isinstance(schema, dict) or schema.keys() & _SHAPES_IT_LACKS:
        raise _NotStrict
    if "$ref" in schema:
        return _reference(schema, root)
    strict = {keyword: value for keyword, value in schema.items() if keyword in _KEPT}
    if schema.get("format") in _FORMATS:
        strict["format"] = schema["format"]
    if schema.get("default") not in (None, "", False):
        default = f"Default: {json.dumps(schema['default'], ensure_ascii=False)}."
        strict["description"] = f"{schema.get('description', '')} {default}".lstrip()
    for keyword in _DEFINITIONS:
        if keyword in schema:
            strict[keyword] = {name: _strict(each, root) for name, each in schema[keyword].items()}
    return strict | _shape(schema, root)


def _shape(schema: Schema, root: Schema) -> Schema:
    kinds = _kinds(schema)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        if kinds:
            raise _NotStrict
        return {"anyOf": [_strict(branch, root) for branch in branches]}
    if not kinds and not schema.keys() & {"enum", "const"}:
        raise _NotStrict
    items = {"items": _strict(schema.get("items"), root)} if "array" in kinds else {}
    return items | (_closed(schema, root) if "object" in kinds else {})


def _reference(schema: Schema, root: Schema) -> Schema:
    """It may have no other keyword beside it, and must lead to something that is still there."""
    steps = schema["$ref"].split("/")
    is_definition = len(steps) == 3 and steps[1] in _DEFINITIONS
    if resolve(schema, root) is schema or not (is_definition or steps == ["#"]):
        raise _NotStrict
    return {"$ref": schema["$ref"]}


def _closed(schema: Schema, root: Schema) -> Schema:
    required = schema.get("required", ())
    properties = {name: _strict(each, root) for name, each in schema.get("properties", {}).items()}
    takes_others = schema.get("additionalProperties", "properties" not in schema) is not False
    if takes_others or not properties.keys() >= set(required):
        raise _NotStrict
    return {
        "properties": {
            name: each if name in required else _nullable(each) for name, each in properties.items()
        },
        "required": list(properties),
        "additionalProperties": False,
    }


def _nullable(schema: Schema) -> Schema:
    if "anyOf" in schema:
        return {**schema, "anyOf": [*(each for each in schema["anyOf"] if each != _NULL), _NULL]}
    if "type" not in schema or "const" in schema:
        return {"anyOf": [schema, _NULL]}
    nullable = {**schema, "type": list(dict.fromkeys([*_kinds(schema), "null"]))}
    if None not in schema.get("enum", [None]):
        nullable["enum"] = [*schema["enum"], None]
    return nullable


def _kinds(schema: Schema) -> list[str]:
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)
