"""Files in a directory, unchanged and open to other programs."""

from scopefs.backends.directory.backend import DirectoryBackend

__all__ = ["DirectoryBackend"]
