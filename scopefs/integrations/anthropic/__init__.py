"""Anthropic's Messages API, and its text editor and memory tools."""

from scopefs.integrations.anthropic.editor import text_editor_tool
from scopefs.integrations.anthropic.memory import memory_tool
from scopefs.integrations.anthropic.messages import AnthropicTools

__all__ = ["AnthropicTools", "memory_tool", "text_editor_tool"]
