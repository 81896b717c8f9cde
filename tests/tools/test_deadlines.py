import asyncio
import contextvars
import dataclasses
import threading
import time
from datetime import timedelta

import pytest

import scopefs
from scopefs import Registry, Tool, ToolCall, ToolContext
from scopefs.backends.memory import MemoryBackend
from scopefs.tools import pool
from scopefs.tools.pool import MAX_ACTIVE_WORKERS

PATIENCE = 30
REQUEST = contextvars.ContextVar("request")


@pytest.fixture(params=["dispatch", "adispatch", "dispatch_many", "adispatch_many"])
def call(request):
    """Each way in. The sync ones are called inside a running loop, as in a notebook."""

    async def call(registry, name, arguments=None, context=None):
        method = getattr(registry, request.param)
        if request.param.endswith("many"):
            calls = [ToolCall("1", name, arguments), ToolCall("2", "unknown")]
            answer = method(calls, context, "parallel")
        else:
            answer = method(name, arguments, context)
        answer = await answer if request.param.startswith("a") else answer
        return answer[0] if isinstance(answer, list) else answer

    return call


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture(params=["sync", "async"])
def stuck(request, release):
    async def wait():
        await asyncio.Event().wait()

    return wait if request.param == "async" else lambda: release.wait()


def within(seconds):
    return ToolContext(deadline=time.monotonic() + seconds)


@pytest.mark.parametrize(("own", "hosts"), [(0.02, 3600), (3600, 0.02), (None, 0.02)])
async def test_the_earlier_deadline_ends_a_stuck_tool(call, stuck, own, hosts):
    registry = Registry([Tool("stuck", "", stuck, timeout=own)])
    assert (await call(registry, "stuck", None, within(hosts))).error.code == "timeout"


async def test_a_tool_sees_the_earlier_deadline(call):
    registry = Registry([Tool("ask", "", lambda context: context.deadline, timeout=100)])
    context = within(50)
    assert (await call(registry, "ask", None, context)).content == context.deadline
    assert (await call(registry, "ask", None, within(500))).content <= time.monotonic() + 100


async def test_a_call_that_is_over_already_does_not_run(call):
    ran, cancellation = [], threading.Event()
    cancellation.set()
    registry = Registry([Tool("note", "", lambda: ran.append(1))])
    late = await call(registry, "note", None, within(-1))
    cancelled = await call(registry, "note", None, ToolContext(cancellation=cancellation))
    assert (late.error.code, cancelled.error.code, ran) == ("timeout", "cancelled", [])


async def test_cancellation_ends_a_stuck_tool_whose_effects_are_then_unknown(call, release):
    def stuck(context):
        context.cancellation.set()
        release.wait()

    context = ToolContext(cancellation=threading.Event())
    result = await call(Registry([Tool("stuck", "", stuck)]), "stuck", None, context)
    assert result.error.code == "cancelled"
    assert "unknown" in result.text


async def test_an_async_tool_is_cancelled_when_it_is_given_up_on(call):
    cleaned_up = threading.Event()

    async def stuck(context):
        try:
            context.cancellation.set()
            await asyncio.Event().wait()
        finally:
            cleaned_up.set()

    context = ToolContext(cancellation=threading.Event())
    await call(Registry([Tool("stuck", "", stuck)]), "stuck", None, context)
    assert cleaned_up.wait(PATIENCE)


async def test_a_tool_that_keeps_its_deadline_stops_at_its_own_check(call):
    def busy(context):
        while not context.cancelled:
            time.sleep(0.001)
        context.check()

    registry = Registry([Tool("busy", "", busy, timeout=0.02, keeps_deadline=True)])
    assert (await call(registry, "busy")).error.code == "timeout"


async def test_a_tool_that_keeps_its_deadline_never_blocks_the_loop_of_adispatch():
    registry = Registry(
        [Tool("where", "", lambda: threading.get_ident(), timeout=9, keeps_deadline=True)]
    )
    assert registry.dispatch("where").content == threading.get_ident()
    assert (await registry.adispatch("where")).content != threading.get_ident()


