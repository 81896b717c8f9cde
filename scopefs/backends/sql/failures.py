"""The one place where a database's exceptions become ours."""

from collections.abc import Iterable

from scopefs.vfs.errors import OutcomeUnknown, StorageError

_FULL = "The storage is full. Tell the user; trying again will not help until space is freed."
_REFUSED = "The storage refused permission for this. Tell the user; trying again will not help."
_BUSY = "The storage is busy, or did not answer in time. Try again shortly."
_DAMAGED = "The storage is damaged, or is not a database. Tell the user."
_FAILED = "The storage failed or could not be reached. Try again shortly."
_IN_DOUBT = (
    "The storage failed while a change was being stored, so its outcome is unknown. "
    "Read or list the files before you try again."
)

_MESSAGES = {
    "SQLITE_FULL": _FULL,
    "SQLITE_READONLY": _REFUSED,
    "SQLITE_PERM": _REFUSED,
    "SQLITE_AUTH": _REFUSED,
    "SQLITE_BUSY": _BUSY,
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "53100": _FULL,  # disk_full
    "42501": _REFUSED,  # insufficient_privilege
    "25006": _REFUSED,  # read_only_sql_transaction
    "55P03": _BUSY,  # lock_not_available
    "57014": _BUSY,  # query_canceled
}
_UNDEFINED_TABLE = "42P01"


class CommitInDoubt(Exception):
    """A COMMIT went out, and no answer says whether it took effect."""


def code_of(error: Exception) -> str:
    """SQLite's primary result code by name, or PostgreSQL's SQLSTATE, or ""."""
    if name := getattr(error, "sqlite_errorname", None):
        return "_".join(name.split("_")[:2])
    return getattr(error, "sqlstate", None) or ""


def is_missing_table(error: Exception) -> bool:
    return code_of(error) == _UNDEFINED_TABLE or str(error).startswith("no such table")


def translate(error: Exception, secrets: Iterable[str]) -> StorageError:
    detail = f"{type(error).__name__}: {error}".strip()
    for secret in secrets:
        detail = detail.replace(secret, "***")
    if isinstance(error, CommitInDoubt):
        return OutcomeUnknown(_IN_DOUBT, detail=detail)
    message = _BUSY if isinstance(error, TimeoutError) else _MESSAGES.get(code_of(error), _FAILED)
    return StorageError(message, detail=detail)
