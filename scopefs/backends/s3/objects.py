"""How a file and its version are spelt in S3's requests and replies."""

from typing import Any

from scopefs.vfs.volume import Expect, Expected, FileInfo

Reply = dict[str, Any]

MAX_KEY_BYTES = 1024
NO_CONTENT_TYPE = "binary/octet-stream"
"""What S3 reports for an object that was stored without a content type."""
FOLDER_CONTENT_TYPE = "httpd/unix-directory"


def fits(key: str) -> bool:
    return len(key.encode()) <= MAX_KEY_BYTES


def version_of(reply: Reply) -> str:
    return str(reply["ETag"]).strip('"')


def is_folder(reply: Reply) -> bool:
    """SeaweedFS serves a folder as an empty object, with no ETag or with a type of its own."""
    return not version_of(reply) or reply.get("ContentType") == FOLDER_CONTENT_TYPE


def state_of(reply: Reply | None) -> Expected:
    return version_of(reply) if reply else Expect.ABSENT


def condition_for(expect: Expected) -> dict[str, str]:
    if isinstance(expect, str):
        return {"IfMatch": f'"{expect}"'}
    return {"IfNoneMatch": "*"} if expect is Expect.ABSENT else {}


def info_of(path: str, reply: Reply) -> FileInfo:
    """From a listing's entry, or the reply to a HEAD or GET."""
    if span := reply.get("ContentRange"):
        size = int(span.rpartition("/")[2])
    else:
        size = reply["Size"] if "Size" in reply else reply["ContentLength"]
    content_type = reply.get("ContentType")
    return FileInfo(
        path,
        size,
        reply["LastModified"].timestamp() // 1,  # Only listings have fractions of a second.
        version_of(reply),
        None if content_type == NO_CONTENT_TYPE else content_type,
    )
