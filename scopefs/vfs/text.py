"""Bytes as text, and text as the model is shown it: no BOM, and LF for every line ending."""

import codecs
import re
from dataclasses import dataclass

from scopefs.vfs.errors import NotText
from scopefs.vfs.guessing import guess_encoding

UTF8 = "utf-8"
WINDOWS_ENDING = re.compile(r"(?<!\r)\r++\n")
"""CRLF, with the extra CR that a second conversion to it leaves."""

_MARKS = {codecs.BOM_UTF8: UTF8, codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_BOMS = tuple(_MARKS)
# The detector uses the web's names, which stand for what Windows writes.
_PYTHON_NAMES = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950", "windows-874": "cp874"}
_STRAY_BYTES = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str
    bom: bytes = b""
    guess: str | None = None
    """The encoding's everyday name, if it was detected rather than known."""

    @property
    def _errors(self) -> str:
        # Either way a broken sequence decodes to something that encodes to the same length.
        return "replace" if self.codec.startswith("utf-16") else "surrogateescape"

    def decode(self, body: bytes, *, final: bool = True) -> str:
        """Unless `final`, a character that `body` breaks off is left out."""
        return codecs.getincrementaldecoder(self.codec)(self._errors).decode(body, final)

    def size_of(self, raw: str) -> int:
        return len(raw.encode(self.codec, self._errors))

    def encode(self, new_text: str) -> bytes:
        try:
            return new_text.encode(self.codec)
        except UnicodeEncodeError as error:
            raise NotText(
                f"The file is in {self.guess or self.codec}, which cannot hold "
                f"{error.object[error.start]!r}. Leave that character out, or replace the "
                "whole file, which stores it as UTF-8."
            ) from None


_PLAIN_UTF8 = Encoding(UTF8)


@dataclass(frozen=True, slots=True)
class Text:
    encoding: Encoding
    raw: str
    """All of the file after its BOM, with its own line endings."""

    @property
    def has_mac_endings(self) -> bool:
        return "\n" not in self.raw and "\r" in self.raw

    def shown(self, *, mac_endings: bool | None = None) -> str:
        """Pass `mac_endings` if this is only a piece of the file."""
        text = self.raw
        if "\r" in text:
            if self.has_mac_endings if mac_endings is None else mac_endings:
                text = text.replace("\r", "\n")
            elif "\r\r" in text:
                text = WINDOWS_ENDING.sub("\n", text)
            else:
                text = text.replace("\r\n", "\n")
        is_whole = self.encoding is _PLAIN_UTF8 or _is_encodable(text)
        return text if is_whole else _STRAY_BYTES.sub("\ufffd", text)


def _is_encodable(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode("utf-16-le"))
    except UnicodeEncodeError:
        return False


def decode(data: bytes, legacy_encoding: str | None = None, *, final: bool = True) -> Text:
    """Raises `NotText` for a binary file. Unless `final`, more of the file follows."""
    if data.startswith(_BOMS):
        bom = next(filter(data.startswith, _BOMS))
        encoding = Encoding(_MARKS[bom], bom)
        return _unless_binary(Text(encoding, encoding.decode(data[len(bom) :], final=final)))
    if b"\0" in data:
        raise _binary()
    try:
        return Text(_PLAIN_UTF8, codecs.utf_8_decode(data, "strict", final)[0])
    except UnicodeDecodeError:
        encoding = Encoding(legacy_encoding) if legacy_encoding else _detect(data, final)
        return Text(encoding, encoding.decode(data, final=final))


def _detect(data: bytes, final: bool) -> Encoding:
    name = guess_encoding(data, final)
    return Encoding(_PYTHON_NAMES.get(name, name), guess=name)


def _unless_binary(text: Text) -> Text:
    if "\0" in text.raw:
        raise _binary()
    return text


def _binary() -> NotText:
    return NotText(
        "This is a binary file: it holds a NUL byte. It can only be moved, replaced or deleted."
    )


def count_lines(shown: str) -> int:
    """A final line ending does not start another line."""
    return shown.count("\n") + (shown[-1:] not in ("", "\n"))
