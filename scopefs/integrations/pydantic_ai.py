"""A toolset for pydantic-ai. Failures are its `ToolFailed`, which spends no retries."""

from dataclasses import dataclass
from typing import Any

from scopefs.integrations.runs import Pick, RunTools
from scopefs.integrations.served import Served
from scopefs.tools import Tool, ToolContext
from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.extras import needs_extra

with needs_extra("pydantic-ai"):
    from pydantic_ai import BinaryContent, RunContext, ToolDefinition, ToolReturn
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

__all__ = ["pydantic_ai_toolset"]

Run = RunContext[Any]


def pydantic_ai_toolset(tools: Served | Pick[Run], *, id: str = "scopefs") -> AbstractToolset[Any]:
    """A function is asked once a run, and the model is offered the tools that it gives."""
    return _Toolset(RunTools(tools), id)


class _Toolset(AbstractToolset[Any]):
    def __init__(self, source: RunTools[Run], id: str) -> None:
        self._source = source
        self._id = id

    @property
    def id(self) -> str:
        return self._id

    async def for_run(self, ctx: Run) -> AbstractToolset[Any]:
        settled = await self._source.settled(ctx)
        return self if settled is self._source else _Toolset(settled, self._id)

    async def get_tools(self, ctx: Run) -> dict[str, ToolsetTool[Any]]:
        registry = self._source.offered
        offered = {}
        for definition in registry.definitions(context=self._source.in_tenant(_context(ctx))):
            tool = registry[definition["name"]]
            offered[tool.name] = ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=tool.name,
                    description=definition["description"],
                    parameters_json_schema=definition["parameters"],
                    sequential=tool.safety != "read_only",
                ),
                max_retries=ctx.max_retries,
                args_validator=_Validator(tool),
            )
        return offered

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: Run, tool: ToolsetTool[Any]
    ) -> ToolReturn[Any]:
        result = await self._source.adispatch(ctx, name, tool_args, _context(ctx))
        if result.is_error:
            raise ToolFailed(result.text)
        images = [BinaryContent(each.data, media_type=each.media_type) for each in result.images]
        shown = [result.text, *images] if images else result.text
        return ToolReturn(shown, metadata=result.details)


@dataclass(frozen=True)
class _Validator:
    """Approval hooks come after this, so they see the arguments as the tool will."""

    tool: Tool

    def validate_python(self, input: Any, **options: Any) -> dict[str, Any]:
        try:
            return self.tool.validate(input)[0]
        except InvalidArguments as error:
            raise ToolFailed(error.message) from None

    validate_json = validate_python


def _context(run: Run) -> ToolContext:
    return ToolContext(
        session_id=run.conversation_id or run.run_id,
        turn_id=run.run_id,
        call_id=run.tool_call_id,
        data=run.deps,
    )
