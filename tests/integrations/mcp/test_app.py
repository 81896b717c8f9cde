"""Many tenants over HTTP."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import scopefs
from scopefs.integrations.mcp import Access, mcp_app
from tests.integrations.mcp.serving import PATIENCE, LateWriter, call, client, post, serving

WRITE = {"path": "a.md", "content": "mine"}


@pytest.fixture
def store():
    with scopefs.open_store() as opened:
        opened.scope("acme").write("a.md", "acme's secret")
        opened.scope("globex").write("a.md", "globex's plan")
        yield opened


@pytest.fixture
def tokens(store):
    return {"a": store.scope("acme"), "g": store.scope("globex")}


@pytest.fixture
def url(tokens):
    with serving(mcp_app(tokens.get)) as address:
        yield address


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_it_works_in_fastapi_with_no_lifespan_and_either_spelling(tokens, mode):
    async def authorize(token):
        return tokens.get(token)

    site = FastAPI()
    site.mount("/mounted", mcp_app(authorize))
    mcp_app(tokens.get).add_to(site, "/added")
    with serving(site) as url:
        for path in ("/mounted", "/mounted/", "/added", "/added/"):
            async with client(url + path, "g", mode) as globex:
                result = await globex.call_tool("read_file", {"path": "a.md"})
                assert result.content[0].text == "1\tglobex's plan"
        assert {post(url + path, token="a").status_code for path in ("/added", "/added/")} == {200}


def test_it_completes_a_lifespan_of_its_own(tokens):
    with TestClient(mcp_app(tokens.get)) as browser:
        assert browser.post("/").status_code == 401


def test_a_token_is_needed_and_verified_on_every_request(url, tokens):
    assert post(url).status_code == post(url, token="wrong").status_code == 401
    assert post(url).headers["www-authenticate"].startswith("Bearer ")
    session = post(url, "initialize", token="a").headers["mcp-session-id"]
    tokens["a"] = tokens["a"].restrict(read_only=True)
    assert "unknown_tool" in call(url, "write_file", WRITE, token="a", session=session)
    del tokens["a"]
    assert post(url, token="a", session=session).status_code == 401


@pytest.mark.parametrize(
    ("error", "status"), [(scopefs.Denied("Unpaid."), 403), (OSError("/srv/secret"), 500)]
)
def test_a_function_that_raises_lets_nobody_in(error, status):
    def authorize(token):
        raise error

    with serving(mcp_app(authorize)) as url:
        reply = post(url, token="a")
    assert reply.status_code == status
    assert "secret" not in reply.text


def test_nothing_but_the_token_chooses_the_tenant(url):
    session = post(url, "initialize", token="a").headers["mcp-session-id"]
    params = {"name": "read_file", "arguments": {"path": "a.md"}, "_meta": {"tenant": "acme"}}
    reply = post(url + "?tenant=acme", "tools/call", params, token="g", session=session)
    assert "globex's plan" in reply.text
    assert "acme" not in reply.text


def test_a_session_is_never_shared_and_outlives_a_renewed_token():
    @scopefs.tool
    def who(context: scopefs.ToolContext) -> str:
        return context.session_id

    def authorize(token):
        name = token.partition("-")[0]
        return [who] if name == "bare" else Access([who], tenant=name, user="kim")

    with serving(mcp_app(authorize)) as url:
        askers = itertools.product(["acme-1", "globex-1", "bare-1", "bare-2"], [None, "s", "t"])
        seen = {each: call(url, "who", token=each[0], session=each[1]) for each in askers}
        assert len(set(seen.values())) == 12
        assert call(url, "who", token="acme-2") == seen["acme-1", None]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_any_server_can_answer_any_request(tokens, mode):
    servers = itertools.cycle([mcp_app(tokens.get) for _ in range(3)])

    async def balancer(connection, receive, send):
        await next(servers)(connection, receive, send)

    with serving(balancer) as url:
        async with client(url, "a", mode) as acme:
            for word in "bcd":
                await acme.call_tool("write_file", {"path": "n", "content": word, "append": True})
    assert tokens["a"].read("n") == b"bcd"


def test_only_its_own_session_can_cancel_a_call(scope):
    writer = LateWriter(scope)
    with serving(mcp_app(lambda token: [writer.tool])) as url, ThreadPoolExecutor() as pool:

        def cancel(token, session):
            post(
                url,
                "notifications/cancelled",
                {"requestId": 1},
                id=None,
                token=token,
                session=session,
            )

        calling = pool.submit(call, url, "write_late", token="a", session="s")
        assert writer.started.wait(PATIENCE)
        cancel("g", "s")
        cancel("a", "t")
        assert not writer.ended.wait(0.1)
        cancel("a", "s")
        assert '"code":"cancelled"' in calling.result()
    assert scope.list() == []


def test_hanging_up_cancels_a_call(scope):
    writer = LateWriter(scope)
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "write_late"}}
    with serving(mcp_app([writer.tool])) as url:
        with httpx2.stream("POST", url, json=message):
            assert writer.started.wait(PATIENCE)
        assert writer.ended.wait(PATIENCE / 2)
    assert scope.list() == []


def test_a_cancellation_that_overtakes_its_call_still_stops_it(url, tokens):
    post(url, "notifications/cancelled", {"requestId": 7}, id=None, token="a", session="s")
    assert '"code":"cancelled"' in call(url, "write_file", WRITE, token="a", session="s", id=7)
    assert tokens["a"].read("a.md") == b"acme's secret"


def test_with_tokens_any_host_name_works_but_no_foreign_page(url):
    assert post(url, token="a", host="files.example.com").status_code == 200
    assert post(url, token="a", origin="https://elsewhere.example").status_code == 403


def test_without_tokens_only_loopback_or_listed_names_work(scope):
    with serving(mcp_app(scope)) as url:
        assert post(url, origin="http://localhost:6274").status_code == 200
        assert post(url, host="rebound.example").status_code == 421
        assert post(url, origin="http://rebound.example").status_code == 403
    with serving(
        mcp_app(scope, allowed_hosts="a.example", allowed_origins=["https://b.example"])
    ) as url:
        assert post(url, host="a.example:8443", origin="https://b.example").status_code == 200
        assert post(url).status_code == 421


def test_a_body_may_be_as_large_as_the_tokens_largest_file_needs(url, tokens, store):
    tokens["a"] = scopefs.Registry(scopefs.file_tools(store.scope("acme", max_file_bytes=2 << 20)))
    escaped = {"name": "write_file", "arguments": {"path": "big", "content": "\1" * (2 << 20)}}
    assert post(url, "tools/call", escaped, token="a").status_code == 200
    assert store.scope("acme").stat("big").size == 2 << 20
    assert post(url, "tools/call", escaped, token="g").status_code == 413
