"""Turns what a model sent into plain JSON values of the types that a schema asks for.

One walk serves pydantic models and explicit schemas, so both are lenient in the same ways and
refuse in the same words. It settles names and types. Ranges, patterns and the like are left to the
validator that runs after it.
"""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from scopefs.tools.schema import Schema, resolve
from scopefs.vfs.errors import InvalidArguments

# Room for a 50 MiB file of which every character needs a six-character escape.
MAX_ARGUMENT_CHARACTERS = 320 << 20
MAX_ARGUMENT_VALUES = 1_000_000
MAX_ARGUMENT_DEPTH = 64
MAX_SHOWN_CHARACTERS = 80
LARGEST_EXACT_FLOAT = 2**53

Location = tuple[str | int, ...]

_ANYTHING: Schema = {}
_KINDS: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    dict: "object",
    Mapping: "object",
    list: "array",
    tuple: "array",
}
_WORDS = {
    "string": "a string",
    "boolean": "a boolean",
    "integer": "an integer",
    "number": "a number",
    "null": "null",
    "object": "an object",
    "array": "an array",
}
_decode = json.JSONDecoder().decode


class Arguments(BaseModel):
    """The base class for a tool's argument model."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


def conform(arguments: object, schema: Schema) -> dict[str, Any]:
    """A fresh copy of `arguments`, coerced to `schema`. Raises `InvalidArguments`."""
    if arguments is None:
        arguments = {}
    elif isinstance(arguments, str):
        arguments = _parse(arguments)
    if (kind := _kind(arguments)) != "object":
        raise InvalidArguments(f"they must be a JSON object, not {_WORDS.get(kind, kind)}")
    return _Walk(schema).members(arguments, resolve(schema, schema), ())


def name_of(location: Location) -> str:
    """Such as `edits[0].old_string`, made safe to show whatever the model sent."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{shorten(step)}" for step in location)
    return f"`{''.join(steps).removeprefix('.')}`" if location else "the arguments"


def shorten(text: str, limit: int = MAX_SHOWN_CHARACTERS) -> str:
    shown = text[:limit].encode(errors="backslashreplace").decode()
    return shown if len(text) <= limit else f"{shown}..."


def _parse(text: str) -> Any:
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        raise InvalidArguments(f"they are over {MAX_ARGUMENT_CHARACTERS:,} characters long")
    if not text or text.isspace():
        return {}
    try:
        return _decode(text)
    except RecursionError:
        raise InvalidArguments(f"they are nested over {MAX_ARGUMENT_DEPTH} levels deep") from None
    except ValueError as error:
        raise InvalidArguments(f"they must be a JSON object, but do not parse ({error})") from None


def _kind(value: object) -> str:
    return _KINDS.get(type(value)) or next(
        (kind for base, kind in _KINDS.items() if isinstance(value, base)),
        f"a Python {type(value).__name__}",
    )


def _only_meaning(value: Any) -> Any:
    """What a value of the wrong type stands for: `"10"` and `10.0` both stand for 10."""
    if isinstance(value, str):
        try:
            value = _decode(value.lower() if value in ("True", "False") else value)
        except (ValueError, RecursionError):
            return value
    if isinstance(value, float) and value.is_integer() and abs(value) <= LARGEST_EXACT_FLOAT:
        return int(value)
    return value


