"""What every integration takes as its tools."""

from collections.abc import Iterable

from scopefs.tools import Registry, Tool
from scopefs.tools.files import file_tools
from scopefs.vfs.scope import Scope

Served = Scope | Registry | Iterable[Tool]


def registry_of(tools: Served) -> Registry:
    if isinstance(tools, Registry):
        return tools
    if isinstance(tools, Scope):
        return Registry(file_tools(tools))
    if not isinstance(tools, Iterable):
        raise TypeError(f"Expected a Scope, a Registry or tools, not {type(tools).__name__}")
    return Registry(tools)
