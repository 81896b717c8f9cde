import asyncio
import threading

import pytest

import scopefs
from scopefs import Registry, Tool, ToolCall, schema

PATIENCE = 30


@pytest.fixture(params=["sync", "async"])
def many(request):
    if request.param == "sync":
        return Registry.dispatch_many
    return lambda *given, **options: asyncio.run(Registry.adispatch_many(*given, **options))


@pytest.mark.parametrize("keeps_deadline", [False, True])
@pytest.mark.parametrize(
    ("strategy", "groups"),
    [
        ("auto", ["rr", "w", "p", "rrr", "w", "w", "r"]),
        ("sequential", ["r", "r", "w"]),
        ("parallel", ["rwwpr"]),
        (2, ["rw", "ww", "r"]),
    ],
)
def test_a_group_runs_together_and_after_the_one_before(many, strategy, groups, keeps_deadline):
    barriers = [threading.Barrier(len(group), timeout=PATIENCE) for group in groups]
    planned = [(name, number) for number, group in enumerate(groups) for name in group]
    log = []

    def meet(group):
        barriers[group].wait()
        return group

    options = {"parameters": schema.object({"group": schema.integer()})}
    registry = Registry(
        [
            Tool(
                safety[0] if safety != "side_effecting" else "w",
                "",
                meet,
                safety=safety,
                keeps_deadline=keeps_deadline,
                **options,
            )
            for safety in ("read_only", "side_effecting", "privileged")
        ],
        observers=[lambda event: log.append(event.call.arguments["group"])],
    )
    calls = [ToolCall(str(id), name, {"group": group}) for id, (name, group) in enumerate(planned)]
    results = many(registry, calls, strategy=strategy)
    assert [(result.call_id, result.content) for result in results] == [
        (call.id, call.arguments["group"]) for call in calls
    ]
    assert log == sorted(log)


def test_results_are_in_the_order_of_the_calls_whichever_ends_first(many):
    ended = threading.Event()
    slow = Tool("slow", "", lambda: ended.wait(PATIENCE), safety="read_only")
    quick = Tool("quick", "", lambda: "quick", safety="read_only")
    registry = Registry([slow, quick], observers=[lambda event: event.result and ended.set()])
    results = many(registry, [ToolCall("1", "slow"), ToolCall("2", "quick")])
    assert [result.content for result in results] == [True, "quick"]


def test_async_tools_overlap_with_sync_ones(many):
    barrier = threading.Barrier(2, timeout=PATIENCE)

    @scopefs.tool(safety="read_only")
    async def later():
        await asyncio.to_thread(barrier.wait)

    registry = Registry([later, Tool("now", "", lambda: barrier.wait(), safety="read_only")])
    results = many(registry, [ToolCall("1", "later"), ToolCall("2", "now")])
    assert not any(result.is_error for result in results)


def test_a_read_sees_the_write_before_it_and_a_failure_stops_nothing(many, scope):
    read = ToolCall("r", "read_file", {"path": "a.md"})
    write = ToolCall("w", "write_file", {"path": "a.md", "content": "new"})
    calls = [read, ToolCall("u", "unknown"), write, read]
    *others, last = many(Registry(scopefs.file_tools(scope)), calls)
    assert [each.error and each.error.code for each in others] == [
        "not_found",
        "unknown_tool",
        None,
    ]
    assert last.text == "1\tnew"


async def interrupt(results):
    return len(results) == 2 and "The user has a new request."


@pytest.mark.parametrize(
    ("steer", "made", "words"),
    [
        (interrupt, 2, "new request"),
        (lambda results: True, 1, "skipped"),
        (lambda results: 1 / 0, 1, "skipped"),
    ],
)
def test_steering_skips_the_rest_and_each_still_gets_a_result(many, steer, made, words):
    ran = []
    registry = Registry([Tool("step", "", lambda: ran.append(1))])
    results = many(registry, [ToolCall(id, "step") for id in "abcd"], steer=steer)
    assert len(ran) == made
    assert [result.call_id for result in results] == list("abcd")
    assert all(each.error.code == "cancelled" and words in each.text for each in results[made:])


def test_no_calls_give_no_results(many):
    assert many(Registry(), []) == many(Registry(), [], strategy="parallel") == []


@pytest.mark.parametrize("strategy", ["fast", 0, True])
def test_an_unknown_strategy_raises(many, strategy):
    with pytest.raises(ValueError, match="strategy"):
        many(Registry(), [], strategy=strategy)


def test_cancellation_ends_a_stuck_steering_check(many):
    context, release = scopefs.ToolContext(cancellation=threading.Event()), threading.Event()

    def steer(so_far):
        context.cancellation.set()
        release.wait(PATIENCE)

    calls = [ToolCall(id, "ping") for id in "12"]
    ran, skipped = many(Registry([Tool("ping", "", lambda: 1)]), calls, context, steer=steer)
    release.set()
    assert (ran.error, skipped.text) == (None, "The call was cancelled. It did not run.")
