"""JSON Schema: small builders for explicit schemas, and the compact form of a model's.

Definitions are sent with every request, so a model's schema loses all that tells a language model
nothing. Further keywords given to a builder go into the schema as they are: `integer(minimum=1)`.
"""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_NULL = {"type": "null"}
_HOLD_A_SCHEMA = {"items", "additionalProperties", "propertyNames", "contains", "not"}
_HOLD_A_LIST = {"anyOf", "oneOf", "allOf", "prefixItems"}
_HOLD_A_MAPPING = {"properties", "patternProperties"}
_SAY_NOTHING = {"title", "discriminator", "$defs"}


def string(description: str = "", **keywords: Any) -> Schema:
    return _described({"type": "string", **keywords}, description)


def integer(description: str = "", **keywords: Any) -> Schema:
    return _described({"type": "integer", **keywords}, description)


def number(description: str = "", **keywords: Any) -> Schema:
    return _described({"type": "number", **keywords}, description)


def boolean(description: str = "", **keywords: Any) -> Schema:
    return _described({"type": "boolean", **keywords}, description)


def enum(values: Iterable[Any], description: str = "", **keywords: Any) -> Schema:
    choices = _in_order(values)
    kinds = {{str: "string", int: "integer"}.get(type(choice)) for choice in choices}
    typed = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}
    return _described({**typed, "enum": choices, **keywords}, description)


def array(items: Schema, description: str = "", **keywords: Any) -> Schema:
    return _described({"type": "array", "items": items, **keywords}, description)


def object(
    properties: Mapping[str, Schema] | None = None,
    description: str = "",
    *,
    required: Iterable[str] = (),
    **keywords: Any,
) -> Schema:
    """An object that takes these properties and no others."""
    schema: Schema = {"type": "object", "properties": dict(properties or {})}
    if names := _in_order(required):
        schema["required"] = names
    if unknown := [name for name in names if name not in schema["properties"]]:
        raise ValueError(f"Required, but not among the properties: {unknown}")
    return _described({**schema, "additionalProperties": False, **keywords}, description)


def _in_order(values: Iterable[Any]) -> list[Any]:
    """A set's order differs between processes, and a definition must not."""
    if isinstance(values, str):
        raise TypeError(f"Expected a list, such as [{values!r}].")
    return sorted(values, key=repr) if isinstance(values, Set) else list(values)


def _described(schema: Schema, description: str) -> Schema:
    return {**schema, "description": description} if description else schema


def resolve(schema: Schema, root: Schema) -> Schema:
    """Follow a reference into `root`. One that leads elsewhere is left to the validator."""
    reference = schema.get("$ref")
    if reference is None or not (reference == "#" or reference.startswith("#/")):
        return schema
    target: Any = root
    for step in reference.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(step) if isinstance(target, dict) else None
    return target if isinstance(target, dict) else schema


def of_model(model: type[BaseModel]) -> Schema:
    """No titles, no null where it only means "left out", and references only for recursion."""
    root = model.model_json_schema()
    recursive: list[str] = []
    schema: Schema = _compact(root, root, (), recursive)
    schema.pop("description", None)
    for reference in recursive:  # Grows while it is walked, if the definitions refer to others.
        definition = _compact({"$ref": reference}, root, (), recursive)
        schema.setdefault("$defs", {})[reference.rpartition("/")[2]] = definition
    return schema


def _compact(schema: Any, root: Schema, inside: tuple[str, ...], recursive: list[str]) -> Any:
    if not isinstance(schema, dict):
        return schema
    reference = schema.get("$ref")
    if reference in inside:
        if reference not in recursive:
            recursive.append(reference)
    elif reference:
        schema = {**resolve(schema, root), **schema}
        del schema["$ref"]
        inside = (*inside, reference)

    compact: Schema = {}
    for keyword, value in schema.items():
        if keyword in _HOLD_A_SCHEMA:
            compact[keyword] = _compact(value, root, inside, recursive)
        elif keyword in _HOLD_A_LIST:
            compact[keyword] = [_compact(part, root, inside, recursive) for part in value]
        elif keyword in _HOLD_A_MAPPING:
            compact[keyword] = {
                name: _compact(part, root, inside, recursive) for name, part in value.items()
            }
        elif keyword not in _SAY_NOTHING and (keyword, value) != ("default", None):
            compact[keyword] = value
    if "properties" in compact:
        compact.setdefault("additionalProperties", False)
        for name in compact["properties"].keys() - compact.get("required", ()):
            compact["properties"][name] = _without_null(compact["properties"][name])
    return compact


def _without_null(schema: Schema) -> Schema:
    if _NULL not in schema.get("anyOf", ()):
        return schema
    branches = [branch for branch in schema.pop("anyOf") if branch != _NULL]
    return {**branches[0], **schema} if len(branches) == 1 else {"anyOf": branches, **schema}