class _Walk:
    __slots__ = ("_characters", "_root", "_values")

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._values = 0
        self._characters = 0

    def members(self, given: Any, schema: Schema, at: Location) -> dict[str, Any]:
        self._enter(given, at)
        properties = schema.get("properties", _ANYTHING)
        required = schema.get("required", ())
        others = True if "patternProperties" in schema else schema.get("additionalProperties")
        members = {}
        for name, value in given.items():
            if not isinstance(name, str):
                raise InvalidArguments(f"the names in {name_of(at)} must be strings")
            if name in properties:
                expected = properties[name]
                if value in (None, "") and self._is_left_out(value, expected, name in required):
                    continue
            elif value is None and (others is False or not at):
                continue
            elif others is False:
                known = f"use {', '.join(properties)}" if properties else "none are taken"
                raise InvalidArguments(f"{name_of((*at, name))} is not an argument; {known}")
            else:
                self._check_text(name, (*at, name))
                expected = others
            members[name] = self._value(value, expected, (*at, name))
        for name in required:
            if name not in members:
                expected = self._expectation(properties.get(name))
                raise InvalidArguments(
                    f"{name_of((*at, name))} is required, and must be {expected}"
                )
        return members

    def _value(self, value: Any, schema: Any, at: Location) -> Any:
        kind = _kind(value)
        if kind not in _WORDS:
            raise InvalidArguments(f"{name_of(at)} must be a JSON value, not {kind}")
        if not isinstance(schema, dict):
            schema = _ANYTHING
        elif schema.get("type") != kind:
            value, schema = self._fit(value, schema, at)
            kind = _kind(value)
        if kind == "string":
            self._check_text(value, at)
        elif kind == "object":
            return self.members(value, schema, at)
        elif kind == "array":
            return self._items(value, schema, at)
        elif kind == "number" and not math.isfinite(value):
            raise InvalidArguments(f"{name_of(at)} must be a finite number")
        return value

    def _items(self, given: Any, schema: Schema, at: Location) -> list[Any]:
        self._enter(given, at)
        first, rest = schema.get("prefixItems", ()), schema.get("items")
        return [
            self._value(item, first[index] if index < len(first) else rest, (*at, index))
            for index, item in enumerate(given)
        ]

    def _fit(self, value: Any, schema: Schema, at: Location) -> tuple[Any, Schema]:
        """The value as sent if the schema takes its type, or else its only meaning."""
        choices = list(self._choices(schema))
        if branch := _branch_for(value, choices):
            return value, branch[0]
        meant = _only_meaning(value)
        if not isinstance(meant, str) and (branch := _branch_for(meant, choices)):
            return meant, branch[0]
        expected, given = self._expectation(schema), _WORDS[_kind(value)]
        raise InvalidArguments(f"{name_of(at)} must be {expected}, not {given}")

    def _choices(self, schema: Any) -> Iterator[tuple[str | None, Schema]]:
        """Each type that `schema` allows (None for any), with the part that describes it."""
        schema = resolve(schema, self._root) if isinstance(schema, dict) else _ANYTHING
        kinds = schema.get("type")
        # Older drafts wrap a reference in `allOf`, to give it a description.
        if kinds is None and "properties" not in schema and len(schema.get("allOf", ())) == 1:
            yield from self._choices(schema["allOf"][0])
        elif kinds is None and (branches := schema.get("anyOf") or schema.get("oneOf")):
            for branch in branches:
                yield from self._choices(branch)
        else:
            yield from ((kind, schema) for kind in (kinds if isinstance(kinds, list) else [kinds]))

    def _is_left_out(self, value: str | None, schema: Any, required: bool) -> bool:
        choices = list(self._choices(schema))
        if value is None:
            return not (required and _branch_for(None, choices))
        texts = [choice for kind, choice in choices if kind == "string"]
        if required or not texts or "" in texts[0].get("enum", ()):
            return False
        # Where the default is other free text, "" is a choice against it.
        is_free = not texts[0].keys() & {"enum", "const", "minLength", "pattern", "format"}
        return not (is_free and isinstance(schema.get("default"), str))

    def _expectation(self, schema: Any) -> str:
        words = (
            f"one of {', '.join(map(json.dumps, choice['enum']))}"
            if "enum" in choice
            else _WORDS.get(kind or "", "a JSON value")
            for kind, choice in self._choices(schema)
        )
        return " or ".join(dict.fromkeys(words))

    def _enter(self, container: Any, at: Location) -> None:
        self._values += len(container)
        if self._values > MAX_ARGUMENT_VALUES:
            raise InvalidArguments(f"they hold over {MAX_ARGUMENT_VALUES:,} values")
        if len(at) >= MAX_ARGUMENT_DEPTH:
            raise InvalidArguments(
                f"{name_of(at[:1])} is nested over {MAX_ARGUMENT_DEPTH} levels deep"
            )

    def _check_text(self, text: str, at: Location) -> None:
        self._characters += len(text)
        if self._characters > MAX_ARGUMENT_CHARACTERS:
            raise InvalidArguments(f"they are over {MAX_ARGUMENT_CHARACTERS:,} characters long")
        if text.isascii():
            return
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InvalidArguments(
                f"{name_of(at)} must be valid Unicode, but character {error.start + 1} "
                "is a lone surrogate"
            ) from None


def _branch_for(value: Any, choices: list[tuple[str | None, Schema]]) -> list[Schema]:
    """The schema to go on with, in a list that is empty if none takes the value's type."""
    kind = _kind(value)
    takers = (kind, None, "number") if kind == "integer" else (kind, None)
    fitting = [schema for taker, schema in choices if taker in takers]
    if len(fitting) <= 1:
        return fitting
    if kind == "object":
        fitting = [schema for schema in fitting if _could_be(value, schema)]
    return fitting if len(fitting) == 1 else [_ANYTHING]


def _could_be(value: Mapping[str, Any], schema: Schema) -> bool:
    """Tells the members of a union apart by their required names and their tags."""
    return all(name in value for name in schema.get("required", ())) and all(
        value[name] == member["const"]
        for name, member in schema.get("properties", _ANYTHING).items()
        if name in value and isinstance(member, dict) and "const" in member
    )
