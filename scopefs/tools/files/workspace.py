"""What the tools of one list share, and how a file tool is bound to that."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

from scopefs.tools.arguments import Arguments
from scopefs.tools.context import ToolContext
from scopefs.tools.files.hints import with_similar_paths
from scopefs.tools.files.previews import diff_of
from scopefs.tools.files.seen import Seen
from scopefs.tools.result import ToolResult
from scopefs.tools.tool import Tool
from scopefs.vfs.changes import rehearsal
from scopefs.vfs.errors import NotFound
from scopefs.vfs.scope import Scope

FILE_TOOL_SECONDS = 10.0


class Workspace:
    def __init__(self, scope: Scope, *, is_guest: bool = False) -> None:
        self.scope = scope
        self.tree = scope.tree
        self.seen = Seen(scope.tree, is_guest=is_guest)
        stores = [mount.drive.state for mount in scope.tree.mounts]
        self.may_hang = any(store.backend.may_hang for store in stores)
        self.has_listener = any(store.on_change is not None for store in stores)
        self.max_file_bytes = max(mount.limits.max_file_bytes for mount in scope.tree.mounts)

    def for_call(self, context: ToolContext) -> "Workspace":
        if context.seen is None or not self.seen.is_guest:
            return self
        visiting = copy(self)
        visiting.seen = self.seen.sharing(context.seen)
        return visiting


@dataclass(frozen=True, slots=True)
class FileTool:
    """A tool that has no scope yet. Binding is cheap, because apps do it for every request."""

    name: str
    label: str
    description: str | Callable[[Workspace], str]
    parameters: type[Arguments]
    function: Callable[[Workspace, Any], ToolResult]
    changes_files: bool = False

    def bound_to(self, workspace: Workspace) -> Tool:
        description = self.description
        may_hang = workspace.may_hang or (self.changes_files and workspace.has_listener)
        return Tool(
            self.name,
            description if isinstance(description, str) else description(workspace),
            partial(self._run, workspace),
            parameters=self.parameters,
            safety="side_effecting" if self.changes_files else "read_only",
            timeout=FILE_TOOL_SECONDS,
            label=self.label,
            preview=partial(self._preview, workspace) if self.changes_files else None,
            keeps_deadline=not may_hang,
            only_uses_scope=True,
            max_text_bytes=workspace.max_file_bytes if self.changes_files else 0,
            lane=workspace.tree.home.identity,
            seen=workspace.seen,
        )

    def _run(self, workspace: Workspace, arguments: Any, context: ToolContext) -> ToolResult:
        try:
            return self.function(workspace.for_call(context), arguments)
        except NotFound as error:
            wanted = getattr(arguments, "path", None) or getattr(arguments, "source", "")
            raise with_similar_paths(error, workspace.tree, wanted) from None

    def _preview(self, workspace: Workspace, arguments: Any, context: ToolContext) -> str:
        with rehearsal() as steps:
            self._run(workspace, arguments, context)
        return diff_of(workspace.tree, steps)
