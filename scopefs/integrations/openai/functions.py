"""Function tools, as both of OpenAI's APIs have them."""

from collections.abc import Iterable
from typing import Any

from scopefs.integrations.adapter import Adapter, Reply, base64_of
from scopefs.integrations.strict import strict_schema
from scopefs.tools import Image, Registry, Tool, ToolResult


class FunctionTools(Adapter[Reply]):
    """`strict=False` offers the schemas as they are, for a server that has no strict mode."""

    def __init__(
        self,
        tools: Registry | Iterable[Tool],
        *,
        strict: bool = True,
        include_reply: bool = True,
        images: bool = True,
    ) -> None:
        super().__init__(tools, include_reply=include_reply, images=images)
        self._strict = strict

    def _function(self, definition: dict[str, Any]) -> dict[str, Any]:
        strict = strict_schema(definition["parameters"]) if self._strict else None
        parameters = strict or definition["parameters"]
        return {**definition, "parameters": parameters, "strict": strict is not None}


def output_of(result: ToolResult) -> str:
    """A function's output has no error flag, so the text says it."""
    return f"Error: {result.text}" if result.is_error else result.text


def url_of(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64_of(image)}"
