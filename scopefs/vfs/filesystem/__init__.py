"""A scope as an fsspec file system, for pandas and other libraries that take one."""

from scopefs.vfs.filesystem.system import ScopeFileSystem

__all__ = ["ScopeFileSystem"]
