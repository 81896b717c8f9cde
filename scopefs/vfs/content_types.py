"""A file's content type: the stored one, or else the one that its extension stands for."""

import mimetypes
import re
from functools import cache
from posixpath import splitext

from scopefs.vfs.errors import InvalidArguments
from scopefs.vfs.volume import FileInfo

DEFAULT_CONTENT_TYPE = "text/markdown"

_OFFICE = "application/vnd.openxmlformats-officedocument"
# What Python's own table lacks or gets wrong in some of the releases that we support.
_ADDED = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".gz": "application/gzip",
    ".ipynb": "application/x-ipynb+json",
    ".js": "text/javascript",
    ".jsonl": "application/jsonl",
    ".log": "text/plain",
    ".md": "text/markdown",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".rst": "text/x-rst",
    ".toml": "application/toml",
    ".ts": "text/typescript",
    ".webp": "image/webp",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}
_WELL_FORMED = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}( *;[ -~]{0,100}[!-~])?", re.ASCII)


@cache
def _by_extension() -> dict[str, str]:
    # A new table leaves out the machine's own, so that every server gives the same answer.
    return mimetypes.MimeTypes().types_map[True] | _ADDED


def content_type_for(path: str, given: str | None = None) -> str:
    if not given:
        return _by_extension().get(splitext(path)[1].lower(), DEFAULT_CONTENT_TYPE)
    if not _WELL_FORMED.fullmatch(given):
        raise InvalidArguments("content_type must look like text/csv. Leave it out if unsure.")
    return given


def described(file: FileInfo, path: str) -> FileInfo:
    """A stored file as a scope reports it: under the scope's path, and with a content type."""
    content_type = file.content_type or content_type_for(path)
    return FileInfo(path, file.size, file.modified, file.version, content_type)
