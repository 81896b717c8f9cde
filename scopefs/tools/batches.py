"""Runs the calls of one reply in groups, and gives their results in the order of the calls."""

import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Literal

from scopefs.tools.context import ToolContext
from scopefs.tools.result import ToolCall, ToolResult
from scopefs.tools.waiting import Waiter, WatchedCall, patiently
from scopefs.vfs.errors import Cancelled, Error

logger = logging.getLogger(__name__)

Strategy = Literal["auto", "sequential", "parallel"] | int
Steer = Callable[[list[ToolResult]], str | bool | Awaitable[str | bool | None] | None]


def group_calls(
    calls: Sequence[ToolCall], strategy: Strategy, only_reads: Callable[[ToolCall], bool]
) -> list[Sequence[ToolCall]]:
    if strategy == "auto":
        groups: list[Sequence[ToolCall]] = []
        for reading, neighbours in groupby(calls, only_reads):
            run = list(neighbours)
            groups += [run] if reading else [[call] for call in run]
        return groups
    size = {"sequential": 1, "parallel": len(calls) or 1}.get(str(strategy), strategy)
    if type(size) is not int or size < 1:
        raise ValueError(
            f"strategy must be 'auto', 'sequential', 'parallel' or a group size, not {strategy!r}"
        )
    return [calls[start : start + size] for start in range(0, len(calls), size)]


async def run_groups(
    groups: list[Sequence[ToolCall]],
    dispatch: Callable[[ToolCall, Error | None, Waiter], Coroutine[Any, Any, ToolResult]],
    steer: Steer | None,
    context: ToolContext,
    waiter: Waiter,
) -> list[ToolResult]:
    """`dispatch` answers a call, with the error if it is given one."""
    results: list[ToolResult] = []
    skipped = None
    for group in groups:
        if steer and results and not skipped:
            skipped = await _ask(steer, results, context, waiter)
        if skipped or len(group) == 1:
            results += [await dispatch(call, skipped, waiter) for call in group]
        else:
            results += await waiter.together([partial(dispatch, call, None) for call in group])
    return results


async def _ask(
    steer: Steer, results: list[ToolResult], context: ToolContext, waiter: Waiter
) -> Error | None:
    call = WatchedCall(context, context.deadline)
    try:
        stop = await waiter.run(patiently(steer, list(results)), call)
    except Exception:
        if reason := call.interruption():
            return type(reason)(f"{reason.message} It did not run.")
        logger.exception("The steering check failed, so the remaining calls are skipped")
        stop = True
    if not stop:
        return None
    why = stop if isinstance(stop, str) else "Make it again if it is still needed."
    return Cancelled(f"This call was skipped, and did not run. {why}")