@pytest.mark.parametrize("timeout", [None, PATIENCE])
async def test_context_variables_reach_sync_and_async_tools(call, timeout):
    async def later():
        await asyncio.sleep(0)
        return REQUEST.get()

    now = Tool("now", "", lambda: REQUEST.get(), timeout=timeout)
    registry = Registry([now, scopefs.tool(later, timeout=timeout)])
    REQUEST.set("r1")
    assert [(await call(registry, name)).content for name in ("now", "later")] == ["r1", "r1"]


async def test_adispatch_runs_an_async_tool_on_the_callers_loop():
    loop = asyncio.get_running_loop()

    @scopefs.tool(timeout=PATIENCE)
    async def here():
        return asyncio.get_running_loop() is loop

    assert (await Registry([here]).adispatch("here")).content is True


def test_tools_that_timed_out_starve_no_later_call(release):
    stuck = Tool("stuck", "", lambda: release.wait(), timeout=0.005)
    registry = Registry([stuck, Tool("ping", "", lambda: "pong", timeout=PATIENCE)])
    for _ in range(2 * MAX_ACTIVE_WORKERS):
        assert registry.dispatch("stuck").error.code == "timeout"
    assert registry.dispatch("ping").text == "pong"


async def test_tools_that_are_still_stuck_starve_no_later_call(release):
    stuck = Tool("stuck", "", lambda: release.wait())
    registry = Registry([stuck, Tool("free", "", lambda: release.set(), timeout=PATIENCE)])
    calls = [ToolCall(None, "stuck")] * (MAX_ACTIVE_WORKERS + 5) + [ToolCall(None, "free")]
    results = await registry.adispatch_many(calls, strategy="parallel")
    assert not any(result.is_error for result in results)


class SlowBackend(MemoryBackend):
    """Hangs in one method of its volumes until it is released."""

    may_hang = True

    def __init__(self, method, release):
        super().__init__()
        self.method, self.release = method, release
        self.reached = threading.Event()

    def files(self, tenant):
        volume = super().files(tenant)
        quick = getattr(volume, self.method)

        def slow(*arguments):
            self.reached.set()
            self.release.wait()
            return quick(*arguments)

        setattr(volume, self.method, slow)
        return volume


class SlowWrite:
    arguments = '{"path": "a.md", "content": "late"}'

    def __init__(self, method, release):
        self.backend, self.release = SlowBackend(method, release), release
        self.scope = scopefs.open_store(self.backend).scope("acme")
        self.ended = threading.Event()
        tool = Registry(scopefs.file_tools(self.scope))["write_file"]

        def watched(arguments, context):
            try:
                return tool.run(arguments, context)
            finally:
                self.ended.set()

        self.registry = Registry([dataclasses.replace(tool, function=watched)])

    def lands(self):
        self.release.set()
        assert self.ended.wait(PATIENCE)
        return self.scope.exists("a.md")


@pytest.mark.parametrize("code", ["timeout", "cancelled"])
async def test_a_write_that_was_reported_as_stopped_never_lands(call, release, code):
    write = SlowWrite("ensure_room", release)
    context = within(0.3) if code == "timeout" else ToolContext(cancellation=write.backend.reached)
    result = await call(write.registry, "write_file", write.arguments, context)
    assert result.error.code == code
    assert "unknown" not in result.text
    write.backend.reached.clear()
    assert not write.lands()


async def test_a_write_that_is_out_already_is_reported_as_unknown(call, release):
    write = SlowWrite("put", release)
    context = ToolContext(cancellation=write.backend.reached)
    result = await call(write.registry, "write_file", write.arguments, context)
    assert result.error.code == "storage_error"
    assert "unknown" in result.text
    assert write.lands()


async def test_cancelling_the_task_stops_a_write_that_is_not_out_yet(release):
    write = SlowWrite("ensure_room", release)
    task = asyncio.create_task(write.registry.adispatch("write_file", write.arguments))
    assert await asyncio.to_thread(write.backend.reached.wait, PATIENCE)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not write.lands()


