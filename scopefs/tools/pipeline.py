"""One call from end to end: look up, validate, middleware, run, limit, observe.

It is written once, for sync and async dispatch alike. See `waiting` for how.
"""

import json
import logging
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from scopefs.tools import limits, tracing
from scopefs.tools.context import ToolContext
from scopefs.tools.events import Observer, Reporter
from scopefs.tools.middleware import Middleware, Modify, Request, decide
from scopefs.tools.result import ToolCall, ToolResult, to_json_text
from scopefs.tools.tool import Tool
from scopefs.tools.waiting import GaveUp, Waiter, WatchedCall, patiently, unlimited
from scopefs.vfs.errors import Cancelled, Error, StorageError, Timeout, ToolCrashed

if TYPE_CHECKING:
    from scopefs.tools.spills import Spills

logger = logging.getLogger(__name__)

AfterHook = Callable[[Request, ToolResult], ToolResult | Awaitable[ToolResult | None] | None]


@dataclass(slots=True)
class Pipeline:
    """A registry's settings, which the registries derived from it share."""

    middleware: tuple[Middleware, ...]
    after: tuple[AfterHook, ...]
    observers: tuple[Observer, ...]
    max_result_bytes: int | None
    spills: "Spills | None"

    async def dispatch(
        self, found: Tool | Error, call: ToolCall, context: ToolContext, waiter: Waiter
    ) -> ToolResult:
        """`found` is the tool, or the reason why the call will not run."""
        observers = (*self.observers, context.observer) if context.observer else self.observers
        reporter = Reporter(observers, call, context, waiter) if observers else None
        answer = _Dispatch(self, call, context, waiter, reporter).answer(found)
        if tracer := tracing.active_tracer():
            name = found.name if isinstance(found, Tool) else "(not run)"
            answer = tracing.traced(tracer, name, context.replace(call_id=call.id), answer)
        if reporter is None:
            return await answer
        try:
            result = await answer
        except BaseException:
            gone = ToolResult.failure(
                Cancelled("The call was cancelled, with its outcome unknown.")
            )
            reporter.end(gone.replace(tool_name=call.name, call_id=call.id))
            raise
        reporter.end(result)
        await waiter.flush()
        return result


