import asyncio
import threading

import pytest

from scopefs import Registry, Tool, ToolContext
from scopefs.tools import sources


@pytest.fixture(params=["sync", "async"])
def extend(request):
    if request.param == "sync":
        return Registry.with_sources
    return lambda *given: asyncio.run(Registry.awith_sources(*given))


def says(name, text="", **options):
    return Tool(name, "", lambda: text, **options)


def offered(registry, context=None):
    return [definition["name"] for definition in registry.definitions(context=context)]


def test_own_tools_win_then_earlier_sources_and_additions_come_last_in_order(extend):
    async def second(context):
        return [says("b", "second"), says("a")]

    base = Registry([says("z", "own"), says("y")])
    run = extend(base, [lambda context: [says("z"), says("C"), says("b", "first")], second])
    assert offered(run) == ["z", "y", "a", "b", "C"]
    assert [run.dispatch(name).text for name in "zb"] == ["own", "first"]
    assert offered(base) == ["z", "y"]


def test_a_source_is_asked_once_and_the_list_stays_fixed(extend):
    asked, tools = [], [says("a")]
    run = extend(
        Registry(), [lambda context: asked.append(context.data) or tools], ToolContext(data=1)
    )
    tools.append(says("b"))
    assert (offered(run), run.dispatch("b").error.code, asked) == (["a"], "unknown_tool", [1])


def test_a_source_that_fails_is_logged_and_adds_nothing(extend, caplog):
    def failing(context):
        yield says("half")
        raise ConnectionError("down")

    mixed = [says("bad", parameters={"type": "text"}), says("good")]
    assert offered(extend(Registry(), [failing, lambda context: mixed])) == ["good"]
    assert "ConnectionError: down" in caplog.text


def test_a_source_that_hangs_is_given_up_on(extend, monkeypatch):
    monkeypatch.setattr(sources, "SOURCE_SECONDS", 0.02)
    release = threading.Event()
    run = extend(Registry([says("own")]), [lambda context: release.wait() and [says("late")]])
    release.set()
    assert offered(run) == ["own"]


def test_what_a_session_found_in_one_run_is_offered_in_the_next(extend):
    base, session = Registry(), ToolContext(session_id="s1")
    remote = [lambda context: [says("forecast", group="mcp")]]
    extend(base, remote).dispatch("tool_search", {"query": "forecast"}, session)
    assert offered(extend(base, remote), session) == ["tool_search", "forecast"]
    assert offered(extend(base, remote), ToolContext(session_id="s2")) == ["tool_search"]
