"""The loop that a user writes, with each real SDK client against a loopback server."""

import base64
import io
import json
import subprocess
import sys
from functools import partial

import anthropic
import openai
import pytest
from google import genai
from openai.types.chat import ChatCompletionMessage as Part
from PIL import Image

import scopefs
from scopefs.integrations.anthropic import AnthropicTools, memory_tool, text_editor_tool
from scopefs.integrations.gemini import GeminiTools
from scopefs.integrations.openai import ChatTools, ResponsesTools, apply_patch_tool
from tests.servers.models import Reply, objects_in

ADAPTERS = [ChatTools, ResponsesTools, AnthropicTools, GeminiTools]
HELLO = {"role": "user", "content": "Hello."}
WRITE = ("write_file", {"path": "a.md", "content": "é\n"})
READ = ("read_file", {"path": "a.md"})

every_api = pytest.mark.parametrize("kind", ADAPTERS)


@pytest.fixture(scope="module")
def clients(model):
    settings = {"api_key": "test", "base_url": model.url, "max_retries": 0}
    with (
        openai.OpenAI(**settings) as gpt,
        anthropic.Anthropic(**settings) as claude,
        genai.Client(api_key="test", http_options={"base_url": model.url}) as gemini,
    ):
        yield gpt, claude, gemini


@pytest.fixture
def send(clients):
    gpt, claude, gemini = clients

    def send(tools, later):
        offered, messages = tools.definitions(), [HELLO, *later]
        if isinstance(tools, ChatTools):
            return gpt.chat.completions.create(model="any", tools=offered, messages=messages)
        if isinstance(tools, ResponsesTools):
            return gpt.responses.create(model="any", tools=offered, input=messages)
        if isinstance(tools, AnthropicTools):
            return claude.messages.create(
                model="any", max_tokens=99, tools=offered, messages=messages
            )
        return gemini.models.generate_content(
            model="any", contents=["Hello.", *later], config={"tools": offered}
        )

    return send


@pytest.fixture
def converse(model, send):
    def converse(tools, *replies, context=None):
        """Gives what `run` made of each reply that went on."""
        model.play(*replies)
        messages, turns = [], []
        while more := tools.run(send(tools, messages), context):
            messages += more
            turns.append(more)
        return turns

    return converse


def picture(kind):
    file = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(file, kind)
    return file.getvalue()


@every_api
def test_calls_run_in_order_and_the_reply_goes_back_whole(kind, converse, model, scope):
    tools = kind([*scopefs.file_tools(scope), scopefs.plan_tool()])
    converse(tools, Reply([WRITE, READ]), Reply([("grep", {"pattern": "é", "context": None})]))
    texts = ["Created a.md with 3 bytes.", "1\té", "a.md:1:é"]
    assert model.answers == [(text, False) for text in texts]
    assert len(model.requests) == 3


@every_api
async def test_the_async_way_gives_the_same_messages(kind, model, send, scope):
    scope.write("a.md", "one")
    tools = kind(scopefs.file_tools(scope))
    model.play(Reply([READ, ("nothing", {})]))
    reply = send(tools, [])
    messages = await tools.arun(reply)
    assert messages == tools.run(reply)
    assert await tools.arun(send(tools, messages)) == []
    assert [failed for _, failed in model.answers] == [False, True]


@every_api
def test_a_failure_is_flagged_and_later_calls_still_run(kind, converse, model, scope):
    [turn] = converse(kind(scopefs.file_tools(scope)), Reply([READ, ("glob", {"x": 1}), WRITE]))
    assert [failed for _, failed in model.answers] == [True, True, False]
    assert [text for text, _ in model.answers] == [result.text for result in turn.results]


@every_api
def test_no_call_of_a_reply_that_was_cut_off_runs(kind, converse, model, scope):
    scope.write("a.md", "precious")
    half = Reply([("delete_file", {"path": "a.md"}), WRITE], is_cut_off=True)
    converse(kind(scopefs.file_tools(scope)), half)
    assert [("cut off" in text, failed) for text, failed in model.answers] == [(True, True)] * 2
    assert scope.read("a.md") == b"precious"


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        (ChatTools, {"choices": []}),
        (ResponsesTools, {"status": "failed"}),
        (ResponsesTools, {"status": "in_progress"}),
        (AnthropicTools, {"stop_reason": "refusal"}),
        (AnthropicTools, {"stop_reason": "schema_enforcement_failed"}),
        (GeminiTools, {"candidates": []}),
    ],
)
def test_a_refused_or_failed_reply_ends_the_loop(kind, changes, converse, scope):
    assert converse(kind(scopefs.file_tools(scope)), Reply([WRITE], changes=changes)) == []
    assert scope.list() == []


