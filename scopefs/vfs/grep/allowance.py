"""How much one page of a grep may fetch, and how long it may take."""

import math
import time

from scopefs.vfs.call import check_call, time_left

WORKING_SHARE = 0.7
"""Of the time left. The rest is for the step under way, and for handing over the result."""

Place = tuple[str, int]
"""A path and a line. Line 0 is the start of the file."""

BEGINNING: Place = "", 0


class Paused(Exception):
    """The allowance is used up. Everything before `place` has been searched."""

    def __init__(self, place: Place) -> None:
        self.place = place


class Allowance:
    def __init__(self, start: Place = BEGINNING, *, limited: bool) -> None:
        self.start = start
        self._limited = limited
        self._fetched = 0
        seconds = time_left(math.inf) * WORKING_SHARE if limited else math.inf
        self._pause_at = time.monotonic() + seconds

    def check(self, place: Place) -> None:
        """Raise `Paused` if time is short, unless the next page would start where this one did."""
        if time.monotonic() >= self._pause_at and place > self.start:
            raise Paused(place)
        check_call()

    def spend(self, size: int, limit: int) -> bool:
        """Whether a file may be fetched. The first always may, so that every page gets further."""
        if self._limited and self._fetched and self._fetched + size > limit:
            return False
        self._fetched += size
        return True
