"""What holds in every framework, through a real agent run."""

import asyncio
import base64
import contextvars
import io
import uuid

import pytest
from PIL import Image

import scopefs
from tests.integrations.frameworks.scripted import LangChain, OpenAiAgents, PydanticAi

READ = [("read_file", {"path": "a.md"})]
WRITE = [("write_file", {"path": "a.md", "content": "mine"})]
EDIT = [("edit_file", {"path": "a.md", "old_string": "acme", "new_string": "new"})]


@pytest.fixture(params=[LangChain, PydanticAi, OpenAiAgents])
def framework(request):
    return request.param


@pytest.fixture
def store():
    with scopefs.open_store(history=True) as opened:
        for tenant in ("acme", "globex"):
            opened.scope(tenant).write("a.md", f"of {tenant}\r\n")
        yield opened


@pytest.fixture
def files(store):
    return store.scope("acme")


@pytest.mark.parametrize("form", [lambda scope: scope, scopefs.file_tools], ids=["scope", "tools"])
def test_a_sync_run_edits_a_file_and_the_host_gets_the_diff(framework, files, form):
    read, edited = framework(form(files)).run(READ, EDIT)
    assert read.content == "1\tof acme"
    assert "+of new" in edited.details["diff"]
    assert files.read("a.md") == b"of new\r\n"


async def test_failures_are_shown_and_the_run_goes_on(framework, files):
    missing = [("read_file", {"path": "b.md"})]
    mistyped = [("read_file", {"path": "a.md", "limit": "many"})]
    shown = await framework(files).arun(
        missing, mistyped, [("read_file", '{"path": ')], [("read_file", "[1]")], missing, READ
    )
    texts = [answer.content for answer in shown]
    assert "does not exist" in texts[0]
    assert "limit" in texts[1]
    assert all("JSON object" in text or "malformed" in text for text in texts[2:4])
    assert texts[4:] == [texts[0], "1\tof acme"]


async def test_runs_of_two_tenants_overlap_without_meeting(framework, store):
    both = asyncio.Barrier(2)

    async def pick(tenant):
        await both.wait()
        return store.scope(tenant)

    agent = framework(pick)
    runs = (agent.arun(READ, context=tenant, session="same") for tenant in ("acme", "globex"))
    shown = await asyncio.gather(*runs)
    assert [answer.content for [answer] in shown] == ["1\tof acme", "1\tof globex"]


def test_a_sync_run_can_have_an_async_function(framework, store):
    async def pick(tenant):
        return store.scope(tenant)

    assert framework(pick).run(READ, context="globex")[0].content == "1\tof globex"


@pytest.mark.parametrize("answer", ["raises", None, "acme", 7])
async def test_a_run_without_a_tenant_is_refused(framework, files, answer):
    def pick(context):
        return {}["secret"] if answer == "raises" else answer

    for shown in await framework(pick, like=files).arun(READ, WRITE):
        assert shown.content.startswith("This run has no access")
    assert files.read("a.md") == b"of acme\r\n"


@pytest.mark.parametrize("name", ["tenant", "config", "runtime", "self", "call_id", "run_manager"])
def test_no_argument_picks_the_tenant(framework, store, name):
    given = {"path": "a.md", name: {"context": "globex", "configurable": {"tenant": "globex"}}}
    [shown] = framework(store.scope).run([("read_file", given)], context="acme")
    assert shown.content.startswith("Invalid arguments for read_file")


@pytest.mark.parametrize("framework", [LangChain, OpenAiAgents])
def test_a_read_only_run_is_told_why_it_cannot_write(framework, store, files):
    agent = framework(lambda tenant: store.scope(tenant, read_only=True))
    assert "read-only" in agent.run(WRITE, context="acme")[0].content
    assert files.read("a.md") == b"of acme\r\n"


