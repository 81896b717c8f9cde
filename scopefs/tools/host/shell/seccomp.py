"""The system calls that a sandbox may not make, as the filter program that bubblewrap loads.

They are those that make namespaces, hold memory that belongs to no process, or open up large parts
of the kernel that work on files does not need. Each fails as if the kernel did not have it, which
programs are ready for.
"""

import errno
import struct

MACHINES = ("x86_64", "aarch64")
"""Each pair below has a value for these two, in this order."""

_ARCHITECTURE = (0xC000003E, 0xC00000B7)
_MAY_MAKE_NAMESPACES = {"clone": (56, 220), "unshare": (272, 97)}
_REFUSED = {
    "clone3": (435, 435),  # A filter cannot see its flags. The C library falls back to clone.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "syslog": (103, 116),
    "userfaultfd": (323, 282),
}
_SOCKET = (41, 198)
_NEW_USER_NAMESPACE = 0x10000000
_FIRST_X32_CALL = 0x40000000
_CONFINED_FAMILIES = {"unix": 1, "inet": 2, "inet6": 10, "netlink": 16}
"""A network namespace does not confine every kind of socket: vsock reaches the hypervisor."""

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _FIRST_ARGUMENT_AT = 0, 4, 16


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)


_ALLOW = _step(_RETURN, 0x7FFF0000)
_REFUSE = _step(_RETURN, 0x00050000 | errno.ENOSYS)


def _when(test: int, value: int, *steps: bytes) -> list[bytes]:
    return [_step(test, value, skip_if_false=len(steps)), *steps]


def filter_program(machine: str) -> bytes:
    column = MACHINES.index(machine)
    first_argument = _step(_LOAD, _FIRST_ARGUMENT_AT)
    steps = [_step(_LOAD, _NUMBER_AT), *_when(_IF_AT_LEAST, _FIRST_X32_CALL, _REFUSE)]
    for numbers in _REFUSED.values():
        steps += _when(_IF_EQUAL, numbers[column], _REFUSE)
    for numbers in _MAY_MAKE_NAMESPACES.values():
        flags = _when(_IF_ANY_BIT, _NEW_USER_NAMESPACE, _REFUSE)
        steps += _when(_IF_EQUAL, numbers[column], first_argument, *flags, _ALLOW)
    families = [step for f in _CONFINED_FAMILIES.values() for step in _when(_IF_EQUAL, f, _ALLOW)]
    steps += _when(_IF_EQUAL, _SOCKET[column], first_argument, *families, _REFUSE)
    native = _when(_IF_EQUAL, _ARCHITECTURE[column], *steps, _ALLOW)
    return b"".join([_step(_LOAD, _ARCHITECTURE_AT), *native, _REFUSE])
