"""Every way that a call can fail, one class for each code.

`message` is written for a model: the cause, then the next step. It never holds a host path, URL,
credential or another tenant's name. What only the host should see goes in `detail`.
"""

from typing import ClassVar


class Error(Exception):
    code: ClassVar[str] = "tool_failed"

    def __init__(self, message: str = "", *, detail: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.message} ({self.detail})" if self.detail else self.message


class UnknownTool(Error):
    code = "unknown_tool"


class InvalidArguments(Error, ValueError):
    code = "invalid_arguments"


class ToolFailed(Error):
    """Raise this from a tool of your own to show the model the message."""

    code = "tool_failed"


class ToolCrashed(Error):
    code = "tool_crashed"


class Denied(Error):
    code = "denied"


class Timeout(Error):
    code = "timeout"


class Cancelled(Error):
    code = "cancelled"


class InvalidPath(Error, ValueError):
    code = "invalid_path"


class NotAllowed(Error):
    code = "not_allowed"


class ReadOnly(Error):
    code = "read_only"


class NotFound(Error, FileNotFoundError):
    code = "not_found"


class AlreadyExists(Error):
    code = "already_exists"


class PathConflict(Error):
    code = "path_conflict"


class TooLarge(Error):
    code = "too_large"


class QuotaExceeded(Error):
    code = "quota_exceeded"


class Conflict(Error):
    code = "conflict"


class NoMatch(Error):
    code = "no_match"


class AmbiguousMatch(Error):
    code = "ambiguous_match"


class NotText(Error):
    code = "not_text"


class StorageError(Error):
    """Storage failed, and nothing was changed unless the message says so."""

    code = "storage_error"


class OutcomeUnknown(StorageError):
    """Storage failed in the middle of a change, which may have landed in whole or in part."""


class UnsupportedFormat(StorageError):
    """The store was written by a newer release."""