@every_api
def test_each_reply_is_a_turn_that_can_be_undone(kind, converse):
    scope = scopefs.open_store(history=True).scope("acme")
    other = ("write_file", {"path": "b.md", "content": ""})
    tools = kind(scopefs.file_tools(scope))
    first, _ = converse(tools, Reply([WRITE]), Reply([other]))
    scope.undo(first.turn_id)
    assert scope.glob("*") == ["b.md"]
    [turn] = converse(tools, Reply([WRITE]), context=scopefs.ToolContext(turn_id="mine"))
    assert (turn.turn_id, [each.path for each in scope.undo("mine")]) == ("mine", ["a.md"])


@every_api
@pytest.mark.parametrize("images", [True, False])
def test_an_image_is_sent_if_the_model_takes_images(kind, images, converse, model, scope):
    scope.write("a.md", png := picture("PNG"))
    converse(kind(scopefs.file_tools(scope), images=images), Reply([READ, READ]))
    sent = json.dumps(model.requests[-1]).replace("-", "+").replace("_", "/")
    assert sent.count(base64.b64encode(png).decode()) == 2 * images
    assert ("cannot be shown" in model.answers[0][0]) != images


def test_gemini_is_told_of_a_gif_and_not_sent_it(converse, model, scope):
    scope.write("a.md", picture("GIF"))
    [turn] = converse(GeminiTools(scopefs.file_tools(scope)), Reply([READ]))
    assert turn[-1].parts[0].function_response.parts is None
    assert "cannot be shown" in model.answers[0][0]


@every_api
def test_tools_with_no_arguments_or_a_free_map_can_be_offered(kind, converse, model):
    @scopefs.tool
    def now() -> str:
        """Tell the time."""
        return "noon"

    @scopefs.tool
    def total(prices: dict[str, int]) -> int:
        """Add up."""
        return sum(prices.values())

    converse(kind([now, total]), Reply([("now", {}), ("total", {"prices": {"a": 1, "b": 2}})]))
    assert model.answers == [("noon", False), ("3", False)]
    assert {"type": "integer"} in objects_in(model.requests[0])


@pytest.mark.parametrize("kind", [ChatTools, ResponsesTools])
@pytest.mark.parametrize("strict", [True, False])
def test_every_default_tool_is_strict_unless_that_is_turned_off(kind, strict, scope):
    offered = kind([*scopefs.file_tools(scope), scopefs.plan_tool()], strict=strict).definitions()
    assert [each.get("function", each)["strict"] for each in offered] == [strict] * 11


def test_a_paused_reply_goes_back_for_the_server_to_finish(converse, model, scope):
    paused = Reply(changes={"stop_reason": "pause_turn"})
    [turn] = converse(AnthropicTools(scopefs.file_tools(scope)), paused)
    assert ([message["role"] for message in turn], len(model.requests)) == (["assistant"], 2)


def test_a_stored_response_gets_only_the_answers(clients, model, scope):
    tools = ResponsesTools(scopefs.file_tools(scope), include_reply=False)
    create = partial(clients[0].responses.create, model="any", tools=tools.definitions())
    model.play(Reply([WRITE]))
    reply = create(input=[HELLO])
    create(input=tools.run(reply), previous_response_id=reply.id)
    assert model.answers == [("Created a.md with 3 bytes.", False)]


def test_a_gemini_chat_gets_only_the_answers(clients, model, scope):
    tools = GeminiTools(scopefs.file_tools(scope), include_reply=False)
    chat = clients[2].chats.create(model="any", config={"tools": tools.definitions()})
    model.play(Reply([WRITE]))
    [answers] = tools.run(chat.send_message("Hello."))
    chat.send_message(answers.parts)
    assert model.answers == [("Created a.md with 3 bytes.", False)]


def test_what_an_sdk_adds_in_parsing_is_not_sent_back(clients, model, scope):
    gpt, claude, _ = clients
    parsers = {
        ChatTools: lambda **given: gpt.chat.completions.parse(**given),
        ResponsesTools: lambda messages, **given: gpt.responses.parse(input=messages, **given),
        AnthropicTools: partial(claude.beta.messages.parse, max_tokens=99),
    }
    for kind, parse in parsers.items():
        tools = kind(scopefs.file_tools(scope))
        model.play(Reply([WRITE]))
        ask = partial(parse, model="any", tools=tools.definitions())
        messages = tools.run(ask(messages=[HELLO]))
        ask(messages=[HELLO, *json.loads(json.dumps(messages))])
        assert [failed for _, failed in model.answers] == [False]


