"""Against a real server on loopback."""

import gzip
import ssl
import subprocess
import threading
import time
import tracemalloc
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import scopefs
from scopefs.tools.host import web_fetch_tool
from scopefs.tools.host.web import requests
from tests.programs import require_program

MIB = 1 << 20
HTML = {"Content-Type": "text/html"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        status, headers, pieces = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for piece in pieces:
                self.wfile.write(piece)

    do_POST = do_PUT = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.seen = {}, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server():
    with serving() as started:
        yield started


@pytest.fixture
def fetch(server, scope):
    tools = scopefs.Registry([web_fetch_tool(scope, allow_private_hosts=["127.0.0.1"])])

    def fetch(data=None, headers=None, status=200, context=None, **arguments):
        if data is not None:
            server.pages["/"] = status, headers or {}, [data] if isinstance(data, bytes) else data
        url = f"http://127.0.0.1:{server.server_port}/"
        return tools.dispatch("web_fetch", {"url": url, **arguments}, context)

    return fetch


def test_loopback_is_refused_by_default(server):
    tools = scopefs.Registry([web_fetch_tool()])
    for host in ("127.0.0.1", "localhost", "2130706433"):
        result = tools.dispatch("web_fetch", {"url": f"http://{host}:{server.server_port}/"})
        assert result.error.code == "denied"
    assert server.seen == []


def test_html_comes_as_markdown_with_whole_links(fetch, server):
    page = (
        '<meta charset="windows-1252"><script>x()</script><h1>Café</h1><a href="a_b">max_size</a>'
    )
    result = fetch(page.encode("cp1252"), HTML)
    assert result.content["body"] == f"# Café\n\n[max_size]({result.content['url']}a_b)"
    assert result.text.startswith("Status 200")


def test_links_start_from_the_pages_base_and_lists_keep_their_numbers(fetch):
    page = b'<base href="/v2/"><ol start=9><li><a href=" x">a</a><li>b<ul><li>c<li>d</ul></ol>'
    result = fetch(page, HTML).content
    assert result["body"] == f"9. [a]({result['url']}v2/x)\n10. b\n    * c\n    * d"


@pytest.mark.parametrize(
    "start", [f"<base href='/{'x' * 100_000}/'>", "<table><tr><td colspan='²'>"], ids=len
)
def test_a_page_that_cannot_become_markdown_comes_as_plain_text(fetch, start):
    page = f"<script>x()</script>{start}" + "<a href=a>link</a>" * 500
    assert fetch(page.encode(), HTML).content["body"].split() == ["link"] * 500


@pytest.mark.parametrize("kind", ["text/html", "text/plain"])
@pytest.mark.parametrize("label", ["", "; charset=ISO-8859-1", "; charset=unicode_escape"])
def test_text_is_decoded_as_a_browser_would(fetch, kind, label):
    text = "The “naïve” café asks £5"
    assert fetch(text.encode("cp1252"), {"Content-Type": kind + label}).content["body"] == text


@pytest.mark.parametrize("bits", [15, -15])
def test_deflate_is_read_with_or_without_its_header(fetch, bits):
    packed = zlib.compress(b"hello", wbits=bits)
    assert fetch(packed, {"Content-Encoding": "deflate"}).content["body"] == "hello"


@pytest.mark.parametrize("page", ["<li>item" * 3000 + "end", "<div>" * 3000 + "end"])
def test_unclosed_tags_lose_no_text(fetch, page):
    assert fetch(page.encode(), HTML).content["body"].endswith("end")


def test_an_error_status_is_a_result(fetch):
    result = fetch("é".encode("latin-1"), {"Content-Type": "text/plain; charset=latin-1"}, 404)
    assert (result.is_error, result.content["status"], result.content["body"]) == (False, 404, "é")


def test_the_method_body_and_headers_are_sent(server):
    tools = scopefs.Registry([web_fetch_tool(allow_private_hosts=["127.0.0.1"])])
    server.pages = {"/": (307, {"Location": "/2"}, []), "/2": (303, {"Location": "/3"}, [])}
    server.pages["/3"] = 200, {}, []
    url = f"http://127.0.0.1:{server.server_port}/"
    arguments = {"url": url, "method": "post", "body": "é", "headers": {"X-A": "b"}}
    assert tools.dispatch("web_fetch", arguments).content["url"] == f"{url}3"
    sent = [(method, headers["X-A"], body.decode()) for method, _, headers, body in server.seen]
    assert sent == [("POST", "b", "é"), ("POST", "b", "é"), ("GET", "b", "")]
    for bad in ({"X-A": "b\r\nX-B: c"}, {"X A": "b"}):
        assert tools.dispatch("web_fetch", arguments | {"headers": bad}).is_error
    assert tools.dispatch("web_fetch", arguments | {"body": "é" * MIB}).error.code == "too_large"
    assert len(server.seen) == 3


@pytest.mark.parametrize("method", [5, ["GET"], "TRACE"])
def test_an_unknown_method_is_refused(fetch, method):
    assert fetch(method=method).error.code == "invalid_arguments"


def test_a_put_to_a_moved_page_stays_a_put_and_loses_the_redirects_user_name(fetch, server):
    moved = f"127.0.0.1:{server.server_port}/2"
    server.pages["/2"] = 200, {}, []
    result = fetch(b"", {"Location": f"http://me:word@{moved}"}, 301, method="PUT", body="a")
    assert result.content["url"] == f"http://{moved}"
    method, _, headers, body = server.seen[-1]
    assert (method, headers["Authorization"], body) == ("PUT", None, b"a")


def test_ten_redirects_are_followed_and_no_more(fetch, server):
    assert "redirects" in fetch(b"", {"Location": "/"}, 302).text
    assert len(server.seen) == 11


def test_the_environments_proxy_is_not_used(fetch, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "")
    assert fetch(b"direct").content["body"] == "direct"


def test_the_body_is_cut_after_decompression_in_bounded_memory(fetch):
    assert (
        fetch(gzip.compress(b"a", mtime=0) * 2, {"Content-Encoding": "gzip"}).content["body"]
        == "aa"
    )
    bomb = gzip.compress(b"a" * 50 * MIB, mtime=0)
    tracemalloc.start()
    result = fetch(bomb, {"Content-Encoding": "gzip"})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(result.content["body"]), result.content["truncated"]) == (MIB, True)
    assert peak < 25 * MIB


