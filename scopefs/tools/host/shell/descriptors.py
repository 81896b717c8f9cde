"""Linux's descriptors for memory and for processes.

Python has functions for these, but builds made for old systems, such as conda's, leave them out.
"""

import ctypes
import os
import signal

_CLOSE_ON_EXEC = 1
# The same numbers on every architecture.
_PIDFD_SEND_SIGNAL = 424
_PIDFD_OPEN = 434


def open_memory_file() -> int:
    return _call("memfd_create", b"scopefs", _CLOSE_ON_EXEC)


def open_process(pid: int) -> int:
    return _call("syscall", *map(ctypes.c_long, (_PIDFD_OPEN, pid, 0)))


def kill_process(descriptor: int) -> None:
    _call("syscall", *map(ctypes.c_long, (_PIDFD_SEND_SIGNAL, descriptor, signal.SIGKILL, 0, 0)))


def _call(name: str, *arguments: object) -> int:
    result: int = ctypes.CDLL(None, use_errno=True)[name](*arguments)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
