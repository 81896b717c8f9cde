"""A loopback proxy in front of the test server, which loses or holds back what it is told to."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Link)
        self.server_port = server_port
        self.silent = False
        self.refusing = False
        self.requests = 0
        self.fault = lambda request: None
        """Given each request, names what to do with it, once: see `_Link.pass_request`."""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def in_front_of(self, url):
        return url.replace(f":{self.server_port}/", f":{self.server_address[1]}/")

    def on_request(self, text, fault):
        self.fault = lambda request: text in request and fault

    def on_request_number(self, number, fault):
        wanted = self.requests + number
        self.fault = lambda request: self.requests == wanted and fault

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        if self.server.refusing:
            return
        address = ("127.0.0.1", self.server.server_port)
        with suppress(OSError), socket.create_connection(address) as database:
            for end in (database, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.pass_one(database):
                pass

    def pass_one(self, database):
        source = select.select([self.request, database], [], [])[0][0]
        data = source.recv(1 << 20)
        if not data or self.server.silent:
            return bool(data)
        if source is self.request:
            return self.pass_request(data, database)
        self.request.sendall(data)
        return True

    def pass_request(self, data, database):
        proxy = self.server
        proxy.requests += 1
        if fault := proxy.fault(data):
            proxy.fault = lambda request: None
        if fault == "lose request":
            return False
        proxy.silent = fault == "go silent"
        proxy.refusing = fault == "lose reply and go away"
        database.sendall(data)
        if fault in ("lose reply", "lose reply and go away"):
            database.recv(1 << 20)
            return False
        return True
