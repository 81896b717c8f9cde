"""The backend protocol over a `Scope`.

Each operation is dispatched as a file tool, which gives it the time limit, the session and turn,
and errors that are safe to show. The protocol's own async methods run these on a thread.
"""

import uuid
from collections.abc import Callable
from typing import TypeVar

from deepagents.backends import protocol

from scopefs.integrations.deepagents import finding, reading
from scopefs.integrations.deepagents.offloads import Offloads, is_offloaded, storable
from scopefs.integrations.langchain import Run
from scopefs.integrations.runs import NO_TENANT, ask
from scopefs.tools import Arguments, Registry, ToolResult
from scopefs.tools.files.delete import DELETE_FILE, DeleteFile
from scopefs.tools.files.workspace import FileTool, Workspace
from scopefs.tools.files.write import WRITE_FILE, WriteFile
from scopefs.tools.waiting import BLOCKING, finish
from scopefs.vfs.errors import Denied, Error, InvalidPath
from scopefs.vfs.scope import Scope

T = TypeVar("T")

_TRANSFER_ERRORS = {
    "not_found": protocol.FILE_NOT_FOUND,
    "invalid_path": protocol.INVALID_PATH,
    "denied": protocol.PERMISSION_DENIED,
    "not_allowed": protocol.PERMISSION_DENIED,
    "read_only": protocol.PERMISSION_DENIED,
}
_OPENINGS = {
    "not_found": "File not found. ",
    "no_match": "String not found. ",
    "ambiguous_match": "Multiple occurrences. ",
}
"""The protocol has no error codes, so its callers look for these words."""


class ScopeBackend(protocol.BackendProtocol):
    """Serves one scope, or the one that the host's function picks for each run."""

    def __init__(self, scope: Scope | Callable[[Run], Scope | None]) -> None:
        if not (isinstance(scope, Scope) or callable(scope)):
            raise TypeError(f"Expected a Scope or a function, not {type(scope).__name__}")
        self._scope = scope
        self._own_session = uuid.uuid4().hex

    def ls(self, path: str) -> protocol.LsResult:
        found = self._perform("ls", path, lambda files: finding.ls(files.tree, path))
        return protocol.LsResult(error=_worded(found)) if isinstance(found, Error) else found

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> protocol.ReadResult:
        found = self._perform(
            "read_file", file_path, lambda files: reading.read(files, file_path, offset, limit)
        )
        return protocol.ReadResult(error=_worded(found)) if isinstance(found, Error) else found

    def glob(self, pattern: str, path: str | None = None) -> protocol.GlobResult:
        root = path or "/"
        found = self._perform("glob", root, lambda files: finding.glob(files.tree, pattern, root))
        return protocol.GlobResult(error=_worded(found)) if isinstance(found, Error) else found

    def grep(
        self,
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        *,
        max_count: int | None = None,
    ) -> protocol.GrepResult:
        root = path or "/"
        found = self._perform(
            "grep", root, lambda files: finding.grep(files.scope, pattern, root, glob, max_count)
        )
        return protocol.GrepResult(error=_worded(found)) if isinstance(found, Error) else found

    def write(self, file_path: str, content: str) -> protocol.WriteResult:
        def write(files: Workspace) -> object:
            if is_offloaded(file_path):
                return files.scope.write(file_path, storable(content))
            return WRITE_FILE.function(
                files, WriteFile.model_construct(path=file_path, content=content)
            )

        done = self._perform("write_file", file_path, write, changes=True)
        if isinstance(done, Error):
            return protocol.WriteResult(error=_worded(done))
        return protocol.WriteResult(path=file_path)

    def edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> protocol.EditResult:
        def edit(files: Workspace) -> int:
            new = storable(new_string) if is_offloaded(file_path) else new_string
            edited = files.scope.edit(file_path, old_string, new, replace_all)
            files.seen.changed(edited.key, edited.before, edited.after)
            return edited.replacements

        done = self._perform("edit_file", file_path, edit, changes=True)
        if isinstance(done, Error):
            return protocol.EditResult(error=_worded(done))
        return protocol.EditResult(path=file_path, occurrences=done)

    def delete(self, file_path: str) -> protocol.DeleteResult:
        def delete(files: Workspace) -> object:
            return DELETE_FILE.function(files, DeleteFile(path=file_path, recursive=True))

        done = self._perform("delete", file_path, delete, changes=True)
        if isinstance(done, Error):
            return protocol.DeleteResult(error=_worded(done))
        return protocol.DeleteResult(path=file_path)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[protocol.FileUploadResponse]:
        return [self._upload(path, data) for path, data in files]

    def download_files(self, paths: list[str]) -> list[protocol.FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, data: bytes) -> protocol.FileUploadResponse:
        done = self._perform(
            "upload", path, lambda files: files.scope.write(_absolute(path), data), changes=True
        )
        error = _TRANSFER_ERRORS.get(done.code, done.message) if isinstance(done, Error) else None
        return protocol.FileUploadResponse(path, error)

    def _download(self, path: str) -> protocol.FileDownloadResponse:
        data = self._perform("download", path, lambda files: files.scope.read(_absolute(path)))
        if not isinstance(data, Error):
            return protocol.FileDownloadResponse(path, data)
        errors = {**_TRANSFER_ERRORS, "path_conflict": protocol.IS_DIRECTORY}
        return protocol.FileDownloadResponse(path, error=errors.get(data.code, data.message))

    def _perform(
        self, name: str, path: str, work: Callable[[Workspace], T], *, changes: bool = False
    ) -> T | Error:
        run = Run.current()
        scope = finish(ask(self._scope, run, BLOCKING)) if callable(self._scope) else self._scope
        if not isinstance(scope, Scope):
            return Denied(NO_TENANT)
        context = run.tool_context()
        session = context.session_id or self._own_session
        context = context.replace(session_id=session, tenant=scope.tenant)
        offloads = Offloads(scope, context) if is_offloaded(path) else None

        def function(files: Workspace, _: Arguments) -> ToolResult:
            outcome = work(files)
            if offloads and changes:
                offloads.tidy(sparing=path)
            return ToolResult(details=outcome)

        tool = FileTool(name, name, "", Arguments, function, changes)
        bound = tool.bound_to(Workspace(offloads.scope if offloads else scope))
        result = Registry([bound]).dispatch(name, None, context)
        return result.error or result.details


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise InvalidPath("The path must start with /.")
    return path


def _worded(error: Error) -> str:
    return _OPENINGS.get(error.code, "") + error.message
