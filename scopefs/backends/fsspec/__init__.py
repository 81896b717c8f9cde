"""Any fsspec URL, read-only, because fsspec has no compare-and-swap."""

from scopefs.backends.fsspec.backend import FsspecBackend

__all__ = ["FsspecBackend"]
