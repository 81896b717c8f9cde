"""The Chat Completions API, and the many servers that speak it."""

from typing import TYPE_CHECKING, Any

from scopefs.integrations.adapter import Turn, as_sent
from scopefs.integrations.openai.functions import FunctionTools, output_of, url_of
from scopefs.tools import ToolCall, ToolResult

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion

_NOT_FOR_REQUESTS = ("annotations", "parsed")


class ChatTools(FunctionTools["ChatCompletion"]):
    """Tools for `client.chat.completions`. Of several choices, the first is answered."""

    _reply_field = "choices"

    def _define(self, definition: dict[str, Any]) -> dict[str, Any]:
        return {"type": "function", "function": self._function(definition)}

    def _read(self, reply: "ChatCompletion") -> Turn:
        choice = reply.choices[0] if reply.choices else None
        if not choice or not choice.message.tool_calls or choice.finish_reason == "content_filter":
            return Turn()
        message = _for_a_request(as_sent(choice.message))
        calls = list(map(_call, message["tool_calls"]))
        return Turn(calls, [message], is_cut_off=choice.finish_reason == "length")

    def _answer(self, turn: Turn, results: list[ToolResult]) -> list[Any]:
        answers: list[Any] = [
            {"role": "tool", "tool_call_id": result.call_id, "content": output_of(result)}
            for result in results
        ]
        # A tool message takes only text, and nothing may come between two of them.
        if images := [part for result in results if result.images for part in _images(result)]:
            answers.append({"role": "user", "content": images})
        return answers


def _for_a_request(message: dict[str, Any]) -> dict[str, Any]:
    """Other servers' own fields stay, since they carry reasoning and its signatures."""
    for call in message["tool_calls"]:
        call.pop("index", None)
        call.get("function", {}).pop("parsed_arguments", None)
    if message.get("audio"):
        message["audio"] = {"id": message["audio"]["id"]}
    return {
        name: value
        for name, value in message.items()
        if name == "content" or (value is not None and name not in _NOT_FOR_REQUESTS)
    }


def _call(call: dict[str, Any]) -> ToolCall:
    if custom := call.get("custom"):
        return ToolCall(call["id"], custom["name"], custom["input"])
    return ToolCall(call["id"], call["function"]["name"], call["function"].get("arguments"))


def _images(result: ToolResult) -> list[dict[str, Any]]:
    return [
        {"type": "text", "text": f"From the tool call {result.call_id}, not from the user:"},
        *({"type": "image_url", "image_url": {"url": url_of(image)}} for image in result.images),
    ]
