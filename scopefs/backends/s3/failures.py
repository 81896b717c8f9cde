"""Translates what s3fs and the libraries under it raise, and says what it implies for a write."""

import re
from http import HTTPStatus

from scopefs.vfs.errors import Error, InvalidPath, StorageError

_BUSY = {HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE}
_NO_SPACE = {"XMinioAdminBucketQuotaExceeded", "QuotaExceeded"}
_BAD_NAME = {"KeyTooLongError", "XMinioInvalidObjectName"}
_SEND_AGAIN = {"RequestTimeout", "ConditionalRequestConflict", "OperationAborted"}


class Failure(Exception):
    """One request that failed.

    It keeps a status and a code, and neither the server's words nor the original exception: those
    can quote an access key, a signature or a proxy's password.
    """

    def __init__(self, code: str, *, status: int = 0, sent: bool = True, cut: bool = False) -> None:
        super().__init__(f"HTTP {status} {code}" if status else code)
        self.code = code
        self.status = status
        self.sent = sent
        self.cut = cut
        """The network failed, and not the server or the settings."""

    @property
    def missing(self) -> bool:
        return self.status == HTTPStatus.NOT_FOUND and self.code != "NoSuchBucket"

    @property
    def unmet(self) -> bool:
        """The request's condition did not hold."""
        return self.missing or self.status == HTTPStatus.PRECONDITION_FAILED

    @property
    def unsupported(self) -> bool:
        return self.status == HTTPStatus.NOT_IMPLEMENTED

    @property
    def full(self) -> bool:
        return self.status == HTTPStatus.INSUFFICIENT_STORAGE or self.code in _NO_SPACE

    @property
    def passing(self) -> bool:
        """Worth another try."""
        if self.unsupported or self.full:
            return False
        return self.cut or self.status >= 500 or self.status in _BUSY or self.code in _SEND_AGAIN

    @property
    def may_have_landed(self) -> bool:
        return self.sent and (not self.status or (self.status >= 500 and self.passing))

    @property
    def may_land_later(self) -> bool:
        """The server may still be working on it, so a look at the object settles nothing."""
        return self.may_have_landed and self.status not in _BUSY

    def as_error(self, location: str) -> Error:
        detail = f"{location}: {self}"
        if self.code in _BAD_NAME:
            return InvalidPath("Storage cannot hold this name. Use another.", detail=detail)
        if self.passing:
            return StorageError("Storage is not answering. Try again shortly.", detail=detail)
        return StorageError(f"{self._cause()} Tell the user; a retry will not help.", detail=detail)

    def _cause(self) -> str:
        if self.code == "NoSuchBucket":
            return "The place where the files are stored does not exist."
        if self.full:
            return "Storage is full."
        if self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return "Storage refused permission."
        return "Storage refused the request." if self.sent else "Storage is not set up correctly."


def failure_of(error: Exception) -> Failure:
    import aiohttp
    from botocore import exceptions, parsers

    # s3fs turns a reply into an OSError that loses the status, which is still on its cause.
    for reply in (error, error.__cause__):
        if isinstance(reply, exceptions.ClientError):
            code = re.sub(r"[^\w.]", "", str(reply.response.get("Error", {}).get("Code", "")))
            status = reply.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            return Failure(code, status=status)
    name = type(error).__name__
    if isinstance(error, exceptions.EndpointConnectionError | exceptions.ConnectTimeoutError):
        # aiobotocore gives this one name to a refused connection and to one that broke later.
        unopened = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError
        return Failure(name, sent=not isinstance(error.kwargs.get("error"), unopened), cut=True)
    broken = (
        TimeoutError,
        ConnectionError,
        aiohttp.ClientError,
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.IncompleteReadError,
        exceptions.FlexibleChecksumError,
        parsers.ResponseParserError,
    )
    if isinstance(error, broken):
        return Failure(name, cut=True)
    return Failure(name, sent=not isinstance(error, exceptions.BotoCoreError))
