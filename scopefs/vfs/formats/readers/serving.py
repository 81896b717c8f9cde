"""The worker's loop. It is sent a reader's name and a file, and answers with text or a refusal."""

import os
import re
import resource
import threading
import time
import unicodedata
import warnings
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

from scopefs.vfs.formats.errors import Unreadable
from scopefs.vfs.policy import MIB

MAX_MEMORY_BYTES = 2048 * MIB
MAX_TEXT_CHARACTERS = 32_000_000
HOST_POLL_SECONDS = 0.25

_BREAKS = re.compile("\r\n?|[\v\f]")
# Control characters, soft hyphens and the like, which a page does not show but a match trips on.
_UNSEEN = re.compile("[\0-\b\x0e-\x1f\xad\ufeff\ufffe\uffff\ud800-\udfff]")
_LIGATURES = re.compile("[\ufb00-\ufb06]")


def serve(descriptor: int) -> None:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS refuses, and so does a lower limit already set.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    threading.Thread(target=_end_with_host, args=[os.getppid()], daemon=True).start()
    with Connection(descriptor) as connection, suppress(EOFError, ConnectionError):
        while True:
            _answer(connection)


def _end_with_host(host: int) -> None:
    """A host that is killed cannot stop a worker that is busy."""
    while os.getppid() == host:
        time.sleep(HOST_POLL_SECONDS)
    os._exit(0)


def _answer(connection: Connection) -> None:
    reader = import_module(f"{__package__}.{connection.recv_bytes().decode()}")
    connection.send_bytes(b"")
    data = connection.recv_bytes()
    try:
        replies = ["", _joined(reader.lines(data))]
    except Unreadable as error:
        replies = [error.message]
    except MemoryError:
        replies = ["This document needs too much memory to convert. Ask for it in smaller parts."]
    except Exception:
        replies = ["This document is broken, or is not what its name says. Ask for a new copy."]
    for reply in replies:
        connection.send_bytes(reply.encode())


def _joined(lines: Iterable[str]) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(f"{line}\n")
        size += len(line) + 1
        if size > MAX_TEXT_CHARACTERS:
            raise Unreadable(
                f"This document is too large: it has over {MAX_TEXT_CHARACTERS:,} characters of "
                "text. Ask for it in smaller parts."
            )
    text = _UNSEEN.sub("", _BREAKS.sub("\n", "".join(kept)))
    return _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
