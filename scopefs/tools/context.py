"""What changes from call to call. The host sets all of it, and the model none."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from scopefs.vfs.call import check_call, current_call

if TYPE_CHECKING:
    from scopefs.tools.files.seen import Seen

YEAR_SECONDS = 365 * 24 * 60 * 60

Report = Callable[[Literal["progress", "update"], str, Any], None]


class Cancellation(Protocol):
    """A `threading.Event` or an `asyncio.Event` will do."""

    def is_set(self) -> bool: ...


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    session_id: str | None = None
    turn_id: str | None = None
    call_id: str | None = None
    tool_name: str | None = None
    tenant: str | None = None
    data: Any = None
    """The host's own, passed through untouched."""
    deadline: float | None = None
    """On the `time.monotonic` clock, or a Unix time. A tool sees the earlier of it and its own."""
    cancellation: Cancellation | None = None
    conversation: Sequence[Any] = ()
    user_request: str | None = None
    observer: Callable[[Any], object] | None = None
    """Gets the events of calls made with this context, after the registry's observers."""
    report: Report | None = None
    """Where `progress` and `update` go. The registry sets it, and a wrapper may filter it."""
    seen: "Seen | None" = None
    """What the registry's file tools have shown the model. The registry sets it."""

    def __post_init__(self) -> None:
        if self.deadline is not None:
            self.__dict__["deadline"] = _on_monotonic_clock(self.deadline)
        if self.cancellation is not None and not hasattr(self.cancellation, "is_set"):
            raise TypeError("cancellation must be a threading.Event or an asyncio.Event.")

    def replace(self, **changes: Any) -> "ToolContext":
        """Like `dataclasses.replace`, at a cost that every call can bear."""
        fields = self.__dict__ | changes
        if len(fields) != len(self.__dict__):
            raise TypeError(f"ToolContext has no {sorted(changes.keys() - self.__dict__.keys())}")
        if changes.get("deadline") is not None:
            fields["deadline"] = _on_monotonic_clock(changes["deadline"])
        changed = object.__new__(type(self))
        object.__setattr__(changed, "__dict__", fields)
        return changed

    def progress(self, text: str) -> None:
        """Tell the host how the work is going. The model never sees it."""
        if self.report:
            self.report("progress", text, None)

    def update(self, text: str = "", *, details: Any = None) -> None:
        """Give the host a partial result. The model never sees it."""
        if self.report:
            self.report("update", text, details)

    @property
    def cancelled(self) -> bool:
        """Whether to stop: the call was cancelled, is out of time, or has been given up on."""
        if self.cancellation is not None and self.cancellation.is_set():
            return True
        return current_call().interruption() is not None

    def check(self) -> None:
        """Raise `Timeout` or `Cancelled` if the running tool should stop."""
        check_call()


def _on_monotonic_clock(deadline: float) -> float:
    """Taken for a monotonic one, a Unix time would be decades away, and limit nothing."""
    if not isinstance(deadline, int | float) or math.isnan(deadline):
        raise TypeError(f"deadline must be time.monotonic() + seconds, not {deadline!r}")
    from_now = deadline - time.time()
    return time.monotonic() + from_now if abs(from_now) < YEAR_SECONDS else deadline


def session_key(context: ToolContext) -> str:
    """Names a tenant's session in a fixed size and alphabet, since a client may choose its id."""
    return hashlib.sha256(ascii((context.tenant, context.session_id)).encode()).hexdigest()
