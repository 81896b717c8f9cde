"""The images that models can look at, known by their bytes and never by their names."""

import re

from scopefs.vfs.errors import NotText, TooLarge
from scopefs.vfs.policy import MIB, Limits

MAX_IMAGE_BYTES = 5 * MIB * 3 // 4
"""It travels as base64, where this is 5 MiB."""

_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)"
    # These two could begin a text, which has no NUL.
    rb"|(?P<gif>GIF8[79]a(?=.{0,1024}\0))|(?P<webp>RIFF....WEBP(?=.{0,1024}\0))",
    re.DOTALL,
)
_LATER_MARKS = {
    "image/png": b"IEND",
    "image/jpeg": b"\xff\xd9",
    "image/gif": b"\0;",
    "image/webp": b"VP8",
}


def media_type_of(head: bytes) -> str | None:
    signature = _SIGNATURES.match(head)
    return signature and f"image/{signature.lastgroup}"


def require_showable(size: int, limits: Limits) -> None:
    if size > (limit := min(MAX_IMAGE_BYTES, limits.max_document_bytes)):
        raise TooLarge(
            f"This image has {size:,} bytes, and the limit is {limit:,}. Ask for a smaller copy."
        )


def require_complete(data: bytes, media_type: str) -> None:
    """A provider may refuse a whole conversation for one image that it cannot open."""
    if _LATER_MARKS[media_type] not in data:
        raise NotText("This binary file starts like an image, but is broken. Ask for a new copy.")
