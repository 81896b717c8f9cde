"""Any fsspec URL, read-only, because fsspec has no compare-and-swap."""

from scopefs.backends.fsspec.backend import fsspec_backend

__all__ = ["fsspec_backend"]
