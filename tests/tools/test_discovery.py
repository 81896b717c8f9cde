import uuid

import pytest

from scopefs import Registry, Tool, ToolContext
from scopefs.tools import discovery


def named(name, description="", **options):
    return Tool(name, description, lambda: name, **options)


TOOLS = [
    named("ping"),
    named("clock", group="extended", always_load=True),
    named("create_invoice", "Bill a customer.", group="extended", search_hint="payment"),
    named("getWeather", "The forecast for a customer's invoice address.", group="mcp"),
]
ALWAYS = ["ping", "clock", "tool_search"]


def offered(registry, context=None):
    return [definition["name"] for definition in registry.definitions(context=context)]


def search(registry, query, context=None):
    hits = registry.dispatch("tool_search", {"query": query}, context).content["tools"]
    return [hit["name"] for hit in hits]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("invoices", ["create_invoice", "getWeather"]),
        ("payment", ["create_invoice"]),
        ("what is the weather?", ["getWeather"]),
        ("create_invoice", ["create_invoice"]),
        ("zebra", []),
    ],
)
def test_tools_are_found_by_name_hint_and_description(query, names):
    assert search(Registry(TOOLS), query) == names


def test_there_is_no_search_where_all_is_offered():
    assert offered(Registry(TOOLS[:2])) == ["ping", "clock"]


def test_a_tool_is_offered_only_to_the_session_that_found_it():
    registry, session = Registry(TOOLS), ToolContext(session_id="s1")
    assert offered(registry, session) == ALWAYS
    search(registry, "weather", session)
    assert offered(registry, session) == [*ALWAYS, "getWeather"]
    assert offered(registry, ToolContext(session_id="s2")) == offered(registry) == ALWAYS
    assert offered(Registry(TOOLS), session) == ALWAYS
    search(registry, "payment", session)
    assert offered(registry, session) == [*ALWAYS, "create_invoice", "getWeather"]


def test_with_a_tenant_what_was_found_outlives_the_registry_for_that_tenant_alone():
    session = ToolContext(session_id=str(uuid.uuid4()))
    search(Registry(TOOLS, tenant="acme"), "weather", session)
    assert "getWeather" in offered(Registry(TOOLS, tenant="acme"), session)
    assert offered(Registry(TOOLS, tenant="globex"), session) == ALWAYS


def test_the_session_that_was_idle_for_longest_is_forgotten(monkeypatch):
    monkeypatch.setattr(discovery, "MAX_SESSIONS", 2)
    registry, sessions = Registry(TOOLS), [ToolContext(session_id=id) for id in "abc"]
    for session in sessions:
        search(registry, "weather", session)
        offered(registry, sessions[0])
    assert ["getWeather" in offered(registry, each) for each in sessions] == [True, False, True]


def test_a_narrowed_registry_finds_only_its_own_tools():
    assert search(Registry(TOOLS).only(["getWeather"]), "invoice") == ["getWeather"]


def test_beside_the_hosts_own_search_every_tool_is_offered():
    own, names = named("tool_search"), [tool.name for tool in TOOLS]
    assert offered(Registry([own, *TOOLS])) == ["tool_search", *names]
    assert offered(Registry([*TOOLS, own])) == [*names, "tool_search"]
