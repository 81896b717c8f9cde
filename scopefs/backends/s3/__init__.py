"""Files as objects in an S3 bucket."""

from scopefs.backends.s3.backend import S3Backend

__all__ = ["S3Backend"]
