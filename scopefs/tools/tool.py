"""A tool: a function, its parameters, and what the runtime needs to know to run it."""

import inspect
import logging
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, get_args, overload

from pydantic import BaseModel

from scopefs.tools import limits, signatures
from scopefs.tools.arguments import Arguments, conform
from scopefs.tools.context import ToolContext
from scopefs.tools.parameters import Parameters, parameters_of
from scopefs.tools.result import RawArguments
from scopefs.tools.schema import Schema
from scopefs.vfs.errors import InvalidArguments

if TYPE_CHECKING:
    from scopefs.tools.files.seen import Seen

logger = logging.getLogger(__name__)

Safety = Literal["read_only", "side_effecting", "privileged"]
Group = Literal["core", "extended", "mcp"]

_SAFETIES = get_args(Safety)
_GROUPS = get_args(Group)


@dataclass(slots=True, eq=False)
class Tool:
    """Derive one tool from another with `dataclasses.replace`."""

    name: str
    description: str
    function: Callable[..., Any]
    """Sync or async. Gets the validated model and the context. With an explicit schema it gets a
    dict instead, or keywords if it names them, and may leave the context out."""
    _: KW_ONLY
    parameters: type[BaseModel] | Mapping[str, Any] = Arguments
    safety: Safety = "side_effecting"
    timeout: float | None = None
    label: str | None = None
    """A name for people."""
    group: Group = "core"
    always_load: bool = False
    search_hint: str = ""
    describe: Callable[[ToolContext], str | None] | None = None
    """The description for a context. `description` stands in if it fails or gives nothing."""
    max_result_bytes: int | Literal["registry"] | None = "registry"
    """None lifts the cap."""
    preview: Callable[[Any, ToolContext], str | None] | None = None
    """The diff that a call would make, without making it."""
    keeps_deadline: bool = False
    """The function returns by its deadline unaided, so `dispatch` needs no thread to watch it."""
    only_uses_scope: bool = False
    """All that the function changes goes through a `Scope`, so a timeout leaves no doubt."""
    max_text_bytes: int = 0
    """The largest text that a call may need to carry, for transports that limit a request."""
    lane: Hashable = None
    """Tools that would hang together share one, and with it their share of the worker threads."""
    seen: "Seen | None" = None
    """A file tool's memory of what it has shown the model."""
    _prepared: tuple[Parameters, signatures.Function] | None = field(
        default=None, init=False, repr=False
    )

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError("The third argument is the function. Give a schema as parameters=.")
        if not isinstance(self.description, str):
            if not callable(self.description):
                raise TypeError(f"description must be text or a function, not {self.description!r}")
            self.describe, self.description = self.description, ""
        if self.safety not in _SAFETIES:
            raise ValueError(f"safety must be one of {_SAFETIES}, not {self.safety!r}")
        if self.group not in _GROUPS:
            raise ValueError(f"group must be one of {_GROUPS}, not {self.group!r}")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout must be over 0 seconds, or None, not {self.timeout!r}")
        if self.max_result_bytes != "registry":
            limits.check_cap(self.max_result_bytes)

    @property
    def deferred(self) -> bool:
        """Whether the tool is offered only once `tool_search` has found it."""
        return self.group != "core" and not self.always_load

    @property
    def run(self) -> signatures.Function:
        """`function` as `(arguments, context)`, however it was written. For wrappers to call."""
        return (self._prepared or self.prepare())[1]

    def schema(self) -> Schema:
        """The JSON Schema of the arguments, as a copy that the caller may change."""
        return (self._prepared or self.prepare())[0].schema()

    def definition(self, context: ToolContext) -> dict[str, Any]:
        """What the model is told of the tool."""
        description = self.description
        if self.describe:
            try:
                described = self.describe(context) or description
                if not isinstance(described, str):
                    raise TypeError(f"Expected text, not {described!r}")
                description = described
            except Exception:
                logger.exception("Describing %s failed, so its fixed text is used", self.name)
        return {"name": self.name, "description": description, "parameters": self.schema()}

    def deadline(self, context: ToolContext) -> float | None:
        """When a run that starts now must end: the earlier of the tool's limit and the host's."""
        if self.timeout is None:
            return context.deadline
        own = time.monotonic() + self.timeout
        return own if context.deadline is None else min(own, context.deadline)

    def validate(self, arguments: RawArguments) -> tuple[dict[str, Any], Any]:
        """The arguments as coerced JSON values, and as the function takes them."""
        parameters = (self._prepared or self.prepare())[0]
        try:
            values = conform(arguments, parameters.accepted)
            return values, parameters.build(values)
        except InvalidArguments as error:
            problem = error.message.removesuffix(".")
            raise InvalidArguments(f"Invalid arguments for {self.name}: {problem}.") from None

    def prepare(self) -> tuple[Parameters, signatures.Function]:
        """Check the tool, as registration does. Raises `ValueError` if it cannot be offered."""
        if self._prepared:
            return self._prepared
        if not isinstance(self.name, str) or not self.name.strip():
            raise ValueError("A tool needs a name.")
        try:
            parameters = parameters_of(self.parameters)
        except ValueError as error:
            raise ValueError(f"The tool {self.name} cannot be used: {error}") from None
        function = self.function
        if not isinstance(self.parameters, type) or self.parameters is Arguments:
            function = signatures.for_schema(function, parameters.accepted.get("properties", ()))
        self._prepared = parameters, function
        return self._prepared


class ToolOptions(TypedDict, total=False):
    name: str
    description: str | Callable[[ToolContext], str | None]
    parameters: Mapping[str, Any]
    safety: Safety
    timeout: float | None
    label: str | None
    group: Group
    always_load: bool
    search_hint: str
    describe: Callable[[ToolContext], str | None] | None
    max_result_bytes: int | Literal["registry"] | None
    preview: Callable[..., str | None] | None
    keeps_deadline: bool
    only_uses_scope: bool
    max_text_bytes: int


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a `Tool` from a typed function, named after it and described by its docstring.

    A parameter annotated `ToolContext` gets the context, and is not shown to the model. `preview`
    takes the same parameters as the function. An explicit schema in `parameters` is used in place
    of the annotations.
    """
    if function is None:
        return lambda function: tool(function, **options)
    if not callable(function):
        raise TypeError(f"Expected a function, not {function!r}. Give options by keyword.")
    docstring = inspect.getdoc(function) or ""
    name = getattr(function, "__name__", "")
    settings: dict[str, Any] = {"name": name, "description": docstring, **options}
    if callable(settings["description"]):
        settings.update(describe=settings["description"], description=docstring)
    if "parameters" in options:
        if preview := options.get("preview"):
            properties = options["parameters"].get("properties", ())
            settings["preview"] = signatures.for_schema(preview, properties)
        return Tool(function=function, **settings)
    model, call = signatures.from_types(function)
    if preview := options.get("preview"):
        settings["preview"] = signatures.caller(function, preview)
    return Tool(function=call, parameters=model, **settings)
