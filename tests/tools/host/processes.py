"""Finds a test's own child processes, by a word that only their command lines hold."""

import time
import uuid
from contextlib import suppress
from pathlib import Path


def unique_sleep():
    """A command that ends by itself within a minute, whatever becomes of the test."""
    return f"sleep 50.{uuid.uuid4().int % 10**12}"


def is_running(words):
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if words.encode() in command_line.read_bytes().replace(b"\0", b" "):
                return True
    return False


def wait_until_gone(words):
    """A caller may be let go without waiting for the kernel."""
    assert any(not is_running(words) or time.sleep(0.02) for _ in range(500))
