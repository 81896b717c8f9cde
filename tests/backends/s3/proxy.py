"""A loopback proxy in front of an S3 server, which records requests and can spoil them."""

import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.servers.s3 import ACCESS_KEY, BUCKET


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.kind = "LIST" if "list-type=" in self.path else self.command
        with self.server.lock:
            self.number = len(self.server.requests)
            self.server.requests.append(self.kind)
        self.server.behaviour(self)

    do_GET = do_HEAD = do_PUT = do_DELETE = do_POST = serve

    def forward(self):
        del self.headers["Expect"]
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.target_port)) as server:
            server.request(self.command, self.path, self.body, dict(self.headers))
            reply = server.getresponse()
            return reply.status, dict(reply.getheaders()), reply.read()

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("connection", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        is_head = self.command == "HEAD"
        self.send_header("Content-Length", headers.get("Content-Length", len(body)))
        self.end_headers()
        self.wfile.write(b"" if is_head else body)

    def is_about(self, kind, path):
        return self.kind == kind and urlsplit(self.path).path.endswith(f"/{path}")

    def log_message(self, *message):
        pass


def relay(exchange):
    exchange.answer(*exchange.forward())


def drop_request(exchange):
    exchange.close_connection = True


def drop_reply(exchange):
    exchange.forward()
    exchange.close_connection = True


def hang(exchange):
    exchange.server.closing.wait()
    exchange.close_connection = True


def refuse(status, code):
    """As real servers do, the reply quotes what a model must not see."""
    words = f"<Error><Code>{code}</Code><Message>{ACCESS_KEY} on {BUCKET}</Message></Error>"
    return lambda exchange: exchange.answer(status, {}, words.encode())


class Proxy(ThreadingHTTPServer):
    """Set `behaviour` to a function of an `Exchange`."""

    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.target_port = target_port
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reset(self, behaviour=relay):
        self.requests = []
        self.behaviour = behaviour

    def spoil_first(self, kind, path, fault):
        """Hand the next such request to `fault`, and relay all others."""

        def behaviour(exchange):
            if not exchange.is_about(kind, path):
                return relay(exchange)
            self.behaviour = relay
            return fault(exchange)

        self.reset(behaviour)
