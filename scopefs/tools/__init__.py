"""What a model calls: tools, and the registry that offers and runs them."""

from scopefs.tools import schema
from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext
from scopefs.tools.events import Event
from scopefs.tools.middleware import Allow, Deny, Modify, Request
from scopefs.tools.plan import plan_tool
from scopefs.tools.registry import Registry
from scopefs.tools.result import Image, ToolCall, ToolResult
from scopefs.tools.tool import Tool, tool

__all__ = [
    "Allow",
    "Arguments",
    "Deny",
    "Event",
    "Image",
    "Modify",
    "Registry",
    "Request",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolResult",
    "plan_tool",
    "schema",
    "tool",
]
