"""Turns a missing optional dependency into the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager


def install_hint(extra: str) -> str:
    return f"This needs the '{extra}' extra: pip install 'scopefs[{extra}]'"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that `extra` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(install_hint(extra), name=error.name) from error
