"""Chooses the examples' model: a real one if a key is set, or else a script that says it is one.

Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, and MODEL for another of that maker's.
A key needs its maker's SDK: pip install 'scopefs[anthropic]', or [openai] or [gemini].
"""

import os
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import scopefs

MAX_REPLIES = 20
MAX_REPLY_TOKENS = 8000
SCRIPTED = "scripted, not a real model"
GAVE_UP = f"No answer after {MAX_REPLIES} replies."

Call = Callable[..., Awaitable[scopefs.ToolResult]]
Script = Callable[[Call, str], Awaitable[str]]
"""Stands in for a model: it gets a way to call the tools, and the question."""


class Answer(NamedTuple):
    model: str
    text: str

    def __str__(self) -> str:
        return f"[{self.model}]\n{self.text}"


class Task(NamedTuple):
    tools: scopefs.Registry
    instructions: str
    question: str
    context: scopefs.ToolContext | None = None


async def ask(task: Task, script: Script) -> Answer:
    for key, (usual_model, converse) in MAKERS.items():
        if os.environ.get(key):
            model = os.environ.get("MODEL") or usual_model
            return Answer(model, await converse(model, task))

    async def call(tool: str, **arguments: Any) -> scopefs.ToolResult:
        return await task.tools.adispatch(tool, arguments, task.context)

    return Answer(SCRIPTED, await script(call, task.question))


async def with_anthropic(model: str, task: Task) -> str:
    from anthropic import AsyncAnthropic

    from scopefs.integrations.anthropic import AnthropicTools

    tools, messages = AnthropicTools(task.tools), [{"role": "user", "content": task.question}]
    async with AsyncAnthropic() as client:
        for _ in range(MAX_REPLIES):
            reply = await client.messages.create(
                model=model,
                max_tokens=MAX_REPLY_TOKENS,
                system=task.instructions,
                tools=tools.definitions(),
                messages=messages,
            )
            if not (more := await tools.arun(reply, task.context)):
                return "".join(block.text for block in reply.content if block.type == "text")
            messages += more
    return GAVE_UP


async def with_openai(model: str, task: Task) -> str:
    from openai import AsyncOpenAI

    from scopefs.integrations.openai import ResponsesTools

    tools, items = ResponsesTools(task.tools), [{"role": "user", "content": task.question}]
    async with AsyncOpenAI() as client:
        for _ in range(MAX_REPLIES):
            reply = await client.responses.create(
                model=model, instructions=task.instructions, tools=tools.definitions(), input=items
            )
            if not (more := await tools.arun(reply, task.context)):
                return reply.output_text
            items += more
    return GAVE_UP


async def with_gemini(model: str, task: Task) -> str:
    from google import genai

    from scopefs.integrations.gemini import GeminiTools

    tools, contents = GeminiTools(task.tools), [task.question]
    async with genai.Client().aio as client:
        for _ in range(MAX_REPLIES):
            config = {"system_instruction": task.instructions, "tools": tools.definitions()}
            reply = await client.models.generate_content(
                model=model, contents=contents, config=config
            )
            if not (more := await tools.arun(reply, task.context)):
                return reply.text or ""
            contents += more
    return GAVE_UP


MAKERS = {
    "ANTHROPIC_API_KEY": ("claude-sonnet-5-6", with_anthropic),
    "OPENAI_API_KEY": ("gpt-6.2-sol", with_openai),
    "GEMINI_API_KEY": ("gemini-flash-latest", with_gemini),
}


async def quote_best_hits(call: Call, question: str) -> str:
    """A script that searches for the question, and cites what it finds."""
    found = await call("search", query=question, limit=3)
    if found.is_error:
        return found.text
    quotes = [f"{hit['snippet']} ({hit['path']}:{hit['line']})" for hit in found.content["hits"]]
    return "\n".join(quotes) or "The files say nothing about that."
