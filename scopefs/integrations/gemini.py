"""Gemini's `generate_content`, through the `google-genai` SDK."""

from typing import Any

from scopefs.integrations.adapter import Adapter, Turn
from scopefs.tools import ToolCall, ToolContext, ToolResult
from scopefs.vfs.extras import needs_extra

with needs_extra("gemini"):
    from google.genai import types

__all__ = ["GeminiTools"]

# A piece of a stream has no reason, and its calls are whole unless they say otherwise.
_COMPLETE = (None, "STOP")
_CUT_OFF = ("MAX_TOKENS", "CONTINUATION")


class GeminiTools(Adapter[types.GenerateContentResponse]):
    """Tools for `client.models` and `client.chats`. Only the first candidate is answered."""

    _image_types = frozenset({"image/png", "image/jpeg", "image/webp"})
    _reply_field = "candidates"

    def definitions(self, context: ToolContext | None = None) -> list[Any]:
        declarations = super().definitions(context)
        return [types.Tool(function_declarations=declarations)] if declarations else []

    def _define(self, definition: dict[str, Any]) -> types.FunctionDeclaration:
        # Users report refusals of an object with no properties, and of `additionalProperties`.
        schema = _left_open(definition["parameters"])
        takes_nothing = not schema.get("properties") and schema.keys() <= {"type", "properties"}
        return types.FunctionDeclaration(
            name=definition["name"],
            description=definition["description"],
            parameters_json_schema=None if takes_nothing else schema,
        )

    def _read(self, reply: types.GenerateContentResponse) -> Turn:
        candidate = reply.candidates[0] if reply.candidates else types.Candidate()
        parts = (candidate.content and candidate.content.parts) or []
        asked = [part.function_call for part in parts if part.function_call]
        if not asked or candidate.finish_reason not in (*_COMPLETE, *_CUT_OFF):
            return Turn()
        calls = [ToolCall(call.id, call.name or "", call.args) for call in asked]
        is_partial = any(call.will_continue or call.partial_args for call in asked)
        said = types.Content(role="model", parts=parts)
        return Turn(calls, [said], is_cut_off=is_partial or candidate.finish_reason in _CUT_OFF)

    def _answer(self, turn: Turn, results: list[ToolResult]) -> list[Any]:
        parts = [types.Part(function_response=_response(result)) for result in results]
        return [types.Content(role="user", parts=parts)]


def _response(result: ToolResult) -> types.FunctionResponse:
    images = [
        types.FunctionResponsePart.from_bytes(data=image.data, mime_type=image.media_type)
        for image in result.images
    ]
    return types.FunctionResponse(
        id=result.call_id,
        name=result.tool_name,
        response={"error" if result.is_error else "output": result.text},
        parts=images or None,
    )


def _left_open(schema: Any) -> Any:
    """The registry still refuses an unknown argument."""
    if isinstance(schema, list):
        return list(map(_left_open, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        keyword: _left_open(value)
        for keyword, value in schema.items()
        if not (keyword == "additionalProperties" and value is False)
    }
