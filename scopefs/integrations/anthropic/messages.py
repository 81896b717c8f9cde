"""The Messages API."""

from typing import TYPE_CHECKING, Any

from scopefs.integrations.adapter import Adapter, Turn, as_sent, base64_of
from scopefs.integrations.anthropic.editor import TEXT_EDITOR
from scopefs.integrations.anthropic.memory import MEMORY
from scopefs.tools import Image, ToolCall, ToolContext, ToolResult

if TYPE_CHECKING:
    from anthropic.types import Message
    from anthropic.types.beta import BetaMessage

Block = dict[str, Any]

_NATIVE = {"text_editor_20250728": TEXT_EDITOR, "memory_20250818": MEMORY}
_COMPLETE = ("tool_use", "end_turn")
_PAUSED = ("pause_turn", "compaction")
_TO_DISCARD = ("refusal", "schema_enforcement_failed")


class AnthropicTools(Adapter["Message | BetaMessage"]):
    """Tools for `client.messages` and `client.beta.messages`."""

    _reply_field = "stop_reason"

    def for_runner(self, context: ToolContext | None = None) -> list[Any]:
        """The `tools` of the SDK's own loop, `client.beta.messages.tool_runner`."""
        from scopefs.integrations.anthropic.runner import RunnerTool

        def call(name: str, arguments: Any) -> Block:
            return _outcome(self._sendable(self.registry.dispatch(name, arguments, context)))

        return [RunnerTool(definition, call) for definition in self.definitions(context)]

    def for_async_runner(self, context: ToolContext | None = None) -> list[Any]:
        from scopefs.integrations.anthropic.runner import AsyncRunnerTool

        async def call(name: str, arguments: Any) -> Block:
            return _outcome(self._sendable(await self.registry.adispatch(name, arguments, context)))

        return [AsyncRunnerTool(definition, call) for definition in self.definitions(context)]

    def _define(self, definition: dict[str, Any]) -> Block:
        name, schema = definition["name"], definition["parameters"]
        for kind, native in _NATIVE.items():
            if (name, self.registry[name].parameters) == (native.name, native.parameters):
                return {"type": kind, "name": name}
        return {"name": name, "description": definition["description"], "input_schema": schema}

    def _read(self, reply: "Message | BetaMessage") -> Turn:
        blocks = list(map(as_sent, reply.content))
        calls = [
            ToolCall(block["id"], block["name"], block.get("input"))
            for block in blocks
            if block["type"] == "tool_use" and not block.get("toolset_name")
        ]
        if reply.stop_reason in _TO_DISCARD or not (calls or reply.stop_reason in _PAUSED):
            return Turn()
        # The API can give an empty text block, but refuses to take one.
        kept = [block for block in blocks if block["type"] != "text" or block["text"]]
        said = {"role": "assistant", "content": kept}
        return Turn(calls, [said], is_cut_off=reply.stop_reason not in _COMPLETE)

    def _answer(self, turn: Turn, results: list[ToolResult]) -> list[Any]:
        blocks = [
            {"type": "tool_result", "tool_use_id": result.call_id, **_outcome(result)}
            for result in results
        ]
        return [{"role": "user", "content": blocks}]


def _outcome(result: ToolResult) -> Block:
    content: str | list[Block] = result.text
    if result.images:
        text = [{"type": "text", "text": result.text}] if result.text.strip() else []
        content = [*text, *map(_image, result.images)]
    return {"content": content, "is_error": result.is_error}


def _image(image: Image) -> Block:
    source = {"type": "base64", "media_type": image.media_type, "data": base64_of(image)}
    return {"type": "image", "source": source}