def test_pydantic_ai_offers_a_read_only_run_nothing_that_writes(store):
    agent = PydanticAi(lambda tenant: store.scope(tenant, read_only=True))
    agent.run(READ, context="acme")
    assert agent.offered == ["read_file", "list_files", "grep", "glob", "search"]


def test_a_run_goes_on_after_calling_a_tool_that_it_was_not_offered(framework, files):
    options = {"retries": 1} if framework is PydanticAi else {}  # Its default.
    shown = framework(files.restrict(read_only=True), **options).run(WRITE, READ)
    assert shown[-1].content == "1\tof acme"


def test_a_session_remembers_what_it_read_from_run_to_run(framework, store, files):
    agent = framework(store.scope)
    agent.run(READ, context="acme", session="one")
    files.write("a.md", "theirs")
    assert "has changed" in agent.run(WRITE, context="acme", session="one")[0].content
    assert "Replaced" in agent.run(WRITE, context="acme", session="two")[0].content


async def test_a_run_without_ids_is_guarded_from_another_run_of_its_agent(framework, store, files):
    @scopefs.tool
    async def meanwhile() -> None:
        """Let another run, which is no child of this one, edit the file."""
        await asyncio.create_task(agent.arun(EDIT, context="acme"), context=contextvars.Context())

    def pick(tenant):
        return [*scopefs.file_tools(store.scope(tenant)), meanwhile]

    agent = framework(pick, like=pick("acme"))
    *_, refused = await agent.arun(READ, [("meanwhile", {})], WRITE, context="acme")
    assert "has changed" in refused.content
    assert files.read("a.md") == b"of new\r\n"


def test_a_run_is_a_turn_that_can_be_undone(framework, store, files):
    turn = str(uuid.uuid4())
    other = [("write_file", {"path": "b.md", "content": "b"})]
    framework(store.scope).run(EDIT, other, context="acme", session="one", turn=turn)
    files.undo(turn, session_id="one")
    assert files.glob("*") == ["a.md"]
    assert files.read("a.md") == b"of acme\r\n"


def test_the_hosts_own_tool_gets_the_ids_and_the_context(framework):
    @scopefs.tool
    def ids(context: scopefs.ToolContext) -> scopefs.ToolResult:
        """Give the ids."""
        text = f"{context.session_id} {context.call_id} {context.data}"
        return scopefs.ToolResult(text, details={"odd": object(), "bytes": b"\xff"})

    [shown] = framework(scopefs.Registry([ids])).run([("ids", {})], context="acme", session="one")
    assert shown.content == "one call-0-0 acme"


def test_an_image_is_passed_on(framework, files):
    picture = io.BytesIO()
    Image.new("RGB", (2, 2)).save(picture, "PNG")
    files.write("a.png", picture.getvalue())
    [shown] = framework(files).run([("read_file", {"path": "a.png"})])
    text, image = shown.content
    assert "a.png is an image" in str(text)
    sent = image.base64 if framework is PydanticAi else str(image)
    assert base64.b64encode(picture.getvalue()).decode() in sent


@pytest.mark.parametrize("sync", [True, False])
def test_a_steps_changes_can_be_made_in_order(framework, files, sync):
    step = [
        ("edit_file", {"path": "a.md", "old_string": f"<{n}>", "new_string": f"<{n + 1}>"})
        for n in range(20)
    ]
    files.write("a.md", "<0>")
    agent, options = framework(files), {} if framework is PydanticAi else {"in_order": True}
    if sync:
        shown = agent.run(step + READ, **options)
    else:
        shown = asyncio.run(agent.arun(step + READ, **options))
    assert shown[-1].content == "1\t<20>"


def test_the_strict_schemas_nulls_count_as_left_out(files):
    agent = OpenAiAgents(files)
    assert all(tool.strict_json_schema for tool in agent.agent.tools)
    given = {"path": "a.md", "offset": None, "limit": None, "column": None}
    assert agent.run([("read_file", given)])[0].content == "1\tof acme"
