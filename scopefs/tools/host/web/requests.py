"""Sends a request, follows its redirects past the guard, and reads a bounded body.

It drives an httpx transport directly. A client would add proxies and .netrc from the environment,
log each URL, and decompress without a bound.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import cache

import httpx

from scopefs.tools.arguments import shorten
from scopefs.tools.host.web.guard import Guard
from scopefs.vfs.errors import Error, InvalidArguments, ToolFailed
from scopefs.vfs.policy import MIB

MAX_BODY_BYTES = MIB
MAX_REDIRECTS = 10
CONNECT_SECONDS = 8.0
OWN_HEADERS = {"accept-encoding": "gzip", "user-agent": "scopefs", "accept": "*/*"}

_BODY_HEADERS = ("content-type", "content-length")
_PLAIN = ("", "identity")
_GZIP_HEADER = 16
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_ssl_context = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Reply:
    url: httpx.URL
    status: int
    media_type: str
    charset: str | None
    body: bytes
    truncated: bool


def parse_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and (url.port or 0) in range(1 << 16):
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    if base:
        raise ToolFailed("The server redirected to something that is not an HTTP or HTTPS URL.")
    raise InvalidArguments("url must be a whole http:// or https:// URL.")


@dataclass(frozen=True)
class Sender:
    guard: Guard
    transport: httpx.AsyncBaseTransport | None

    async def fetch(self, request: httpx.Request) -> Reply:
        redirected: list[httpx.Request] = []
        try:
            while len(redirected) <= MAX_REDIRECTS:
                async with self._exchange(request) as response:
                    if not response.has_redirect_location:
                        return await _reply(request.url, response)
                redirected.append(request)
                request = _redirected(request, response)
            raise ToolFailed(f"The URL redirects over {MAX_REDIRECTS} times. Use another.")
        except (Error, httpx.TransportError, zlib.error) as cause:
            error = cause if isinstance(cause, Error) else _failure(request, cause)
        if redirected and (method := redirected[0].method) not in _SAFE_METHODS:
            sent = f"The {method} was answered with a redirect, and may have been carried out."
            raise type(error)(f"{sent} {error.message}", detail=error.detail)
        raise error

    @asynccontextmanager
    async def _exchange(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        """A transport of its own, or a connection could be reused for another name's address."""
        host = request.url.raw_host.decode()
        addresses = await asyncio.to_thread(self.guard.addresses_of, host)
        given = self.transport and nullcontext(self.transport)
        async with given or httpx.AsyncHTTPTransport(verify=_ssl_context()) as transport:
            response = await _send(transport, request, addresses)
            try:
                yield response
            finally:
                await response.aclose()


async def _send(
    transport: httpx.AsyncBaseTransport, request: httpx.Request, addresses: list[str]
) -> httpx.Response:
    pinned = httpx.Request(
        request.method,
        request.url.copy_with(host=addresses[0]),
        headers=request.headers,
        content=request.content,
        extensions={
            "sni_hostname": request.url.raw_host.decode().removesuffix("."),
            "timeout": httpx.Timeout(None, connect=CONNECT_SECONDS).as_dict(),
        },
    )
    try:
        return await transport.handle_async_request(pinned)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return await _send(transport, request, addresses[1:])


def _redirected(request: httpx.Request, response: httpx.Response) -> httpx.Request:
    """Any header may hold a credential, so none of the caller's goes to another origin."""
    url = parse_url(response.headers["location"], request.url).copy_with(userinfo=b"")
    repeating = (307, 308) if request.method == "POST" else (301, 307, 308)
    keeps_body = response.status_code in repeating or request.method in ("GET", "HEAD")
    headers = dict(request.headers)
    if (url.scheme, url.netloc) != (request.url.scheme, request.url.netloc):
        headers = OWN_HEADERS | {name: headers[name] for name in _BODY_HEADERS if name in headers}
    if keeps_body:
        return httpx.Request(request.method, url, headers=headers, content=request.content)
    bodiless = {name: value for name, value in headers.items() if name not in _BODY_HEADERS}
    return httpx.Request("GET", url, headers=bodiless)


async def _reply(url: httpx.URL, response: httpx.Response) -> Reply:
    body = await _body(response)
    return Reply(
        url=url,
        status=response.status_code,
        media_type=response.headers.get("content-type", "").partition(";")[0].strip().lower(),
        charset=response.charset_encoding,
        body=body[:MAX_BODY_BYTES],
        truncated=len(body) > MAX_BODY_BYTES,
    )


async def _body(response: httpx.Response) -> bytes:
    """It stops once it is past the limit."""
    assert isinstance(response.stream, httpx.AsyncByteStream)
    coding = response.headers.get("content-encoding", "").lower()
    if coding not in (*_PLAIN, "gzip", "x-gzip", "deflate"):
        raise ToolFailed(f"The server compressed its reply as {shorten(coding)}, unasked.")
    body, inflater = bytearray(), None
    async for piece in response.stream:
        if coding in _PLAIN:
            body += piece
        while coding not in _PLAIN and piece and len(body) <= MAX_BODY_BYTES:
            if inflater is None or inflater.eof:
                inflater = _inflater_for(coding, piece)
            body += inflater.decompress(piece, MAX_BODY_BYTES + 1 - len(body))
            piece = inflater.unused_data
        if len(body) > MAX_BODY_BYTES:
            return bytes(body)
    if inflater and not inflater.eof:
        raise zlib.error("The compressed body breaks off")
    return bytes(body)


def _inflater_for(coding: str, start: bytes) -> "zlib._Decompress":
    """Servers send `deflate` both with and without its header, whose first byte says so."""
    if coding != "deflate":
        return zlib.decompressobj(zlib.MAX_WBITS | _GZIP_HEADER)
    has_header = start[0] & 0x0F == zlib.DEFLATED
    return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _failure(request: httpx.Request, error: Exception) -> ToolFailed:
    host = request.url.host
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        problem = f"{host} has no valid certificate, so nothing was sent to it."
    elif isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        problem = f"No connection could be made to {host}. Check the URL, or try later."
    else:
        problem = f"The reply from {host} was broken. The request may have been carried out."
    return ToolFailed(problem, detail=repr(error))
