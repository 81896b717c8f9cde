"""Lets the host allow, change or refuse each call before it runs."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scopefs.tools.context import ToolContext
from scopefs.tools.result import RawArguments, ToolCall
from scopefs.tools.tool import Tool
from scopefs.tools.waiting import GaveUp, Waiter, WatchedCall, patiently
from scopefs.vfs.errors import Denied, Error

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """A call that is about to run. The registry gives `call.arguments` as a validated dict."""

    call: ToolCall
    tool: Tool
    context: ToolContext = field(default_factory=ToolContext)
    _failures: list[Error] = field(default_factory=list, init=False, repr=False, compare=False)

    @property
    def arguments(self) -> Mapping[str, Any]:
        given = self.call.arguments
        return given if isinstance(given, Mapping) else self.tool.validate(given)[0]

    @property
    def conversation(self) -> Sequence[Any]:
        return self.context.conversation

    @property
    def user_request(self) -> str | None:
        return self.context.user_request

    def preview(self) -> str | None:
        """The diff that the call would make, or None if the tool has no preview.

        Raises the `Error` that the call would fail with.
        """
        if self.tool.preview is None:
            return None
        arguments = self.tool.validate(self.call.arguments)[1]
        with WatchedCall(self.context, self.tool.deadline(self.context)):
            try:
                return self.tool.preview(arguments, self.context)
            except Error as error:
                self._failures.append(error)
                raise


@dataclass(frozen=True)
class Allow:
    pass


@dataclass(frozen=True)
class Modify:
    """Go on with these arguments in place of all that were given."""

    arguments: RawArguments


@dataclass(frozen=True)
class Deny:
    """`reason` is shown to the model."""

    reason: str = ""


Decision = Allow | Modify | Deny
Middleware = Callable[[Request], Decision | Awaitable[Decision]]


async def decide(middleware: Middleware, request: Request, waiter: Waiter) -> Allow | Modify:
    """Ask one middleware, and raise unless it lets the call go on."""
    name = request.tool.name
    # Only the host's own deadline applies: the tool's clock has not started yet.
    call = WatchedCall(request.context, request.context.deadline)
    try:
        decision = await waiter.run(patiently(middleware, request), call)
        if not isinstance(decision, Decision):
            raise TypeError(f"Middleware must return Allow, Modify or Deny, not {decision!r}")
    except GaveUp as gave_up:
        raise gave_up.error from None
    except (Exception, SystemExit) as exception:
        if exception in request._failures:
            raise  # The preview showed that the call would fail, and the model can act on why.
        if reason := call.interruption():
            raise reason from exception
        logger.exception("Middleware failed, so a call to %s was denied", name)
        raise Denied(
            f"The call to {name} was denied, because its permission check failed. It did not run.",
            detail=repr(exception),
        ) from exception
    if isinstance(decision, Deny):
        why = decision.reason or "Do not repeat it; take another way, or ask the user."
        raise Denied(f"The call to {name} was denied. {why}")
    return decision
