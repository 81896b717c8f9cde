"""Guesses the encoding of text that is not Unicode, and names it as the web does.

chardetng guesses best. It has no build for the newest Pythons, which get chardet instead.
"""

from importlib.util import find_spec

_WESTERN_DOMAIN = b"uk"
_WESTERN = "windows-1252"
_LEAST_CONFIDENCE = 0.1
_SINGLE_BYTE_NAMES = {
    **{f"cp{number}": f"windows-{number}" for number in (874, *range(1250, 1259))},
    "cp866": "IBM866",
    "iso8859-2": "ISO-8859-2",
    "koi8-u": "KOI8-U",
}
_MULTI_BYTE_NAMES = {
    "big5hkscs": "Big5",
    "cp932": "Shift_JIS",
    "cp949": "EUC-KR",
    "euc_jis_2004": "EUC-JP",
    "gb18030": "gb18030",
}


def _ask_chardetng(data: bytes, final: bool) -> str:
    from chardetng_py import EncodingDetector

    detector = EncodingDetector()
    detector.feed(data, last=final)
    return str(detector.guess(tld=_WESTERN_DOMAIN, allow_utf8=False))


def _ask_chardet(data: bytes, final: bool) -> str:
    from chardet import detect

    # ASCII lines say nothing, and would use up the sample that chardet looks at.
    telling = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    names = _SINGLE_BYTE_NAMES | _MULTI_BYTE_NAMES
    found = detect(telling, include_encodings=names, compat_names=False)
    codec = found["encoding"] or ""
    if codec in _SINGLE_BYTE_NAMES and found["confidence"] < _LEAST_CONFIDENCE:
        return _WESTERN
    return names.get(codec, _WESTERN)


guess_encoding = _ask_chardetng if find_spec("chardetng_py") else _ask_chardet
"""Takes the bytes, and whether the file ends with them."""
