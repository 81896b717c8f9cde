"""Each framework's real agent, driven by a scripted model, behind one interface.

A script is the run's prompt, so that one agent object can serve many runs at once. It is a list of
steps, each a list of (tool, arguments). A run gives back what the model was shown for each call.
"""

import json
import uuid
from typing import Any, NamedTuple

import agents
import pydantic_ai
from agents.testing import assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic_ai.models.function import FunctionModel

from scopefs.integrations.langchain import langchain_tools, retry_malformed_calls
from scopefs.integrations.openai_agents import openai_agents_tools
from scopefs.integrations.pydantic_ai import pydantic_ai_toolset


class Shown(NamedTuple):
    content: Any
    details: Any


def step_of(prompt, taken):
    steps = json.loads(prompt)
    calls = steps[taken] if taken < len(steps) else []
    return [(f"call-{taken}-{number}", *call) for number, call in enumerate(calls)]


class ChatModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return ChatResult(generations=[ChatGeneration(message=self.reply(messages))])

    def reply(self, messages):
        prompt = next(message.text for message in messages if message.type == "human")
        step = step_of(prompt, sum(message.type == "ai" for message in messages))
        return AIMessage(
            "" if step else "Done.",
            tool_calls=[
                {"id": id, "name": name, "args": given}
                for id, name, given in step
                if isinstance(given, dict)
            ],
            invalid_tool_calls=[
                make_invalid_tool_call(
                    {"id": id, "function": {"name": name, "arguments": given}}, ""
                )
                for id, name, given in step
                if isinstance(given, str)
            ],
        )


class LangChain:
    def __init__(self, tools, **options):
        given = (lambda run: tools(run.context)) if callable(tools) else tools
        self.agent = create_agent(
            ChatModel(), langchain_tools(given, **options), middleware=[retry_malformed_calls()]
        )

    def run(self, *steps, **options):
        return self._shown(self.agent.invoke(**self._request(steps, **options)))

    async def arun(self, *steps, **options):
        return self._shown(await self.agent.ainvoke(**self._request(steps, **options)))

    def _request(self, steps, context=None, session=None, turn=None, in_order=False):
        config = {"configurable": {"thread_id": session}} if session else {}
        config |= {"run_id": uuid.UUID(turn)} if turn else {}
        config |= {"max_concurrency": 1} if in_order else {}
        return {"input": {"messages": json.dumps(steps)}, "config": config, "context": context}

    def _shown(self, state):
        assert state["messages"][-1].content == "Done."
        answers = [message for message in state["messages"] if message.type == "tool"]
        return [Shown(answer.content, answer.artifact) for answer in answers]


class PydanticAi:
    def __init__(self, tools, like=None, retries=0):
        given = (lambda run: tools(run.deps)) if callable(tools) else tools
        toolset = pydantic_ai_toolset(given)
        model = FunctionModel(self._reply)
        self.agent = pydantic_ai.Agent(model, toolsets=[toolset], retries=retries)

    def run(self, *steps, **options):
        return self._shown(self.agent.run_sync(json.dumps(steps), **self._request(**options)))

    async def arun(self, *steps, **options):
        return self._shown(await self.agent.run(json.dumps(steps), **self._request(**options)))

    async def _reply(self, messages, info):
        self.offered = [tool.name for tool in info.function_tools]
        step = step_of(messages[0].parts[0].content, len(messages) // 2)
        calls = [pydantic_ai.ToolCallPart(name, given, id) for id, name, given in step]
        return pydantic_ai.ModelResponse(calls or [pydantic_ai.TextPart("Done.")])

    def _request(self, context=None, session=None, turn=None):
        return {"deps": context, "conversation_id": session, "run_id": turn}

    def _shown(self, result):
        assert result.output == "Done."
        parts = [part for message in result.all_messages() for part in message.parts]
        return [Shown(p.content, p.metadata) for p in parts if p.part_kind == "tool-return"]


class ResponsesModel(agents.Model):
    async def get_response(self, system_instructions, input, *others, **options):
        taken = {item["call_id"].split("-")[1] for item in input if "call_id" in item}
        calls = [
            function_call(name, given, call_id=id)
            for id, name, given in step_of(input[0]["content"], len(taken))
        ]
        return agents.ModelResponse(calls or [assistant_message("Done.")], agents.Usage(), None)

    def stream_response(self, *given, **options):
        raise NotImplementedError


class OpenAiAgents:
    def __init__(self, tools, **options):
        given = (lambda run: tools(run.context)) if callable(tools) else tools
        offered = openai_agents_tools(given, **options)
        self.agent = agents.Agent(name="Clerk", model=ResponsesModel(), tools=offered)

    def run(self, *steps, **options):
        return self._shown(agents.Runner.run_sync(**self._request(steps, **options)))

    async def arun(self, *steps, **options):
        return self._shown(await agents.Runner.run(**self._request(steps, **options)))

    def _request(self, steps, context=None, session=None, turn=None, in_order=False):
        config = agents.RunConfig(group_id=session, trace_id=turn, tracing_disabled=True)
        config.tool_not_found_behavior = "return_error_to_model"
        if in_order:
            config.tool_execution = agents.ToolExecutionConfig(max_function_tool_concurrency=1)
        run = {"starting_agent": self.agent, "input": json.dumps(steps), "context": context}
        return {**run, "run_config": config}

    def _shown(self, result):
        assert result.final_output == "Done."
        outputs = [item for item in result.new_items if item.type == "tool_call_output_item"]
        return [Shown(o.raw_item["output"], (o.custom_data or {}).get("details")) for o in outputs]
