"""Tools for LangChain and LangGraph.

The run is read from LangChain's ambient config. Injected arguments would share a namespace with
the model's own, so none is used.
"""

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from scopefs.integrations.runs import Pick, RunTools, run_name
from scopefs.integrations.served import Served
from scopefs.tools import ToolContext, ToolResult
from scopefs.tools.result import RawArguments
from scopefs.vfs.extras import needs_extra

with needs_extra("langchain"):
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.runnables import RunnableConfig, ensure_config
    from langchain_core.tools import BaseTool
    from langgraph.runtime import Runtime, get_runtime

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware

__all__ = ["Run", "langchain_tools", "retry_malformed_calls"]

Content = str | list[str | dict[Any, Any]]


@dataclass(frozen=True)
class Run:
    """What the host passed to `invoke`."""

    config: RunnableConfig
    context: Any

    @classmethod
    def current(cls) -> "Run":
        runtime = _runtime()
        return cls(ensure_config(), runtime and runtime.context)

    def tool_context(self, call_id: str | None = None) -> ToolContext:
        settings = self.config["configurable"]
        turn = settings.get("run_id")
        if (runtime := _runtime()) and runtime.execution_info:
            turn = turn or runtime.execution_info.run_id or run_name(runtime.control)
        thread = settings.get("thread_id")
        session = turn if thread is None else thread
        return ToolContext(
            session_id=None if session is None else str(session),
            turn_id=None if turn is None else str(turn),
            call_id=call_id,
            data=self.context,
        )


def _runtime() -> Runtime[Any] | None:
    try:
        return get_runtime()
    except (RuntimeError, KeyError):  # Outside a graph.
        return None


def langchain_tools(tools: Served | Pick[Run], *, like: Served | None = None) -> list[BaseTool]:
    """With a function, the model is offered the tools of `like`: by default, the file tools."""
    source = RunTools(tools, like)
    definitions = (tool.definition(ToolContext()) for tool in source.offered)
    return [
        _Tool(
            name=each["name"],
            description=each["description"],
            args_schema=each["parameters"],
            source=source,
        )
        for each in definitions
    ]


def retry_malformed_calls() -> "AgentMiddleware[Any, Any]":
    """Middleware that goes back to the model when none of its calls was valid JSON.

    Such a call reaches no tool. LangChain writes an error for it, but would end the run first.
    """
    with needs_extra("langchain"):
        from langchain.agents.middleware import after_model

    @after_model(can_jump_to=["model"])
    def retry_malformed_calls(state: Any, runtime: Any) -> dict[str, Any] | None:
        reply = state["messages"][-1]
        stuck = isinstance(reply, AIMessage) and reply.invalid_tool_calls and not reply.tool_calls
        return {"jump_to": "model"} if stuck else None

    return retry_malformed_calls


class _Tool(BaseTool):
    source: RunTools[Run] = Field(exclude=True, repr=False)

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """It has no fields, since LangGraph would inject its runtime into one of that name."""
        settings = ConfigDict(
            extra="allow", json_schema_extra=self.source.offered[self.name].schema()
        )
        return create_model(self.name, __config__=settings)

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments stay in one piece, so none is taken for `config` or `self`."""
        return (tool_input, tool_call_id), {}

    def _run(self, arguments: RawArguments, call_id: str | None) -> ToolMessage | Content:
        run = Run.current()
        result = self.source.dispatch(run, self.name, arguments, run.tool_context(call_id))
        return self._answer(result, call_id)

    async def _arun(self, arguments: RawArguments, call_id: str | None) -> ToolMessage | Content:
        run = Run.current()
        result = await self.source.adispatch(run, self.name, arguments, run.tool_context(call_id))
        return self._answer(result, call_id)

    def _answer(self, result: ToolResult, call_id: str | None) -> ToolMessage | Content:
        if call_id is None:
            return _content(result)
        return ToolMessage(
            _content(result),
            tool_call_id=call_id,
            name=self.name,
            status="error" if result.is_error else "success",
            artifact=result.details,
        )


def _content(result: ToolResult) -> Content:
    if not result.images:
        return result.text
    blocks: list[str | dict[Any, Any]] = [{"type": "text", "text": result.text}]
    for image in result.images:
        data = base64.b64encode(image.data).decode()
        blocks.append({"type": "image", "base64": data, "mime_type": image.media_type})
    return blocks
