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
from scopefs.vfs.errors import InvalidArguments, ToolFailed
from scopefs.vfs.policy import MIB

MAX_BODY_BYTES = MIB
MAX_REDIRECTS = 10
CONNECT_SECONDS = 8.0
OWN_HEADERS = {"accept-encoding": "gzip", "user-agent": "scopefs", "accept": "*/*"}

_BODY_HEADERS = ("content-type", "content-length")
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
        for _ in range(MAX_REDIRECTS + 1):
            try:
                async with self._exchange(request) as response:
                    if not response.has_redirect_location:
                        return await _reply(request.url, response)
            except (httpx.TransportError, zlib.error) as error:
                raise _failure(request, error) from None
            request = _redirected(request, response)
        raise ToolFailed(f"The URL redirects over {MAX_REDIRECTS} times. Use another.")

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
    url = parse_url(response.headers["location"], request.url)
    keeps_body = response.status_code in (307, 308) or request.method in ("GET", "HEAD")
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
    coding = response.headers.get("content-encoding", "").lower()
    if coding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise ToolFailed(f"The server compressed its reply as {shorten(coding)}, unasked.")
    body, packed = bytearray(), b""
    inflater = None if coding in ("", "identity") else _new_inflater()
    assert isinstance(response.stream, httpx.AsyncByteStream)
    async for packed in response.stream:
        while inflater and packed and len(body) <= MAX_BODY_BYTES:
            inflater = _new_inflater() if inflater.eof else inflater
            body += inflater.decompress(packed, MAX_BODY_BYTES + 1 - len(body))
            packed = inflater.unused_data
        body += b"" if inflater else packed
        if len(body) > MAX_BODY_BYTES:
            return bytes(body)
    if inflater and body and not inflater.eof:
        raise zlib.error("The compressed body breaks off")
    return bytes(body)


def _new_inflater() -> "zlib._Decompress":
    return zlib.decompressobj(zlib.MAX_WBITS | 32)  # With a gzip or a zlib header.


def _failure(request: httpx.Request, error: Exception) -> ToolFailed:
    host = request.url.host
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        problem = f"{host} has no valid certificate, so nothing was sent to it."
    elif isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        problem = f"No connection could be made to {host}. Check the URL, or try later."
    else:
        problem = f"The reply from {host} was broken. The request may have been carried out."
    return ToolFailed(problem, detail=repr(error))
