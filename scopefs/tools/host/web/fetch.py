"""The tool itself: a model's arguments become a request, and the reply text or a file."""

import asyncio
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import httpx
import webencodings
from bs4.dammit import EncodingDetector
from pydantic import BeforeValidator, Field

from scopefs.tools.arguments import Arguments, shorten
from scopefs.tools.context import ToolContext
from scopefs.tools.host.credentials import Credentials, Loan
from scopefs.tools.host.masking import Mask
from scopefs.tools.host.web.markdown import to_markdown
from scopefs.tools.host.web.requests import MAX_BODY_BYTES, OWN_HEADERS, Reply, Sender, parse_url
from scopefs.tools.result import ToolResult
from scopefs.tools.tool import Tool
from scopefs.vfs.changes import rehearsal
from scopefs.vfs.errors import Denied, Error, InvalidArguments, NotText, TooLarge
from scopefs.vfs.scope import Scope
from scopefs.vfs.text import decode

FETCH_SECONDS = 30.0
MAX_HEADER_BYTES = 32 << 10

_SECRET = re.compile(r"\[secret:([^\]]+)\]")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")
_SET_BY_US = {"host", "content-length", "transfer-encoding", "accept-encoding", "upgrade"}
_HTML = ("text/html", "application/xhtml+xml")

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


class Fetch(Arguments):
    url: str
    method: Annotated[Method, BeforeValidator(lambda given: str(given).upper())] = "GET"
    body: str | None = None
    headers: dict[str, str] | None = None


class FetchOrSave(Fetch):
    save_as: str | None = Field(
        None, description="Store the body as this new file instead, such as one too long to show."
    )


@dataclass(frozen=True)
class WebFetch:
    sender: Sender
    scope: Scope | None
    credentials: Credentials | None

    def tool(self) -> Tool:
        description = "Fetch an HTTP or HTTPS URL. Gives the status and up to 1 MB of the body, "
        description += "with HTML as Markdown."
        if self.sender.guard.allowed is not None:
            description += f" Allowed hosts: {', '.join(self.sender.guard.allowed)}."
        if self.credentials:
            description += " To send a credential, put [secret:NAME] in a header's value."
        return Tool(
            "web_fetch",
            description,
            self._run,
            parameters=FetchOrSave if self.scope and not self.scope.read_only else Fetch,
            timeout=FETCH_SECONDS,
            label="Fetch a web page",
        )

    async def _run(self, arguments: Fetch, context: ToolContext) -> ToolResult:
        path = arguments.save_as if isinstance(arguments, FetchOrSave) else None
        with Loan(self.credentials, context, self.scope) as loan:
            request = await asyncio.to_thread(self._prepare, arguments, path, loan)
            reply = await self.sender.fetch(request)
            return loan.mask.result(await asyncio.to_thread(self._answer, reply, path, loan.mask))

    def _prepare(self, arguments: Fetch, path: str | None, loan: Loan) -> httpx.Request:
        url = parse_url(arguments.url)
        body = (arguments.body or "").encode()
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"The body is over {MAX_BODY_BYTES:,} bytes. Send less.")
        if url.userinfo:
            raise InvalidArguments("url cannot hold a user name. Send an Authorization header.")
        if path and self.scope:
            with rehearsal():  # So that nothing is sent if its reply could not be kept.
                self.scope.write(path, b"", overwrite=False)
        headers = {
            name.lower(): _SECRET.sub(
                lambda found: self._secret(found[1], url, loan), value
            ).strip()
            for name, value in (arguments.headers or {}).items()
            if name.lower() not in _SET_BY_US
        }
        _check(headers)
        return httpx.Request(arguments.method, url, headers=OWN_HEADERS | headers, content=body)

    def _secret(self, name: str, url: httpx.URL, loan: Loan) -> str:
        host = url.raw_host.decode()
        if url.scheme != "https" and not self.sender.guard.is_own(host):
            raise Denied("A credential is sent only over HTTPS. Use an https:// URL.")
        return loan.for_host(name, host).strip()

    def _answer(self, reply: Reply, path: str | None, mask: Mask) -> ToolResult:
        body = mask.data(reply.body, cut=reply.truncated)
        content: dict[str, Any] = {
            "url": str(reply.url),
            "status": reply.status,
            "content_type": reply.media_type,
            "truncated": reply.truncated,
        }
        heading = f"Status {reply.status} from {reply.url}"
        if path and self.scope and httpx.codes.is_success(reply.status):
            saved = _save(self.scope, path, reply, body)
            return ToolResult(
                content | saved, f"{heading}\nSaved {len(body):,} bytes as {saved['path']}."
            )
        text = _text_of(reply, body)
        heading += ". Nothing was saved." * bool(path)
        heading += f"\n[The body is cut after {MAX_BODY_BYTES:,} bytes.]" * reply.truncated
        return ToolResult(content | {"body": text}, f"{heading}\n\n{text}")


def _check(headers: dict[str, str]) -> None:
    if sum(len(name) + len(value) for name, value in headers.items()) > MAX_HEADER_BYTES:
        raise TooLarge(f"The headers are over {MAX_HEADER_BYTES:,} bytes. Send fewer.")
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise InvalidArguments(f"The header `{shorten(name)}` must be plain ASCII on one line.")


def _save(scope: Scope, path: str, reply: Reply, body: bytes) -> dict[str, Any]:
    try:
        if reply.truncated:
            raise TooLarge(f"The body is over {MAX_BODY_BYTES:,} bytes.")
        file = scope.write(path, body, overwrite=False)
    except Error as error:
        sent = f"The request was answered with status {reply.status}, but saving failed."
        raise type(error)(f"{sent} {error.message}", detail=error.detail) from None
    return {"path": file.path, "size": file.size}


def _text_of(reply: Reply, body: bytes) -> str:
    is_html = reply.media_type in _HTML
    label = reply.charset or (is_html and EncodingDetector.find_declared_encoding(body, is_html))
    try:
        # The web's names are not Python's: its ISO-8859-1 has a euro sign and curly quotes.
        if encoding := webencodings.lookup(label or ""):
            text: str = webencodings.decode(body, encoding)[0]
        else:
            text = decode(body, final=not reply.truncated).shown()
    except NotText:
        return f"[{len(body):,} bytes of {reply.media_type or 'data'} that cannot be shown as text]"
    return to_markdown(text, str(reply.url)) if is_html else text
