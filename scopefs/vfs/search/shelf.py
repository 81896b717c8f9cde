"""A volume's indexes: one for each folder that a scope is rooted in.

So a mount that many tenants share has one index, and a user's own subtree has a small one.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from scopefs.vfs.mounts import Part
from scopefs.vfs.search.index import Index
from scopefs.vfs.search.lease import Lease

FEW_INDEXES = 8
SPARE_SHARE = 1 / 8


class _Shelf:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.indexes: OrderedDict[Hashable, Index] = OrderedDict()


def index_of(part: Part) -> Index:
    mount, catalog, _ = part
    key = mount.window.root, mount.limits.legacy_encoding
    shelf, account = catalog.attachment(_Shelf, _Shelf), catalog.account
    with shelf.lock:
        if key not in shelf.indexes:
            # The least recently used make way, once there are many and memory is short.
            spare = (account.used + account.room) * SPARE_SHARE
            while len(shelf.indexes) >= FEW_INDEXES and account.room <= spare:
                shelf.indexes.popitem(last=False)[1].lease.end()
            shelf.indexes[key] = Index(Lease(catalog))
        shelf.indexes.move_to_end(key)
        return shelf.indexes[key]
