"""OpenAI's Chat Completions and Responses APIs, and its `apply_patch` tool."""

from scopefs.integrations.openai.apply_patch import apply_patch_tool
from scopefs.integrations.openai.chat import ChatTools
from scopefs.integrations.openai.responses import ResponsesTools

__all__ = ["ChatTools", "ResponsesTools", "apply_patch_tool"]