async def test_a_tenant_whose_storage_is_stuck_leaves_threads_for_the_others(release, monkeypatch):
    monkeypatch.setattr(pool, "MAX_THREADS", 100)
    stuck = scopefs.open_store(SlowBackend("read", release)).scope("acme")
    healthy = scopefs.open_store().scope("globex")
    healthy.write("a.md", "here")

    def read(scope):
        return Registry(scopefs.file_tools(scope)).adispatch("read_file", {"path": "a.md"})

    waiting = [asyncio.create_task(read(stuck)) for _ in range(200)]
    assert (await asyncio.create_task(read(healthy))).text == "1\there"
    release.set()
    assert {result.error.code for result in await asyncio.gather(*waiting)} == {"not_found"}


async def test_a_tool_that_was_given_up_on_lands_no_write_through_a_registry(call, scope, release):
    inner, ended = Registry(scopefs.file_tools(scope)), threading.Event()

    def delegate(context):
        context.cancellation.set()
        release.wait()
        inner.dispatch("write_file", {"path": "a.md", "content": "late"})
        ended.set()

    registry = Registry([Tool("delegate", "", delegate, only_uses_scope=True)])
    result = await call(registry, "delegate", None, ToolContext(cancellation=threading.Event()))
    release.set()
    assert ended.wait(PATIENCE)
    assert (result.error.code, scope.list()) == ("cancelled", [])


async def test_a_write_that_a_tool_made_through_a_registry_is_owned_up_to(call, scope, release):
    def delegate(context):
        Registry(scopefs.file_tools(scope)).dispatch("write_file", {"path": "a.md", "content": ""})
        context.cancellation.set()
        release.wait()

    registry = Registry([Tool("delegate", "", delegate, only_uses_scope=True)])
    result = await call(registry, "delegate", None, ToolContext(cancellation=threading.Event()))
    assert isinstance(result.error, scopefs.OutcomeUnknown)


async def test_a_stuck_change_listener_does_not_hold_up_the_call(call, release):
    context = ToolContext(cancellation=threading.Event())
    store = scopefs.open_store(on_change=lambda _: context.cancellation.set() or release.wait(5))
    registry = Registry(scopefs.file_tools(store.scope("acme")))
    result = await call(registry, "write_file", SlowWrite.arguments, context)
    assert isinstance(result.error, scopefs.OutcomeUnknown)


async def test_an_observer_that_is_stuck_in_progress_does_not_hold_up_the_call(call, release):
    heard, ended = [], threading.Event()

    def observe(event):
        if event.kind == "progress":
            event.context.cancellation.set()
            release.wait(5)
        if event.call.name == "work":
            heard.append(event.kind)
            if event.kind == "end":
                ended.set()

    registry = Registry([Tool("work", "", lambda context: context.progress(""))])
    context = ToolContext(cancellation=threading.Event(), observer=observe)
    assert (await call(registry, "work", None, context)).error.code == "cancelled"
    assert heard == ["start"]
    release.set()
    assert ended.wait(PATIENCE)
    assert heard == ["start", "progress", "end"]


def test_a_unix_time_is_a_deadline_too(release):
    registry = Registry([Tool("stuck", "", lambda: release.wait(5))])
    soon = time.time() + 0.02
    for context in (ToolContext(deadline=soon), ToolContext().replace(deadline=soon)):
        assert registry.dispatch("stuck", None, context).error.code == "timeout"


def test_a_duration_given_as_a_deadline_is_explained_to_the_host():
    result = Registry([Tool("ping", "", lambda: 1)]).dispatch("ping", {}, ToolContext(deadline=1))
    assert "did not run" in result.text
    assert "time.monotonic() + seconds" in str(result.error)


@pytest.mark.parametrize(
    "wrong", [{"deadline": timedelta(1)}, {"deadline": float("nan")}, {"cancellation": bool}]
)
def test_a_limit_that_could_never_apply_is_refused(wrong):
    with pytest.raises(TypeError, match=next(iter(wrong))):
        ToolContext(**wrong)