@dataclass(slots=True)
class _Dispatch:
    pipeline: Pipeline
    call: ToolCall
    context: ToolContext
    waiter: Waiter
    reporter: Reporter | None
    started: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    """The latest arguments that were valid."""

    async def answer(self, found: Tool | Error) -> ToolResult:
        cap = self.pipeline.max_result_bytes
        if isinstance(found, Error):
            result = ToolResult.failure(found)
        else:
            result = await self._outcome(found)
            for hook in self.pipeline.after:
                result = await self._after(hook, found, result)
            cap = self._cap(found)
        # Only now, so that what an after-hook masks is neither logged nor spilled.
        if result.error and isinstance(result.error, ToolCrashed | StorageError):
            error = result.error
            logger.error("%s failed: %s", self.call.name, error, exc_info=error.__cause__)
        if cap is not None and len(result.text) > cap // 4 and len(result.text.encode()) > cap:
            result = await self._limit(result, cap)
        return result.replace(tool_name=self.call.name, call_id=self.call.id)

    def _cap(self, tool: Tool) -> int | None:
        own = tool.max_result_bytes
        return self.pipeline.max_result_bytes if own == "registry" else own

    async def _outcome(self, tool: Tool) -> ToolResult:
        try:
            self.values, arguments = tool.validate(self.call.arguments)
            for middleware in self.pipeline.middleware:
                # A copy, so that only `Modify`, which is validated again, changes what runs.
                request = self._request(tool, deepcopy(self.values))
                decision = await decide(middleware, request, self.waiter)
                if isinstance(decision, Modify):
                    self.values, arguments = tool.validate(decision.arguments)
            return _sendable(await self._run(tool, arguments))
        except Error as error:
            return _sendable(ToolResult.failure(error))
        except (Exception, SystemExit) as exception:
            unsure = self.started and tool.safety != "read_only"
            advice = "Whether it changed anything is unknown." if unsure else "Try another way."
            return _crash(
                f"{tool.name} crashed with {type(exception).__name__}. {advice}", exception
            )

    async def _run(self, tool: Tool, arguments: Any) -> Any:
        punctual = tool.keeps_deadline or tool.only_uses_scope
        call = WatchedCall(self.context, tool.deadline(self.context), punctual=punctual)
        call.max_result_bytes = self._cap(tool)
        call.lane = tool.lane or (self.context.tenant, tool.name)
        if reason := call.interruption():
            raise _too_late(reason, self.context)
        context = self.context.replace(
            call_id=self.call.id,
            tool_name=tool.name,
            deadline=call.deadline,
            report=self.reporter and self.reporter.report,
        )
        if self.reporter or self.pipeline.after:
            # A copy, so that neither the tool nor an observer changes what the other has.
            self.call = ToolCall(self.call.id, tool.name, deepcopy(self.values))
        if self.reporter:
            self.reporter.start(self.call, context)
        self.started = True
        try:
            work = partial(tool.run, arguments, context)
            return await self.waiter.run(work, call, inline=tool.keeps_deadline)
        except (Timeout, Cancelled) as reason:
            raise call.abandon(reason) from None
        except GaveUp as gave_up:
            error = gave_up.error
            if (
                isinstance(error, StorageError)
                or tool.safety == "read_only"
                or tool.only_uses_scope
            ):
                raise error from None
            unsure = "It may still be running, and whether it changed anything is unknown."
            raise type(error)(f"{error.message} {unsure}") from None

    async def _after(self, hook: AfterHook, tool: Tool, result: ToolResult) -> ToolResult:
        request = self._request(tool, self.call.arguments if self.started else self.values)
        try:
            changed = await self.waiter.run(patiently(hook, request, result), unlimited())
            return result if changed is None else _in_step(result, _sendable(changed))
        except (Exception, SystemExit) as exception:
            # The hook may be there to hide something, so the result is not passed on without it.
            outcome = "Whatever it changed stays changed." if self.started else "It did not run."
            return _crash(
                f"The result of {tool.name} was lost to {type(exception).__name__}. {outcome}",
                exception,
            )

    async def _limit(self, result: ToolResult, cap: int) -> ToolResult:
        if spills := self.pipeline.spills:
            try:
                work = partial(spills.keep, result, cap, self.context)
                preview = await self.waiter.run(work, spills.call())
                return result.replace(text=preview, truncated=True)
            except Exception:
                logger.exception("A result of %s could not be spilled", self.call.name)
        return result.replace(text=limits.cut(result.text, cap), truncated=True)

    def _request(self, tool: Tool, arguments: Any) -> Request:
        context = self.context.replace(call_id=self.call.id, tool_name=tool.name)
        return Request(ToolCall(self.call.id, tool.name, arguments), tool, context)


def _sendable(value: Any) -> ToolResult:
    """A result whose text any SDK can encode, which a lone surrogate would prevent."""
    result = value if isinstance(value, ToolResult) else ToolResult(value)
    if result.text.isascii():
        return result
    return result.replace(text=result.text.encode(errors="replace").decode())


def _in_step(before: ToolResult, after: ToolResult) -> ToolResult:
    """Some clients show the model the content, so what left the text must leave that too."""
    if before.text in after.text or after.content != before.content:
        return after
    content: Any = after.text
    if after.error:
        content = {"error": {"code": after.error.code, "message": after.text}}
    elif before.text == to_json_text(before.content) and limits.is_json(after.text):
        content = json.loads(after.text)
    return after.replace(content=content, text=after.text)


def _too_late(reason: Error, context: ToolContext) -> Error:
    if not isinstance(reason, Timeout):
        return reason
    return Timeout(
        "The deadline had passed already, so the call did not run.",
        detail=f"A deadline is time.monotonic() + seconds, and this one is {context.deadline}",
    )


def _crash(message: str, exception: BaseException) -> ToolResult:
    error = ToolCrashed(message, detail=repr(exception))
    error.__cause__ = exception
    return ToolResult.failure(error)
