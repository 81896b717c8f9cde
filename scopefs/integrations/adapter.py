"""What every model SDK's adapter does: offer the tools, run a reply's calls, and answer them.

A protocol only says how to read a reply and how to write the answers, so that the sync and async
ways in differ in one line.
"""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from uuid import uuid4

from pydantic import BaseModel

from scopefs.tools import Image, Registry, Tool, ToolCall, ToolContext, ToolResult
from scopefs.vfs.errors import Cancelled

CUT_OFF = (
    "Your reply was cut off before its end, so none of its calls ran. Make them again with less "
    "in each reply, such as by writing a long file in parts."
)
IMAGE_LEFT_OUT = "[The image cannot be shown to you.]"

Reply = TypeVar("Reply")


@dataclass(frozen=True, slots=True)
class Turn:
    """What a reply asks for."""

    calls: Sequence[ToolCall] = ()
    said: Sequence[Any] = ()
    """The reply as the messages that stand for it in the next request. Empty if none is needed."""
    is_cut_off: bool = False


class Messages(list[Any]):
    """What to add to the conversation. It is empty when the model has finished."""

    def __init__(self, messages: Iterable[Any], turn_id: str, results: list[ToolResult]) -> None:
        super().__init__(messages)
        self.turn_id = turn_id
        """What `Scope.undo` takes to revert these calls."""
        self.results = results


class Adapter(ABC, Generic[Reply]):
    """`include_reply=False` gives only the answers, for when the conversation holds the reply
    already. `images=False` is for a model that takes none."""

    _image_types = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
    _reply_field: str
    """What a whole reply has."""

    def __init__(
        self, tools: Registry | Iterable[Tool], *, include_reply: bool = True, images: bool = True
    ) -> None:
        self.registry = tools if isinstance(tools, Registry) else Registry(tools)
        self._include_reply = include_reply
        self._images = images

    def definitions(self, context: ToolContext | None = None) -> list[Any]:
        """The request's `tools`. Ask for each request, since `tool_search` can add to them."""
        return list(map(self._define, self.registry.definitions(context=context)))

    def run(self, reply: Reply, context: ToolContext | None = None) -> Messages:
        """Run the reply's calls, and give the reply and their results as messages."""
        turn, context = self._turn(reply), _with_turn_id(context)
        results = _refusals(turn) or self.registry.dispatch_many(turn.calls, context)
        return self._messages(turn, results, context)

    async def arun(self, reply: Reply, context: ToolContext | None = None) -> Messages:
        turn, context = self._turn(reply), _with_turn_id(context)
        results = _refusals(turn) or await self.registry.adispatch_many(turn.calls, context)
        return self._messages(turn, results, context)

    @abstractmethod
    def _define(self, definition: dict[str, Any]) -> Any: ...

    @abstractmethod
    def _read(self, reply: Reply) -> Turn: ...

    @abstractmethod
    def _answer(self, turn: Turn, results: list[ToolResult]) -> list[Any]: ...

    def _turn(self, reply: Reply) -> Turn:
        if not hasattr(reply, self._reply_field):
            raise TypeError(
                f"{type(self).__name__} takes the SDK's object for a whole reply, which has "
                f".{self._reply_field}, not a {type(reply).__name__}."
            )
        return self._read(reply)

    def _messages(self, turn: Turn, results: list[ToolResult], context: ToolContext) -> Messages:
        assert context.turn_id is not None
        said = turn.said if self._include_reply else ()
        answers = self._answer(turn, list(map(self._sendable, results))) if results else []
        return Messages([*said, *answers], context.turn_id, results)

    def _sendable(self, result: ToolResult) -> ToolResult:
        """One image that the model cannot take would fail the whole request."""
        kinds = self._image_types if self._images else frozenset()
        images = tuple(image for image in result.images if image.media_type in kinds)
        if images == result.images:
            return result
        return result.replace(images=images, text=f"{result.text}\n{IMAGE_LEFT_OUT}")


def as_sent(part: BaseModel) -> dict[str, Any]:
    """Part of a reply as the JSON that came, unknown fields included, less what the SDK added."""
    added = getattr(part, "__api_exclude__", None)
    return part.model_dump(
        mode="json", by_alias=True, exclude_unset=True, exclude=added, warnings=False
    )


def base64_of(image: Image) -> str:
    return b64encode(image.data).decode()


def _with_turn_id(context: ToolContext | None) -> ToolContext:
    # Not the reply's own id, which some servers repeat or leave out.
    context = context or ToolContext()
    return context.replace(turn_id=uuid4().hex) if context.turn_id is None else context


def _refusals(turn: Turn) -> list[ToolResult]:
    """Even the complete calls wait: one may delete what the next was going to write."""
    refusal = ToolResult.failure(Cancelled(CUT_OFF))
    calls = turn.calls if turn.is_cut_off else ()
    return [refusal.replace(tool_name=call.name, call_id=call.id) for call in calls]
