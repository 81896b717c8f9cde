"""Reading a file's permissions, and giving them to a copy of it or to the file brought back."""

import os
import stat
import sys

from scopefs.backends.directory.attributes import ACCESS_LIST
from scopefs.backends.directory.folders import if_permitted, open_file_in
from scopefs.backends.directory.tree import Trail
from scopefs.vfs.volume import Permissions

ACCESS_BITS = 0o777
"""Without set-user-id and its kin, which must never be given on the word of a stored record."""


def permissions_in(trail: Trail, name: str) -> Permissions:
    file, access_list = open_file_in(trail.end, name), b""
    try:
        status = os.fstat(file)
        if sys.platform == "linux":
            with if_permitted():
                access_list = os.getxattr(file, ACCESS_LIST)
    finally:
        os.close(file)
    reach = ACCESS_BITS
    for folder in trail.statuses():
        lets_all_in = folder.st_mode & stat.S_IXOTH
        if not lets_all_in:
            reach &= ~stat.S_IRWXO
        if not (folder.st_mode & stat.S_IXGRP if folder.st_gid == status.st_gid else lets_all_in):
            reach &= ~stat.S_IRWXG
    mode = status.st_mode & ACCESS_BITS
    return Permissions(mode, status.st_uid, status.st_gid, access_list.hex(), reach)


def grant(draft: int, permissions: Permissions) -> None:
    """So far the draft is its owner's alone. What cannot be given is withheld."""
    mode = permissions.mode & ACCESS_BITS
    if sys.platform == "linux":
        with if_permitted():
            if permissions.access_list:
                os.setxattr(draft, ACCESS_LIST, bytes.fromhex(permissions.access_list))
            else:
                os.removexattr(draft, ACCESS_LIST)  # The folder's default must not widen access.
    with if_permitted():
        os.fchown(draft, -1, permissions.group)
    if os.fstat(draft).st_gid != permissions.group:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with if_permitted():
        os.fchmod(draft, mode)
    with if_permitted():
        os.fchown(draft, permissions.owner, -1)
