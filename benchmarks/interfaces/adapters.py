"""The SDK and framework adapters as ways: from the model's call to the answer that it is sent.

No model and no agent loop runs, since their time is not ours. An SDK's reply is built inside the
timed part, as its client would on receiving one.
"""

import json
from contextlib import contextmanager

from agents.tool_context import ToolContext
from anthropic.types import Message
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic_ai import RunContext, RunUsage
from pydantic_ai.models.test import TestModel

from benchmarks.interfaces.ways import event_loop, registry, text_of
from scopefs.integrations.anthropic import AnthropicTools
from scopefs.integrations.deepagents import ScopeBackend
from scopefs.integrations.gemini import GeminiTools
from scopefs.integrations.langchain import langchain_tools
from scopefs.integrations.openai import ChatTools, ResponsesTools
from scopefs.integrations.openai_agents import openai_agents_tools
from scopefs.integrations.pydantic_ai import pydantic_ai_toolset


def chat_reply(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": "1", "type": "function", "function": function}
    message = {"role": "assistant", "tool_calls": [call]}
    return ChatCompletion.construct(choices=[{"finish_reason": "tool_calls", "message": message}])


def responses_reply(name, arguments):
    call = {"type": "function_call", "call_id": "1", "name": name}
    output = [{**call, "arguments": json.dumps(arguments)}]
    return Response.construct(status="completed", output=output)


def anthropic_reply(name, arguments):
    call = {"type": "tool_use", "id": "1", "name": name, "input": arguments}
    return Message.construct(stop_reason="tool_use", content=[call])


def gemini_reply(name, arguments):
    content = {"parts": [{"function_call": {"name": name, "args": arguments}}]}
    return GenerateContentResponse(candidates=[{"content": content}])


def sdk(adapter_class, reply):
    @contextmanager
    def way(scope, location):
        adapter = adapter_class(registry(scope))
        yield lambda name, arguments: text_of(*adapter.run(reply(name, arguments)).results)

    return way


@contextmanager
def langchain(scope, location):
    tools = {tool.name: tool for tool in langchain_tools(scope)}

    def call(name, arguments):
        answer = tools[name].invoke(
            {"type": "tool_call", "id": "1", "name": name, "args": arguments}
        )
        assert answer.status == "success", answer
        return answer.text

    yield call


@contextmanager
def pydantic_ai(scope, location):
    toolset = pydantic_ai_toolset(scope)
    context = RunContext(deps=None, model=TestModel(), usage=RunUsage())
    with event_loop() as run:
        tools = run(toolset.get_tools(context))

        def call(name, arguments):
            valid = tools[name].args_validator.validate_json(json.dumps(arguments))
            return run(toolset.call_tool(name, valid, context, tools[name])).return_value

        yield call


@contextmanager
def openai_agents(scope, location):
    tools = {tool.name: tool for tool in openai_agents_tools(scope)}
    with event_loop() as run:

        def call(name, arguments):
            text = json.dumps(arguments)
            context = ToolContext(None, tool_name=name, tool_call_id="1", tool_arguments=text)
            return run(tools[name].on_invoke_tool(context, text))

        yield call


@contextmanager
def deepagents(scope, location):
    """It has no search, move or multi_edit, so those three go through `dispatch`."""
    backend, tools = ScopeBackend(scope), registry(scope)
    by_tool = {
        "read_file": backend.read,
        "list_files": lambda: backend.ls("/tutorial"),
        "write_file": backend.write,
        "edit_file": backend.edit,
        "delete_file": backend.delete,
        "glob": backend.glob,
        "grep": backend.grep,
    }

    def call(name, arguments):
        if name not in by_tool:
            return text_of(tools.dispatch(name, arguments))
        answer = by_tool[name](*arguments.values())
        assert not answer.error, answer
        return answer

    yield call


ADAPTERS = {
    "OpenAI Chat": sdk(ChatTools, chat_reply),
    "OpenAI Responses": sdk(ResponsesTools, responses_reply),
    "Anthropic": sdk(AnthropicTools, anthropic_reply),
    "Gemini": sdk(GeminiTools, gemini_reply),
    "LangChain": langchain,
    "pydantic-ai": pydantic_ai,
    "OpenAI Agents": openai_agents,
    "deepagents backend, and `dispatch` for 3 tools": deepagents,
}
