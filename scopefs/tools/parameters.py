"""A tool's parameters, from a pydantic model or an explicit schema: what to offer, and to accept.

Tools are built anew for each request, so all that is costly is worked out once for each model class
or schema text, and shared.
"""

import json
import marshal
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError

from scopefs.tools import schema as schemas
from scopefs.tools.arguments import name_of, shorten
from scopefs.tools.schema import Schema
from scopefs.vfs.errors import InvalidArguments

MAX_CACHED = 1024
MAX_SHOWN_PROBLEMS = 5
MAX_PROBLEM_CHARACTERS = 300

_MAY_ADD_PROPERTIES = {"allOf", "anyOf", "oneOf", "if", "$ref", "dependentSchemas"}


class Parameters:
    """`accepted` is the schema to coerce to, and `build` validates what was coerced."""

    def __init__(
        self, offered: Schema, accepted: Schema, build: Callable[[dict[str, Any]], Any]
    ) -> None:
        # Through JSON, since marshal takes only exact built-in types and keeps shared parts shared.
        self._offered = marshal.dumps(json.loads(json.dumps(offered, allow_nan=False)))
        self.accepted = accepted
        self.build = build

    def schema(self) -> Schema:
        """A copy that the caller may change. Marshal is the quickest deep copy that Python has."""
        copy: Schema = marshal.loads(self._offered)
        return copy


def parameters_of(source: type[BaseModel] | Mapping[str, Any] | str) -> Parameters:
    if isinstance(source, type):
        return _of_model(source)
    try:
        given = json.loads(source) if isinstance(source, str) else source
        text = json.dumps({**given}, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"its schema is not a valid JSON object: {error}") from None
    return _of_schema(text)


@lru_cache(MAX_CACHED)
def _of_model(model: type[BaseModel]) -> Parameters:
    def build(values: dict[str, Any]) -> BaseModel:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            problems = error.errors(include_url=False, include_input=False)[:MAX_SHOWN_PROBLEMS]
            raise InvalidArguments(
                "; ".join(_problem(problem["loc"], problem["msg"]) for problem in problems)
            ) from None

    schema = schemas.of_model(model)
    return Parameters(schema, schema, build)


@lru_cache(MAX_CACHED)
def _of_schema(text: str) -> Parameters:
    import jsonschema
    import referencing.jsonschema

    schema = {"type": "object", **json.loads(text)}
    dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"its schema is not valid JSON Schema: {error.message}") from None
    if schema["type"] != "object":
        raise ValueError("its schema must describe an object")
    draft = referencing.jsonschema.specification_with(dialect.META_SCHEMA["$schema"])
    root = draft.create_resource(schema)
    _check_references(root, referencing.Registry().resolver_with_root(root))
    # Without a registry of its own, jsonschema fetches any URL that a `$ref` names.
    validator = dialect(schema, registry=referencing.Registry())

    def build(values: dict[str, Any]) -> dict[str, Any]:
        if problems := list(islice(validator.iter_errors(values), MAX_SHOWN_PROBLEMS)):
            raise InvalidArguments(
                "; ".join(_problem(each.absolute_path, _unquoted(each)) for each in problems)
            )
        return values

    lists_them_all = "properties" in schema and not schema.keys() & _MAY_ADD_PROPERTIES
    accepted = {"additionalProperties": False, **schema} if lists_them_all else schema
    return Parameters(schema, accepted, build)


def _check_references(resource: Any, resolver: Any) -> None:
    """One that leads nowhere would otherwise crash the first call that comes upon it."""
    from referencing.exceptions import Unresolvable

    if reference := resource.contents.get("$ref"):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            raise ValueError(f"its schema refers to {reference}, which is not part of it") from None
    for part in resource.subresources():
        if isinstance(part.contents, dict):
            _check_references(part, resolver.in_subresource(part))


def _unquoted(problem: Any) -> str:
    """jsonschema opens with the whole value, which would crowd out what is wrong with it."""
    message: str = problem.message.replace(repr(problem.instance), "it", 1)
    if isinstance(problem.validator_value, int) and problem.validator.startswith(("min", "max")):
        return f"{message} ({problem.validator} {problem.validator_value})"
    return message


def _problem(location: Any, message: str) -> str:
    message = message.removeprefix("Value error, ").removesuffix(".")
    return f"{name_of(tuple(location))}: {shorten(message, MAX_PROBLEM_CHARACTERS)}"
