"""Cursors name the last entry given, so a page goes on from there whatever has changed since."""

import base64
import binascii

from scopefs.vfs.errors import InvalidArguments

MAX_CURSOR_LENGTH = 2048


def make_cursor(path: str, line: int = 0) -> str:
    body = f"{line}:{path}".encode()
    return base64.urlsafe_b64encode(_checksum(body) + body).decode().rstrip("=")


def parse_cursor(cursor: str | None) -> tuple[str, int]:
    """The path and line to go on after. No cursor means before everything."""
    if not cursor:
        return "", 0
    try:
        # From Python 3.15, the URL-safe decoder warns of a "+" or "/" in a wrong cursor.
        standard = cursor[:MAX_CURSOR_LENGTH].replace("-", "+").replace("_", "/")
        packed = base64.b64decode(standard + "==")
        line, _, path = packed[2:].decode().partition(":")
        if packed[:2] == _checksum(packed[2:]) and line.isdecimal():
            return path, int(line)
    except (binascii.Error, ValueError):
        pass
    raise InvalidArguments(
        "cursor is not one that a result gave. Copy it exactly, or leave it out."
    )


def _checksum(body: bytes) -> bytes:
    """A model that miscopies a cursor gets an error, rather than a page with a gap."""
    return binascii.crc_hqx(body, 0).to_bytes(2)
