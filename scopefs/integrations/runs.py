"""The tools of one run of an agent framework: fixed, or picked for it by the host's function.

What is picked lives only as long as the call or run that asked, so tenants share nothing here.
"""

import logging
import threading
import uuid
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from scopefs.integrations.served import Served, registry_of
from scopefs.locations import open_store
from scopefs.tools import Registry, ToolContext, ToolResult
from scopefs.tools.awaiting import Awaiting
from scopefs.tools.files import ALL
from scopefs.tools.files.workspace import Workspace
from scopefs.tools.result import RawArguments
from scopefs.tools.waiting import BLOCKING, Waiter, finish, patiently, unlimited
from scopefs.vfs.errors import Denied
from scopefs.vfs.scope import Scope

logger = logging.getLogger(__name__)

MAX_NAMED_RUNS = 10_000
NO_TENANT = "This run has no access to these tools, so nothing was done. Tell the user."

Run = TypeVar("Run")
Pick = Callable[[Run], Served | Awaitable[Served | None] | None]

_FILE_TOOLS = {tool.name: tool for tool in ALL}
_names: OrderedDict[int, tuple[object, str]] = OrderedDict()
_naming = threading.Lock()


class RunTools(Generic[Run]):
    """`like` gives the definitions, for a framework that wants them before there is a run."""

    def __init__(self, tools: Served | Pick[Run], like: Served | None = None) -> None:
        self._pick = tools if callable(tools) else None
        if not callable(tools):
            if like is not None:
                raise TypeError("like= is only for a function that picks the tools of each run.")
            like = tools
        self._tenant = tools.tenant if isinstance(tools, Scope) else None
        self._own_session = uuid.uuid4().hex
        self.offered = registry_of(open_store().scope("any") if like is None else like)

    async def settled(self, run: Run) -> "RunTools[Run]":
        """The same, with the host's function asked once for the whole run."""
        if self._pick is None:
            return self
        picked = await ask(self._pick, run, Awaiting())
        return RunTools(lambda _: None, self.offered) if picked is None else RunTools(picked)

    def dispatch(
        self, run: Run, name: str, arguments: RawArguments, context: ToolContext
    ) -> ToolResult:
        registry, context = finish(self._prepare(run, name, context, BLOCKING))
        return _refusal() if registry is None else registry.dispatch(name, arguments, context)

    async def adispatch(
        self, run: Run, name: str, arguments: RawArguments, context: ToolContext
    ) -> ToolResult:
        registry, context = await self._prepare(run, name, context, Awaiting())
        if registry is None:
            return _refusal()
        return await registry.adispatch(name, arguments, context)

    def in_tenant(self, context: ToolContext) -> ToolContext:
        return context.replace(tenant=self._tenant)

    async def _prepare(
        self, run: Run, name: str, context: ToolContext, waiter: Waiter
    ) -> tuple[Registry | None, ToolContext]:
        if self._pick is None:
            return self.offered, self.in_tenant(context)
        picked = await ask(self._pick, run, waiter)
        # Without a session, what was read would be forgotten along with this call's registry.
        context = context.replace(session_id=context.session_id or self._own_session)
        if isinstance(picked, Scope):
            return _registry_for(picked, name), context.replace(tenant=picked.tenant)
        return picked, context


async def ask(pick: Pick[Run], run: Run, waiter: Waiter) -> Scope | Registry | None:
    """None unless the host gives tools. Its exception may name a tenant, so it is only logged."""
    try:
        picked = await waiter.run(patiently(pick, run), unlimited())
        return picked if picked is None or isinstance(picked, Scope) else registry_of(picked)
    except Exception:
        logger.exception("Picking the tools of a run failed, so it gets none")
        return None


def run_name(token: object) -> str:
    """An id for a run that has none, given an object that all of its calls share."""
    with _naming:
        # The token is kept, so that no later run can come to have its address.
        _, name = _names.setdefault(id(token), (token, uuid.uuid4().hex))
        _names.move_to_end(id(token))
        if len(_names) > MAX_NAMED_RUNS:
            _names.popitem(last=False)
    return name


def _registry_for(scope: Scope, name: str) -> Registry:
    """Binding one tool is quicker than ten, and lets a read-only scope say why it refuses."""
    tool = _FILE_TOOLS.get(name)
    return Registry([tool.bound_to(Workspace(scope))]) if tool else registry_of(scope)


def _refusal() -> ToolResult:
    return ToolResult.failure(Denied(NO_TENANT))
