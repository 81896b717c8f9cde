"""Fits the functions that people write to the one shape that runs: `(arguments, context)`."""

import inspect
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, Field, create_model

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext

Function = Callable[[Any, ToolContext], Any]

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def from_types(function: Callable[..., Any]) -> tuple[type[BaseModel], Function]:
    """An argument model made from the annotations, and a function that takes it."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        # Its body would run after the call, where no deadline holds.
        raise TypeError("A tool cannot be a generator. Give partial results to context.update.")
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    if variadic := [parameter for parameter in parameters if parameter.kind in _VARIADIC]:
        raise TypeError(f"A schema cannot be made for {variadic[0]}. Give Tool(...) one instead.")
    # Fields are numbered, and named by alias, since `json` or `_id` cannot name a model's field.
    fields: dict[str, Any] = {
        f"field_{index}": _field(parameter)
        for index, parameter in enumerate(parameters)
        if not _is_context(parameter)
    }
    return create_model("Arguments", __base__=Arguments, **fields), caller(function, function)


def caller(typed: Callable[..., Any], function: Callable[..., Any]) -> Function:
    """Calls `function` with the fields of the model that `from_types` made for `typed`."""
    parameters = inspect.signature(typed).parameters.values()
    sources = [(each.name, f"field_{index}") for index, each in enumerate(parameters)]
    positional = [each.name for each in parameters if each.kind is Parameter.POSITIONAL_ONLY]

    def call(arguments: BaseModel, context: ToolContext) -> Any:
        values = arguments.__dict__
        keywords = {name: values.get(field, context) for name, field in sources}
        if not positional:
            return function(**keywords)
        leading = [keywords.pop(name) for name in positional]
        return function(*leading, **keywords)

    return _like(function, call)


def for_schema(function: Callable[..., Any], properties: Collection[str]) -> Function:
    """The function may take one dict or keywords, and the context or not."""
    parameters = inspect.signature(function).parameters
    if list(parameters) == ["arguments", "context"]:
        return function
    contexts = [
        name
        for name, parameter in parameters.items()
        if _is_context(parameter) or (name in ("context", "ctx") and name not in properties)
    ]
    rest = [parameter for name, parameter in parameters.items() if name not in contexts]
    takes_dict = bool(rest) and rest[0].kind in _POSITIONAL and rest[0].name not in properties
    if takes_dict and not contexts and len(rest) > 1 and rest[1].default is Parameter.empty:
        return function
    absent = {
        each.name: None
        for each in rest
        if each.default is Parameter.empty and each.kind not in _VARIADIC
    }

    def call(arguments: dict[str, Any], context: ToolContext) -> Any:
        injected = dict.fromkeys(contexts, context)
        if not takes_dict:
            return function(**{**absent, **dict(arguments), **injected})
        if rest[0].kind is Parameter.POSITIONAL_ONLY:
            return function(arguments, **injected)
        return function(**{rest[0].name: arguments}, **injected)

    return _like(function, call)


def _like(function: Callable[..., Any], call: Function) -> Function:
    """`call`, async if `function` is, so that it is awaited without a detour through a thread."""

    async def call_async(arguments: Any, context: ToolContext) -> Any:
        return await call(arguments, context)

    return call_async if inspect.iscoroutinefunction(function) else call


def _is_context(parameter: Parameter) -> bool:
    annotation = parameter.annotation
    if isinstance(annotation, str):
        return "ToolContext" in annotation
    return any(
        isinstance(each, type) and issubclass(each, ToolContext)
        for each in (annotation, *get_args(annotation))
    )


def _field(parameter: Parameter) -> tuple[Any, Any]:
    annotation = Any if parameter.annotation is Parameter.empty else parameter.annotation
    notes = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    described = [Field(description=note) for note in notes if isinstance(note, str)]
    default = ... if parameter.default is Parameter.empty else parameter.default
    return Annotated[annotation, *described, Field(alias=parameter.name)], default
