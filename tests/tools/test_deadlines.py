import asyncio
import contextvars
import dataclasses
import threading
import time

import pytest

import scopefs
from scopefs import Registry, Tool, ToolCall, ToolContext
from scopefs.backends.memory import MemoryBackend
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
