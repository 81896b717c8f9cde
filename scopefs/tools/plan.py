"""`todo_write`. The plan lives in the conversation, and hosts read it from the call's end event."""

from typing import Any, Literal

from pydantic import Field, field_validator

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext
from scopefs.tools.tool import Tool

MAX_TODOS = 500
MAX_TODO_CHARACTERS = 2000


class Todo(Arguments):
    content: str = Field(max_length=MAX_TODO_CHARACTERS)
    status: Literal["pending", "in_progress", "completed"]

    @field_validator("content")
    @classmethod
    def _is_not_blank(cls, content: str) -> str:
        if not content.strip():
            raise ValueError("must not be blank")
        return content


class Plan(Arguments):
    todos: list[Todo] = Field(max_length=MAX_TODOS)


def _write(plan: Plan, context: ToolContext) -> dict[str, Any]:
    return plan.model_dump()


def plan_tool() -> Tool:
    # Not read-only: of two plans in one batch, the host must hear of the later one last.
    return Tool(
        "todo_write",
        "Keep a plan for work of several steps. Send the whole list: it replaces the last one.",
        _write,
        parameters=Plan,
        label="Update the plan",
        keeps_deadline=True,
    )
