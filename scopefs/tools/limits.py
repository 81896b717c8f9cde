"""Cuts a result's text to a cap in UTF-8 bytes: at a line, or inside JSON that still parses."""

import json

from scopefs.tools.result import to_json_text

MAX_RESULT_BYTES = 64 << 10
MIN_RESULT_BYTES = 64

ASK_FOR_LESS = "Ask for less at once to see the rest."


def check_cap(cap: int | None) -> None:
    if cap is not None and (not isinstance(cap, int) or cap < MIN_RESULT_BYTES):
        raise ValueError(
            f"max_result_bytes must be at least {MIN_RESULT_BYTES}, or None for no cap, not {cap!r}"
        )


def is_json(text: str) -> bool:
    """Whether the text is a JSON object or array, whoever wrote it."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def cut(text: str, cap: int, advice: str = ASK_FOR_LESS) -> str:
    """The start of `text` and a notice, in at most `cap` bytes together."""
    data = text.encode()
    notice = f"Result truncated from {len(data):,} bytes. {advice}"
    shorten = _cut_json if is_json(text) else _cut_lines
    if len(shorten(b"", cap, notice)) > cap:
        notice = "Result truncated."
    return shorten(data[:cap], cap, notice)


def _cut_lines(data: bytes, cap: int, notice: str) -> str:
    ending = f"\n[{notice}]"
    room = max(0, cap - len(ending))
    line_end = data.rfind(b"\n", 0, room + 1)
    # Breaking inside a very long line shows more than dropping it would.
    kept = data[: line_end if line_end >= room // 2 else room]
    return kept.decode(errors="ignore") + ending


def _cut_json(data: bytes, cap: int, notice: str) -> str:
    start = data.decode(errors="ignore")
    while True:
        text = to_json_text({"truncated": True, "notice": notice, "preview": start})
        size = len(text.encode())
        if size <= cap or not start:
            return text
        start = start[: len(start) * cap // size]
