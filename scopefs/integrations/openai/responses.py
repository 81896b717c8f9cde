"""The Responses API."""

from typing import TYPE_CHECKING, Any

from scopefs.integrations.adapter import Turn, as_sent
from scopefs.integrations.openai.apply_patch import APPLY_PATCH
from scopefs.integrations.openai.functions import FunctionTools, output_of, url_of
from scopefs.tools import ToolCall, ToolResult

if TYPE_CHECKING:
    from openai.types.responses import Response

Item = dict[str, Any]

_CALLS = ("function_call", "apply_patch_call")


class ResponsesTools(FunctionTools["Response"]):
    """Tools for `client.responses`."""

    _reply_field = "output"

    def _define(self, definition: dict[str, Any]) -> Item:
        name = definition["name"]
        if (name, self.registry[name].parameters) == (APPLY_PATCH.name, APPLY_PATCH.parameters):
            return {"type": "apply_patch"}
        return {"type": "function", **self._function(definition)}

    def _read(self, reply: "Response") -> Turn:
        items = [_for_a_request(as_sent(item)) for item in reply.output]
        asked = _calls_in(items)
        reason = reply.incomplete_details and reply.incomplete_details.reason
        is_over = reply.status in (None, "completed", "incomplete")
        if not asked or not is_over or reason == "content_filter":
            return Turn()
        statuses = {reply.status, *(item.get("status") for item in asked)}
        return Turn(list(map(_call, asked)), items, is_cut_off="incomplete" in statuses)

    def _answer(self, turn: Turn, results: list[ToolResult]) -> list[Any]:
        pairs = zip(_calls_in(list(turn.said)), results, strict=True)
        return [_addressed_to(call) | _output(call, result) for call, result in pairs]


def _for_a_request(item: Item) -> Item:
    item.pop("created_by", None)
    return item


def _calls_in(items: list[Item]) -> list[Item]:
    return [item for item in items if item["type"] in _CALLS]


def _call(item: Item) -> ToolCall:
    if item["type"] == "apply_patch_call":
        return ToolCall(item["call_id"], APPLY_PATCH.name, item.get("operation"))
    return ToolCall(item["call_id"], item["name"], item.get("arguments"))


def _addressed_to(call: Item) -> Item:
    """A call that the model's own program made is answered to that program."""
    address = {name: call[name] for name in ("call_id", "caller") if call.get(name)}
    return {"type": f"{call['type']}_output", **address}


def _output(call: Item, result: ToolResult) -> Item:
    if call["type"] == "apply_patch_call":
        return {"status": "failed" if result.is_error else "completed", "output": result.text}
    images = [{"type": "input_image", "image_url": url_of(image)} for image in result.images]
    text = output_of(result)
    return {"output": [{"type": "input_text", "text": text}, *images] if images else text}