@pytest.mark.parametrize("is_beta", [False, True])
def test_the_reply_that_an_sdk_gathers_from_a_stream_is_answered(is_beta, clients, model, scope):
    gpt, claude, _ = clients
    messages = (claude.beta if is_beta else claude).messages
    streams = {
        ChatTools: (gpt.chat.completions.stream, "messages", "get_final_completion"),
        ResponsesTools: (gpt.responses.stream, "input", "get_final_response"),
        AnthropicTools: (partial(messages.stream, max_tokens=99), "messages", "get_final_message"),
    }
    for kind, (open_stream, field, gather) in streams.items():
        tools, said = kind(scopefs.file_tools(scope)), [HELLO]
        model.play(Reply([WRITE, READ]))
        for _ in range(2):
            with open_stream(model="any", tools=tools.definitions(), **{field: said}) as stream:
                said += tools.run(getattr(stream, gather)())
        assert model.answers[1] == ("1\té", False)


@every_api
def test_what_is_no_reply_is_refused_with_what_to_give(kind, send, model, scope):
    tools = kind(scopefs.file_tools(scope))
    model.play(Reply([WRITE]))
    reply = send(tools, [])
    for wrong in (reply.model_dump(warnings=False), iter([reply]), Part(role="assistant")):
        with pytest.raises(TypeError, match="whole reply"):
            tools.run(wrong)


def test_apply_patch_is_native_in_responses_and_passes_middleware(converse, model, scope):
    def guard(request):
        return scopefs.Deny() if "+secret" in request.preview() else scopefs.Allow()

    tools = ResponsesTools(scopefs.Registry([apply_patch_tool(scope)], middleware=[guard]))
    create = {"type": "create_file", "path": "a.md", "diff": "+one\n"}
    update = {"type": "update_file", "path": "a.md", "diff": "@@\n-one\n+secret\n", "move_to": "b"}
    converse(tools, Reply([("apply_patch", create), ("apply_patch", update)]))
    assert model.requests[0]["tools"] == [{"type": "apply_patch"}]
    assert [item["status"] for item in model.requests[1]["input"][-2:]] == ["completed", "failed"]
    assert scope.read("a.md") == b"one\n"


REMEMBER = ("memory", {"command": "create", "path": "/memories/a.md", "file_text": "tea"})
VIEWS = [
    ("str_replace_based_edit_tool", {"command": "view", "path": path})
    for path in ("memories/a.md", "nothing")
]
NATIVE = [
    {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
    {"type": "memory_20250818", "name": "memory"},
]


def assert_remembered(model):
    assert [failed for _, failed in model.answers] == [False, False, True]
    assert model.answers[1][0] == "1\ttea"
    assert model.answers[2][0].startswith("nothing does not exist.")


@every_api
def test_anthropics_tools_are_native_there_and_ordinary_elsewhere(kind, converse, model, scope):
    converse(kind([text_editor_tool(scope), memory_tool(scope)]), Reply([REMEMBER, *VIEWS]))
    assert (model.requests[0]["tools"] == NATIVE) == (kind is AnthropicTools)
    assert_remembered(model)


def test_a_hosts_tool_that_only_shares_a_name_is_not_native():
    named = [scopefs.Tool(name, "Mine.", lambda: "") for name in ("memory", "apply_patch")]
    assert "input_schema" in AnthropicTools(named).definitions()[0]
    assert ResponsesTools(named).definitions()[1]["type"] == "function"


def test_anthropics_tool_runner_can_drive_the_tools(clients, model, scope):
    tools = AnthropicTools([text_editor_tool(scope), memory_tool(scope)]).for_runner()
    model.play(Reply([REMEMBER, *VIEWS]))
    messages = clients[1].beta.messages
    messages.tool_runner(model="any", max_tokens=99, tools=tools, messages=[HELLO]).until_done()
    assert model.requests[0]["tools"] == NATIVE
    assert_remembered(model)


async def test_anthropics_async_tool_runner_can_drive_the_tools(model, scope):
    tools = AnthropicTools([text_editor_tool(scope), memory_tool(scope)]).for_async_runner()
    model.play(Reply([REMEMBER, *VIEWS]))
    async with anthropic.AsyncAnthropic(api_key="test", base_url=model.url) as client:
        run = client.beta.messages.tool_runner
        await run(model="any", max_tokens=99, tools=tools, messages=[HELLO]).until_done()
    assert_remembered(model)


def test_the_makers_tools_need_no_sdk():
    script = (
        "import sys, scopefs.integrations.openai, scopefs.integrations.anthropic\n"
        "print(sys.modules.keys() & {'openai', 'anthropic'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
