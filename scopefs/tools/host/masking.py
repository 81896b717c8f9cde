"""Replaces secrets with their names: in text, in results, and in output that comes in pieces."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from scopefs.tools.result import ToolResult, to_json_text
from scopefs.vfs.errors import Error


class Mask:
    """Mask first and cut afterwards, because half of a secret is no longer recognised."""

    def __init__(self) -> None:
        self._labels: dict[bytes, bytes] = {}
        self._pattern = re.compile(b"(?!)")

    def __bool__(self) -> bool:
        return bool(self._labels)

    def add(self, name: str, value: str) -> None:
        for spelling in _spellings(value):
            self._labels[_encode(spelling)] = _encode(f"[secret:{name}]")
        longest_first = sorted(self._labels, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, longest_first)))

    def finds(self, data: bytes | str) -> bool:
        data = _encode(data) if isinstance(data, str) else data
        return any(spelling in data for spelling in self._labels)

    def data(self, data: bytes, *, cut: bool = False) -> bytes:
        """With `cut`, the data broke off, so an end that may be a secret's start is dropped."""
        if cut:
            return self.settled(data)[0]
        return self._pattern.sub(lambda match: self._labels[match[0]], data)

    def text(self, text: str) -> str:
        return self.data(_encode(text)).decode(errors="surrogatepass") if self.finds(text) else text

    def settled(self, data: bytes) -> tuple[bytes, bytes]:
        """The masked start of a stream, and the end to hold back until more of it has come."""
        if not self:
            return data, b""
        end = self._open_end(data, 0)
        for match in self._pattern.finditer(data):
            if match.start() < end < match.end():
                end = self._open_end(data, match.end())
        return self.data(data[:end]), data[end:]

    def _open_end(self, data: bytes, start: int) -> int:
        first = max(start, len(data) - max(map(len, self._labels)) + 1)
        for index in range(first, len(data)):
            rest = data[index:]
            if any(known.startswith(rest) and known != rest for known in self._labels):
                return index
        return len(data)

    def value(self, value: Any) -> Any:
        """A JSON value, masked in its keys too."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, int | float) and self.finds(str(value)):
            return self.text(str(value))
        return value

    def error(self, error: Error) -> Error:
        """A copy without the cause, which could quote the secret."""
        return type(error)(self.text(error.message), detail=self.text(error.detail))

    def result(self, result: ToolResult) -> ToolResult:
        if not self:
            return result
        # JSON would escape an escaped secret a second time, so such text is made afresh.
        is_json = not isinstance(result.content, str) and result.text == to_json_text(
            result.content
        )
        return result.replace(
            content=self.value(result.content),
            text=None if is_json else self.text(result.text),
            details=self.value(result.details),
            error=result.error and self.error(result.error),
        )


def _spellings(value: str) -> set[str]:
    """How programs print a value without meaning to hide it."""
    plain = {value, value.strip(), " ".join(value.split())}
    escapes = (
        str,
        lambda text: repr(text)[1:-1],
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
        lambda text: quote(_encode(text), safe=""),
        lambda text: quote_plus(_encode(text)),
    )
    return {escape(text) for text in plain if text for escape in escapes}


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
