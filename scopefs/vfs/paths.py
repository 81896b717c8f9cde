"""The one path grammar. Nothing below `Scope` sees a path that has not been through it."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from scopefs.vfs.errors import InvalidPath

MAX_SEGMENT_BYTES = 255
MAX_PATH_BYTES = 700
MAX_LEVELS = 64
MAX_UNTIDY_LENGTH = 4096
RESERVED_PREFIX = ".scopefs"
"""Segments that start with this, in any letter case, are the product's own bookkeeping."""

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\\\ud800-\udfff]")
_SPACES = re.compile(r"[^\S ]")
_ORDINARY = re.compile(r"[\w-][\w .-]*+(?:/[\w-][\w .-]*+)*+", re.ASCII)
"""A short path of this form is tidy, which saves a listing from taking each one apart."""


def tidy_folder(path: str) -> str:
    """The tidy form of a path, where "" is the root."""
    if not isinstance(path, str):
        raise InvalidPath(f"A path is text, not {type(path).__name__}.")
    if len(path) > MAX_UNTIDY_LENGTH:
        raise InvalidPath(f"The path is over {MAX_PATH_BYTES} bytes. Use a shorter one.")
    if forbidden := _FORBIDDEN.search(path):
        if forbidden[0] == "\\":
            raise InvalidPath("A path cannot hold a backslash. Separate folders with /.")
        raise InvalidPath(f"A path cannot hold the character U+{ord(forbidden[0]):04X}.")
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            if not segments:
                raise InvalidPath("The path leads above the root with '..'. Stay inside it.")
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    return _within_limits(segments)


def tidy(path: str) -> str:
    """The tidy form of a path that must name something below the root."""
    if tidied := tidy_folder(path):
        return tidied
    raise InvalidPath("The path is empty. Name a file, such as notes/plan.md.")


def _within_limits(segments: list[str]) -> str:
    path = "/".join(segments)
    if len(segments) > MAX_LEVELS:
        raise InvalidPath(f"The path has over {MAX_LEVELS} levels. Use a shallower one.")
    size = len(path.encode())
    if size > MAX_PATH_BYTES:
        raise InvalidPath(f"The path is over {MAX_PATH_BYTES} bytes. Use a shorter one.")
    if size > MAX_SEGMENT_BYTES and any(len(s.encode()) > MAX_SEGMENT_BYTES for s in segments):
        raise InvalidPath(f"A name is over {MAX_SEGMENT_BYTES} bytes. Use a shorter one.")
    if f"/{RESERVED_PREFIX}" in f"/{path.casefold()}":
        raise InvalidPath(f"Names that start with {RESERVED_PREFIX} are reserved. Use another.")
    return path


def is_tidy(path: str) -> bool:
    """Whether a name that storage reports can be used as it is."""
    if len(path) <= 2 * MAX_LEVELS and _ORDINARY.fullmatch(path):
        return True
    try:
        return tidy(path) == path
    except InvalidPath:
        return False


def as_prefix(folder: str) -> str:
    """What the paths inside `folder` start with."""
    return f"{folder}/" if folder else ""


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The folders above `path`, outermost first and without the root."""
    end = path.find("/")
    while end != -1:
        yield path[:end]
        end = path.find("/", end + 1)


def span_of(sorted_paths: Sequence[str], folder: str) -> tuple[int, int]:
    """Where the paths inside `folder` start and end."""
    if not folder:
        return 0, len(sorted_paths)
    # "0" is the character after "/".
    return bisect_left(sorted_paths, f"{folder}/"), bisect_left(sorted_paths, f"{folder}0")


def appearance(path: str) -> str:
    """The same for paths that a person, or a model, cannot tell apart."""
    return path if path.isascii() else _SPACES.sub(" ", unicodedata.normalize("NFC", path))


def plain_folder_above(path: str) -> str:
    """The deepest folder that every look-alike of `path` must be in."""
    odd = (folder for folder in ancestors(path) if " " in folder or not folder.isascii())
    return parent_of(next(odd, path))
