"""Tools for the OpenAI Agents SDK, where an exception would end the run, so none is raised."""

import base64
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_jsonable_python

from scopefs.integrations.runs import Pick, RunTools, run_name
from scopefs.integrations.served import Served
from scopefs.integrations.strict import strict_schema
from scopefs.tools import Tool, ToolContext, ToolResult
from scopefs.vfs.extras import needs_extra

with needs_extra("openai-agents"):
    import agents
    from agents.tool import FunctionToolCustomDataContext
    from agents.tool_context import ToolContext as Run

__all__ = ["openai_agents_tools"]

Output = str | list[agents.ToolOutputText | agents.ToolOutputImage]


def openai_agents_tools(
    tools: Served | Pick[Run[Any]], *, like: Served | None = None
) -> list[agents.Tool]:
    """With a function, the model is offered the tools of `like`: by default, the file tools."""
    source = RunTools(tools, like)
    return [_function_tool(tool, source) for tool in source.offered]


def _function_tool(tool: Tool, source: RunTools[Run[Any]]) -> agents.FunctionTool:
    details: WeakKeyDictionary[Run[Any], Any] = WeakKeyDictionary()

    async def invoke(run: Run[Any], arguments: str) -> Output:
        result = await source.adispatch(run, tool.name, arguments, _context(run))
        details[run] = result.details
        return _output(result)

    def custom_data(finished: FunctionToolCustomDataContext) -> dict[str, Any] | None:
        if (found := details.pop(finished.tool_context, None)) is None:
            return None
        # The SDK ends the run over anything that is not JSON.
        plain = to_jsonable_python(found, inf_nan_mode="null", bytes_mode="base64", fallback=repr)
        return {"details": plain}

    definition = tool.definition(ToolContext())
    strict = strict_schema(definition["parameters"])
    return agents.FunctionTool(
        name=tool.name,
        description=definition["description"],
        params_json_schema=strict or definition["parameters"],
        strict_json_schema=strict is not None,
        on_invoke_tool=invoke,
        custom_data_extractor=custom_data,
    )


def _context(run: Run[Any]) -> ToolContext:
    config = run.run_config
    turn = (config.trace_id if config else None) or run_name(run.usage)
    return ToolContext(
        session_id=(config.group_id if config else None) or turn,
        turn_id=turn,
        call_id=run.tool_call_id,
        data=run.context,
    )


def _output(result: ToolResult) -> Output:
    if not result.images:
        return result.text
    urls = (
        f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
        for image in result.images
    )
    images = (agents.ToolOutputImage(image_url=url) for url in urls)
    return [agents.ToolOutputText(text=result.text), *images]
