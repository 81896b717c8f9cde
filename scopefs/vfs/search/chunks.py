"""Cuts a text into the pieces that are embedded.

Where a cut falls depends on the lines near it, and not on its distance from the start. So after
an edit the cuts soon fall where they did before, and only the pieces near it are new.
"""

import re
import zlib
from collections.abc import Iterator

SHORTEST_CHUNK = 600
LONGEST_CHUNK = 1400
FINGERPRINT_CHARACTERS = 24

# From the best place for a cut to the worst.
_BREAKS = (re.compile(r"\n\n+"), re.compile(r"\n"), re.compile(r"[.!?] |[。！？]"), re.compile(" "))


def chunks_of(text: str) -> Iterator[tuple[int, str]]:
    """Each piece's offset and its words."""
    start = 0
    while start < len(text):
        end = _cut(text, start)
        if chunk := " ".join(text[start:end].split()):
            yield start, chunk
        start = end


def _cut(text: str, start: int) -> int:
    latest = start + LONGEST_CHUNK
    if latest >= len(text):
        return len(text)
    for pattern in _BREAKS:
        if cuts := [
            found.end() for found in pattern.finditer(text, start + SHORTEST_CHUNK, latest)
        ]:
            return min(
                cuts, key=lambda cut: zlib.crc32(text[cut - FINGERPRINT_CHARACTERS : cut].encode())
            )
    return latest
