"""Finds the time and version of a file in a record, which each driver spells its own way."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

Entry = Mapping[str, Any]

CONTENT_TAGS = ("generation", "ETag", "etag", "sha", "hex", "blob_id")
CHANGE_TIMES = ("mtime", "LastModified", "last_modified", "updated", "modified")
SETTLING_SECONDS = 3.0
"""Clocks tick as slowly as every two seconds, so a newer time can hide a second change."""


def _time_in(entry: Entry, *names: str) -> float | None:
    for value in map(entry.get, names):
        if isinstance(value, int | float):
            return value
        if value:
            with suppress(ValueError):
                return datetime.fromisoformat(str(value)).timestamp()
    return None


def modified_at(entry: Entry) -> float:
    return _time_in(entry, *CHANGE_TIMES, "created") or 0.0


def stamp_of(entry: Entry) -> str:
    """All that the driver says about which version this is."""
    tag = next(filter(None, map(entry.get, CONTENT_TAGS)), None)
    if tag:
        return str(tag).strip('"')
    return f"{entry['size']}-{modified_at(entry)}-{_time_in(entry, 'created')}"


def is_reliable(entry: Entry) -> bool:
    """Whether the stamp is sure to change with the bytes."""
    if any(map(entry.get, CONTENT_TAGS)):
        return True
    changed = _time_in(entry, *CHANGE_TIMES)
    return changed is not None and time.time() - changed > SETTLING_SECONDS
