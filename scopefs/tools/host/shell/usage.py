"""Measures a sandbox's memory from outside, through the /proc that lists only its processes."""

import os
import re
from pathlib import Path

KIB = 1024

_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s*(\d+)", re.MULTILINE)
_SHARE = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)", re.MULTILINE)


def memory_exceeds(proc: Path, limit: int) -> bool:
    """The quick figure counts what forked processes share many times, so the slow one decides."""
    processes = [proc / name for name in os.listdir(proc) if name.isdigit()]
    resident = {process: _bytes(process, "status", _RESIDENT) for process in processes}
    if sum(resident.values()) <= limit:
        return False
    shares = (
        _bytes(process, "smaps_rollup", _SHARE) or _bytes(process, "status", _RESIDENT)
        for process in processes
    )
    return sum(shares) > limit


def _bytes(process: Path, file: str, fields: re.Pattern[bytes]) -> int:
    """From any thread that is alive, since the first may have ended before the others."""
    try:
        threads = os.listdir(process / "task")
    except OSError:
        return 0
    for thread in threads:
        try:
            found = fields.findall((process / "task" / thread / file).read_bytes())
        except OSError:
            continue
        if found:
            return KIB * sum(map(int, found))
    return 0
