import asyncio
import threading
import time

import pytest

import scopefs
from scopefs import Allow, Deny, Modify, Registry, Request, ToolCall, ToolContext
from scopefs.tools.pool import MAX_ACTIVE_WORKERS

PATIENCE = 30


@scopefs.tool(timeout=PATIENCE)
def pay(amount: int, context: ToolContext):
    context.data.append(amount)
    return context.deadline


@pytest.fixture
def attempt(either_dispatch):
    """The result of paying 500 through the middleware, and what was paid."""

    def attempt(*middleware, **context):
        paid = []
        registry = Registry([pay], middleware=middleware)
        context = ToolContext(data=paid, **context)
        return either_dispatch(registry, "pay", {"amount": "500"}, context), paid

    return attempt


def at_most_100(request):
    return Modify({"amount": "100"}) if request.arguments["amount"] > 100 else Allow()


def test_a_request_can_be_built_by_hand():
    assert at_most_100(Request(ToolCall("1", "pay", '{"amount": 5}'), pay)) == Allow()


def test_later_middleware_sees_the_modified_arguments_and_the_conversation(attempt):
    seen = []

    async def look(request):
        seen.append((request.tool, request.arguments, request.conversation, request.user_request))
        return Allow()

    _, paid = attempt(at_most_100, look, conversation=["hello"], user_request="Pay it.")
    assert seen == [(pay, {"amount": 100}, ["hello"], "Pay it.")]
    assert paid == [100]


def test_modified_arguments_are_validated_again(attempt):
    result, paid = attempt(lambda request: Modify({"amount": "all"}))
    assert (result.error.code, paid) == ("invalid_arguments", [])


def test_only_modify_changes_what_runs(attempt):
    assert attempt(lambda request: request.arguments.update(amount=1) or Allow())[1] == [500]


def test_a_denial_gives_its_reason_and_asks_nobody_else(attempt):
    asked = []
    result, paid = attempt(lambda request: Deny("Over budget."), asked.append)
    assert (result.error.code, paid, asked) == ("denied", [], [])
    assert "Over budget." in result.text


async def crash(request):
    raise KeyError("hunter2")


@pytest.mark.parametrize("broken", [crash, lambda r: {}["hunter2"], lambda r: None, lambda r: True])
def test_middleware_that_crashes_or_does_not_decide_denies(attempt, broken):
    result, paid = attempt(broken)
    assert (result.error.code, paid) == ("denied", [])
    assert "hunter2" not in result.text


def test_the_tools_clock_starts_after_the_middleware(attempt):
    answered = []
    result, _ = attempt(lambda request: answered.append(time.monotonic()) or Allow())
    assert result.content >= answered[0] + PATIENCE


def test_cancellation_ends_the_wait_for_a_person(attempt):
    async def ask(request):
        request.context.cancellation.set()
        await asyncio.Event().wait()

    result, paid = attempt(ask, cancellation=threading.Event())
    assert (result.error.code, paid) == ("cancelled", [])


async def test_more_calls_can_wait_for_a_person_than_there_are_workers():
    count, paid = MAX_ACTIVE_WORKERS + 5, []
    barrier = threading.Barrier(count, timeout=PATIENCE)

    def ask(request):
        barrier.wait()
        return Allow()

    calls = [ToolCall(None, "pay", {"amount": 1})] * count
    await Registry([pay], middleware=[ask]).adispatch_many(calls, ToolContext(data=paid), count)
    assert len(paid) == count


EDIT = {"old_string": "two", "new_string": "2"}


@pytest.mark.parametrize(
    ("name", "arguments", "lines"),
    [
        ("write_file", {"path": "b.md", "content": "new\n"}, ["+new"]),
        ("write_file", {"path": "a.md", "content": "one\n"}, ["-two"]),
        ("write_file", {"path": "a.md", "content": "three\n", "append": True}, ["+three"]),
        ("edit_file", {"path": "a.md", **EDIT}, [" one", "-two", "+2"]),
        ("multi_edit", {"path": "a.md", "edits": [EDIT]}, ["-two", "+2"]),
        ("delete_file", {"path": "a.md"}, ["-one", "-two"]),
        ("delete_file", {"path": "docs", "recursive": True}, ["-deep"]),
        ("move_file", {"source": "a.md", "destination": "b.md"}, ["rename to b.md"]),
        ("move_file", {"source": "docs", "destination": "old"}, ["rename to old/c.md"]),
    ],
)
def test_a_file_change_is_previewed_without_being_made(store, name, arguments, lines):
    scope, shown = store.scope("acme"), []
    scope.write_many({"a.md": "one\ntwo\n", "docs/c.md": "deep\n"})
    before = scope.list()
    registry = Registry(
        scopefs.file_tools(scope),
        middleware=[lambda request: shown.append(request.preview()) or Deny()],
    )
    assert registry.dispatch(name, arguments).error.code == "denied"
    assert shown == [registry.preview(name, arguments)]
    assert set(lines) <= set(shown[0].splitlines())
    assert scope.list() == before


def test_a_previewed_change_lands_once_it_is_allowed(either_dispatch, scope):
    scope.write("a.md", "two\n")
    approve = [lambda request: request.preview() and Allow()]
    registry = Registry(scopefs.file_tools(scope), middleware=approve)
    assert not either_dispatch(registry, "edit_file", {"path": "a.md", **EDIT}).is_error
    assert scope.read("a.md") == b"2\n"
    assert either_dispatch(registry, "edit_file", {"path": "a.md", **EDIT}).error.code == "no_match"


def test_a_read_has_no_preview_and_a_refused_change_raises(scope):
    registry = Registry(scopefs.file_tools(scope.restrict(deny=["secret.md"])))
    assert registry.preview("read_file", {"path": "a.md"}) is None
    with pytest.raises(scopefs.NotAllowed):
        registry.preview("delete_file", {"path": "secret.md"})
