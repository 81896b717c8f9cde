"""Guesses the encoding of text that is not Unicode, and names it as the web does.

An installation has one detector. That is chardetng, except on the Pythons that it has no build for.
Those get chardet, which misreads short Western texts unless it is given the prior that chardetng
has built in. Delete that half once chardetng has builds for them all.
"""

from importlib.util import find_spec

_WESTERN_DOMAIN = b"uk"
_WESTERN_CODEC = "cp1252"
_WESTERN_ODDS = 4
_WEB_NAMES = {
    **{f"cp{number}": f"windows-{number}" for number in (874, *range(1250, 1259))},
    "cp866": "IBM866",
    "iso8859-2": "ISO-8859-2",
    "koi8-u": "KOI8-U",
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
    from chardet import detect_all

    # ASCII lines say nothing, and would use up the sample that chardet looks at.
    telling = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    found = detect_all(
        telling, ignore_threshold=True, include_encodings=_WEB_NAMES, compat_names=False
    )
    odds = {_WESTERN_CODEC: 0.0} | {
        one["encoding"]: one["confidence"] for one in found if one["encoding"] in _WEB_NAMES
    }
    odds[_WESTERN_CODEC] *= _WESTERN_ODDS
    return _WEB_NAMES[max(odds, key=odds.__getitem__)]


guess_encoding = _ask_chardetng if find_spec("chardetng_py") else _ask_chardet
"""Takes the bytes, and whether the file ends with them."""
