"""Guesses the encoding of text that is not Unicode. The detector's one answer stands.

An installation has one detector: chardetng, or chardet on a Python that chardetng has no build for.
"""

from importlib.util import find_spec

_WESTERN = b"uk"

if find_spec("chardetng_py"):

    def guess_encoding(data: bytes, final: bool) -> str:
        from chardetng_py import EncodingDetector

        detector = EncodingDetector()
        detector.feed(data, last=final)
        return str(detector.guess(tld=_WESTERN, allow_utf8=False))

else:

    def guess_encoding(data: bytes, final: bool) -> str:
        from chardet import EncodingEra, detect

        found = detect(
            data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data), prefer_superset=True
        )
        return str(found["encoding"] or "windows-1252")
