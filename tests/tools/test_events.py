import asyncio
import threading

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import scopefs
from scopefs import Deny, Modify, Registry, Tool, ToolContext
from scopefs.vfs.call import current_call

PATIENCE = 30


@scopefs.tool(timeout=PATIENCE)
def export(rows: int, context: ToolContext):
    context.progress("halfway")
    context.update("first rows", details={"rows": 1})
    return f"Exported {rows}."


@pytest.mark.parametrize("is_async", [False, True])
def test_observers_hear_what_really_ran_and_the_model_hears_only_the_end(either_dispatch, is_async):
    events = []

    async def later(event):
        await asyncio.sleep(0)
        events.append(event)

    observers = [lambda event: 1 / 0, later if is_async else events.append]
    registry = Registry([export], middleware=[lambda r: Modify({"rows": "2"})], observers=observers)
    result = either_dispatch(registry, "export", {"rows": 9}, ToolContext(call_id="c"))
    assert [(event.kind, event.text, event.details) for event in events] == [
        ("start", "", None),
        ("progress", "halfway", None),
        ("update", "first rows", {"rows": 1}),
        ("end", "Exported 2.", None),
    ]
    assert all(event.call == scopefs.ToolCall("c", "export", {"rows": 2}) for event in events)
    assert events[-1].result is result


@pytest.mark.parametrize(("name", "rows"), [("export", 1), ("export", "x"), ("unknown", 1)])
def test_a_call_that_does_not_run_has_only_an_end(either_dispatch, name, rows):
    events = []
    registry = Registry([export], middleware=[lambda request: Deny()])
    either_dispatch(registry, name, {"rows": rows}, ToolContext(observer=events.append))
    assert [(event.kind, event.result.is_error) for event in events] == [("end", True)]


def test_an_observer_cannot_change_the_arguments():
    echo = Tool("echo", "", lambda arguments: arguments, parameters={"type": "object"})
    registry = Registry([echo], observers=[lambda event: event.call.arguments.clear()])
    assert registry.dispatch("echo", {"a": 1}).content == {"a": 1}


def test_a_tool_that_was_given_up_on_reports_no_more(either_dispatch):
    events, release, reported = [], threading.Event(), threading.Event()

    def late(context):
        context.cancellation.set()
        release.wait(PATIENCE)
        context.progress("late")
        reported.set()

    registry = Registry([Tool("late", "", late)], observers=[events.append])
    either_dispatch(registry, "late", None, ToolContext(cancellation=threading.Event()))
    release.set()
    assert reported.wait(PATIENCE)
    assert [event.kind for event in events] == ["start", "end"]


@pytest.mark.parametrize("is_async", [False, True])
def test_an_observer_can_store_the_events_of_a_cancelled_call(either_dispatch, scope, is_async):
    def stop(context):
        current_call().abandon(scopefs.Cancelled("Stopped."))
        context.progress("stopping")
        context.check()

    def record(event):
        scope.append("log.txt", f"{event.kind} ")

    async def record_later(event):
        record(event)

    observer = record_later if is_async else record
    either_dispatch(Registry([Tool("stop", "", stop)], observers=[observer]), "stop")
    assert scope.read("log.txt") == b"start progress end "


async def test_a_cancelled_task_still_has_an_end():
    events = []

    @scopefs.tool
    async def stuck():
        task.cancel()
        await asyncio.Event().wait()

    task = asyncio.create_task(Registry([stuck], observers=[events.append]).adispatch("stuck"))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert events[-1].result.error.code == "cancelled"


def test_after_hooks_change_the_result_in_order(either_dispatch):
    async def count(request, result):
        return result.replace(content=[result.text, request.arguments["rows"]])

    hooks = [lambda request, result: result.replace(text="masked"), lambda *_: None, count]
    result = either_dispatch(Registry([export], after=hooks), "export", {"rows": "2"})
    assert result.text == '["masked",2]'


@pytest.mark.parametrize(
    ("outcome", "content"),
    [
        (scopefs.ToolResult({"key": "hunter2"}), {"key": "***"}),
        (scopefs.ToolResult({"key": "hunter2"}, "key: hunter2"), "key: ***"),
        (scopefs.ToolResult({"key": "fine"}, "key: fine"), {"key": "fine"}),
        (
            scopefs.ToolResult.failure(scopefs.NoMatch("hunter2")),
            {"error": {"code": "no_match", "message": "*** "}},
        ),
    ],
)
def test_what_a_hook_masks_in_the_text_leaves_the_content_too(outcome, content):
    def mask(request, result):
        return result.replace(text=result.text.replace("hunter2", "***") + " ")

    result = Registry([Tool("get", "", lambda: outcome)], after=[mask]).dispatch("get")
    assert result.content == (f"{content} " if isinstance(content, str) else content)


def test_a_hook_can_read_the_arguments_of_a_call_that_did_not_run():
    seen, events = [], []
    registry = Registry(
        [export],
        middleware=[lambda request: Modify({"rows": "2"}), lambda request: Deny()],
        after=[lambda request, result: seen.append(request.arguments)],
        observers=[events.append],
    )
    calls = [scopefs.ToolCall("1", "export", "{"), scopefs.ToolCall("2", "export", '{"rows":1}')]
    codes = [result.error.code for result in registry.dispatch_many(calls)]
    assert (codes, seen) == (["invalid_arguments", "denied"], [{}, {"rows": 2}])
    assert [event.context.call_id for event in events] == ["1", "2"]


def test_a_result_is_withheld_if_its_after_hook_crashes(either_dispatch):
    result = either_dispatch(Registry([export], after=[lambda *_: 1 / 0]), "export", {"rows": 2})
    assert result.error.code == "tool_crashed"
    assert "Exported" not in result.text


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter.get_finished_spans


def test_each_call_has_a_span_with_no_content(either_dispatch, scope, spans):
    def crash():
        raise ValueError("hunter2")

    registry = Registry([*scopefs.file_tools(scope), scopefs.tool(crash)])
    either_dispatch(registry, "write_file", {"path": "hunter2.md", "content": "hunter2"})
    either_dispatch(registry, "read_file", {"path": "hunter2.md"})
    either_dispatch(registry, "crash")
    either_dispatch(registry, "hunter2")
    assert [(span.name, span.attributes.get("error.type")) for span in spans()] == [
        ("execute_tool write_file", None),
        ("execute_tool read_file", None),
        ("execute_tool crash", "tool_crashed"),
        ("execute_tool (not run)", "unknown_tool"),
    ]
    assert not any("hunter2" in span.to_json() for span in spans())


def test_a_tools_own_span_is_a_child_of_the_calls(either_dispatch, spans):
    @scopefs.tool(timeout=PATIENCE)
    def query():
        trace.get_tracer_provider().get_tracer("app").start_span("query").end()

    either_dispatch(Registry([query]), "query")
    inner, outer = spans()
    assert inner.parent.span_id == outer.context.span_id
