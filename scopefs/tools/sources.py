"""Tools that change between runs, such as another server's, from functions that list them."""

import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from scopefs.tools.context import ToolContext
from scopefs.tools.tool import Tool
from scopefs.tools.waiting import Waiter, WatchedCall

logger = logging.getLogger(__name__)

SOURCE_SECONDS = 30.0

ToolSource = Callable[[ToolContext], Iterable[Tool] | Awaitable[Iterable[Tool]]]


async def ask_sources(
    sources: Sequence[ToolSource], context: ToolContext, waiter: Waiter
) -> list[Tool]:
    """What they offer, in alphabetical order. The earlier source wins a clash."""
    steps = [partial(_ask, source, context) for source in sources]
    answers = await waiter.together(steps) if len(steps) > 1 else [await s(waiter) for s in steps]
    tools: dict[str, Tool] = {}
    for answer in answers:
        for tool in answer:
            tools.setdefault(tool.name, tool)
    return sorted(tools.values(), key=lambda tool: (tool.name.casefold(), tool.name))


async def _ask(source: ToolSource, context: ToolContext, waiter: Waiter) -> list[Tool]:
    def listed() -> object:
        answer = source(context)
        return answer if inspect.isawaitable(answer) else list(answer)

    deadline = time.monotonic() + SOURCE_SECONDS
    if context.deadline is not None:
        deadline = min(deadline, context.deadline)
    try:
        offered = await waiter.run(listed, WatchedCall(context, deadline))
        return [tool for tool in offered if _is_usable(tool)]
    except Exception:
        logger.exception("A tool source failed, and adds nothing to this run")
        return []


def _is_usable(tool: Tool) -> bool:
    try:
        tool.prepare()
    except ValueError:
        logger.exception("A tool from a source was left out")
        return False
    return True
