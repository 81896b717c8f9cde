"""Makes each of our errors the `OSError` that fsspec's callers expect, as well as itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from scopefs.vfs.errors import Error

_OS_ERRORS: dict[str, type[OSError]] = {
    "already_exists": FileExistsError,
    "not_allowed": PermissionError,
    "read_only": PermissionError,
    "path_conflict": IsADirectoryError,
    "timeout": TimeoutError,
}


@cache
def _hybrid_of(kind: Any) -> Any:
    def reduce(error: Error) -> tuple[Any, ...]:
        return _as_os_error, (kind, error.message, error.detail)

    bases = kind, _OS_ERRORS.get(kind.code, OSError)
    return type(kind.__name__, bases, {"__module__": kind.__module__, "__reduce__": reduce})


def _as_os_error(kind: Any, message: str, detail: str) -> Any:
    return _hybrid_of(kind)(message, detail=detail)


@contextmanager
def os_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if isinstance(error, OSError):
            raise
        hybrid = _as_os_error(type(error), error.message, error.detail)
        raise hybrid.with_traceback(error.__traceback__) from error.__cause__
