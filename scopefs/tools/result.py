"""A call as the model made it, and the result that goes back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from scopefs.vfs.errors import Error

RawArguments = str | Mapping[str, Any] | None

_PLAIN = {str, int, bool, type(None)}

to_json_text = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    name: str
    arguments: RawArguments = None


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str


@dataclass(frozen=True, init=False)
class ToolResult:
    content: Any
    """The JSON-ready value. It stays whole when the text is cut."""
    text: str
    """What the model is shown. Unless given, it is the content: a string as it is, or JSON."""
    details: Any
    """For the host's interface only."""
    images: tuple[Image, ...]
    error: Error | None
    tool_name: str | None
    call_id: str | None
    truncated: bool
    """Whether the registry cut the text to its cap."""

    def __init__(
        self,
        content: Any = None,
        text: str | None = None,
        *,
        details: Any = None,
        images: tuple[Image, ...] = (),
        error: Error | None = None,
        tool_name: str | None = None,
        call_id: str | None = None,
        truncated: bool = False,
    ) -> None:
        if type(content) not in _PLAIN:
            content = to_jsonable_python(content, inf_nan_mode="null")
        if text is None:
            text = content if isinstance(content, str) else to_json_text(content)
        fields = {
            "content": content,
            "text": text,
            "details": details,
            "images": tuple(images),
            "error": error,
            "tool_name": tool_name,
            "call_id": call_id,
            "truncated": truncated,
        }
        object.__setattr__(self, "__dict__", fields)

    @classmethod
    def failure(cls, error: Error, *, details: Any = None) -> "ToolResult":
        text = error.message or f"The call failed: {error.code}."
        content = {"error": {"code": error.code, "message": text}}
        return cls(content, text, details=details, error=error)

    @property
    def is_error(self) -> bool:
        return self.error is not None

    def replace(self, **changes: Any) -> "ToolResult":
        """A copy with other fields. New content brings its own text, unless that is given too."""
        fields = self.__dict__ | changes
        if len(fields) != len(self.__dict__):
            raise TypeError(f"ToolResult has no {sorted(changes.keys() - self.__dict__.keys())}")
        if "content" in changes:
            return ToolResult(**{**fields, "text": changes.get("text")})
        changed = object.__new__(type(self))
        object.__setattr__(changed, "__dict__", fields)
        return changed

    def _repr_html_(self) -> str:
        from scopefs.tools.display import result_html

        return result_html(self)
