"""Tools in the shape that the SDK's tool runner takes. Only this needs the SDK itself."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from scopefs.vfs.extras import needs_extra

with needs_extra("anthropic"):
    from anthropic.lib.tools import (
        BetaAsyncBuiltinFunctionTool,
        BetaBuiltinFunctionTool,
        ToolError,
    )

Outcome = dict[str, Any]
"""The `content` and `is_error` of a tool result."""


@dataclass(eq=False)
class RunnerTool(BetaBuiltinFunctionTool):
    definition: Any
    dispatch: Callable[[str, object], Outcome]

    def to_dict(self) -> Any:
        return self.definition

    def call(self, input: object) -> Any:
        return _content(self.dispatch(self.name, input))


@dataclass(eq=False)
class AsyncRunnerTool(BetaAsyncBuiltinFunctionTool):
    definition: Any
    dispatch: Callable[[str, object], Awaitable[Outcome]]

    def to_dict(self) -> Any:
        return self.definition

    async def call(self, input: object) -> Any:
        return _content(await self.dispatch(self.name, input))


def _content(outcome: Outcome) -> Any:
    if outcome["is_error"]:
        raise ToolError(outcome["content"])
    return outcome["content"]