@pytest.mark.parametrize(
    ("data", "headers"),
    [
        (gzip.compress(b"a" * 9000, mtime=0)[:-9], {"Content-Encoding": "gzip"}),
        (gzip.compress(b"a", mtime=0)[:10], {"Content-Encoding": "gzip"}),
        (b"not packed", {"Content-Encoding": "gzip"}),
        (b"short", {"Content-Length": "9"}),
    ],
)
def test_a_body_that_breaks_off_is_an_error(fetch, data, headers):
    assert fetch(data, headers).error.code == "tool_failed"


def test_a_dripping_server_runs_out_of_time(fetch):
    drip = (time.sleep(0.02) or b"x" for _ in range(500))
    context = scopefs.ToolContext(deadline=time.monotonic() + 0.3)
    assert fetch(drip, context=context).error.code == "timeout"


def test_the_body_can_be_saved_but_replaces_nothing(fetch, scope, server):
    assert "cannot be shown" in fetch(b"\0\1").text
    assert fetch(save_as="d/a.bin").content["path"] == "d/a.bin"
    assert scope.read("d/a.bin") == b"\0\1"
    assert fetch(save_as="d/a.bin").error.code == "already_exists"
    assert len(server.seen) == 2


def test_neither_an_error_page_nor_part_of_a_body_is_saved(fetch, scope):
    assert "Nothing was saved" in fetch(b"gone", status=404, save_as="a").text
    assert fetch(b"x" * (MIB + 1), save_as="a").error.code == "too_large"
    assert scope.list() == []


def test_the_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    pem = tmp_path / "site.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.test"
    names = ["-addext", "subjectAltName=DNS:a.test", "-keyout", pem, "-out", pem]
    subprocess.run([require_program("openssl"), *make.split(), *names], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setattr(requests, "_ssl_context", lambda: ssl.create_default_context(cafile=pem))
    tool = web_fetch_tool(allow_private_hosts=["test"], resolver=lambda host: ["127.0.0.1"])
    with serving(tls) as server:
        server.pages["/"] = 200, {"Content-Length": "2"}, [b"ok"]
        right, wrong = (
            scopefs.Registry([tool]).dispatch("web_fetch", {"url": url})
            for url in (f"https://{name}.test:{server.server_port}/" for name in "ab")
        )
    assert right.content["body"] == "ok"
    assert "no valid certificate" in wrong.text
