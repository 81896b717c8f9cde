"""One stream of a program's output: masked, decoded, reported, and kept at both ends."""

import codecs

from scopefs.tools.host.credentials import Loan

MAX_PROGRESS_BYTES = 1 << 20


class Output:
    def __init__(self, loan: Loan, keep_bytes: int) -> None:
        self._loan = loan
        self._keep_bytes = keep_bytes
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held_back = b""
        self._kept = bytearray()
        self.size = 0

    def add(self, data: bytes) -> None:
        masked, self._held_back = self._loan.mask.settled(self._held_back + data)
        self._take(self._decoder.decode(masked))

    def close(self, *, cut: bool) -> None:
        """`cut` says that the program was stopped, perhaps in the middle of a secret."""
        rest = self._loan.mask.data(self._held_back, cut=cut)
        self._take(self._decoder.decode(rest, final=True))

    @property
    def truncated(self) -> bool:
        return self.size > self._keep_bytes

    @property
    def text(self) -> str:
        if not self.truncated:
            return self._kept.decode()
        half = self._keep_bytes // 2
        head, tail = (end.decode(errors="ignore") for end in (self._kept[:half], self._kept[half:]))
        left_out = self.size - len((head + tail).encode())
        return f"{head}\n[{left_out:,} bytes are left out here]\n{tail}"

    def _take(self, text: str) -> None:
        data = text.encode()
        if data and self.size < MAX_PROGRESS_BYTES:
            is_last = self.size + len(data) >= MAX_PROGRESS_BYTES
            self._loan.context.progress(text + "\n[Further output is not streamed.]\n" * is_last)
        self.size += len(data)
        self._kept += data
        half = self._keep_bytes // 2
        del self._kept[half : half + max(0, len(self._kept) - self._keep_bytes)]
