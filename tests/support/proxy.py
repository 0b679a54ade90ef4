"""An HTTP proxy on loopback that records what passes through it, and can tamper with it."""

import http.client
import json
import select
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

DROP = object()


class Request(NamedTuple):
    method: str
    url: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)

    def matches(self, method, ending):
        return self.method == method and urlsplit(self.url).path.endswith(ending)


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple = (("Content-Type", "application/json"),)

    @classmethod
    def of(cls, status, document):
        return cls(status, json.dumps(document).encode())


class Proxy(ThreadingHTTPServer):
    """`tamper(request, forward)` gives the reply, or `DROP`. With `origin` and `tls`, it is an HTTPS front."""

    request_queue_size = 128

    def __init__(self, origin="", tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = origin
        self.requests = []
        self.tamper = lambda request, forward: forward()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        # A request that its client gave up on can outlive the test, and must not write into the next one's output.
        if self.fileno() != -1 and not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def seen(self, method, ending):
        return [request for request in self.requests if request.matches(method, ending)]

    def intercept(self, method, ending, *replies):
        """Answers the next such requests with these replies, each of which may be a function of the real one."""
        remaining, taking = list(replies), threading.Lock()

        def tamper(request, forward):
            with taking:
                reply = remaining.pop(0) if remaining and request.matches(method, ending) else None
            if reply is None:
                return forward()
            return reply(forward()) if callable(reply) else reply

        self.tamper = tamper

    def rewrite(self, edit):
        """Passes every successful JSON reply through `edit(request, document)`, which changes it in place."""

        def tamper(request, forward):
            reply = forward()
            if reply.status >= 300 or not reply.body:
                return reply
            document = json.loads(reply.body)
            edit(request, document)
            return reply._replace(body=json.dumps(document).encode())

        self.tamper = tamper


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.server.origin + self.path, dict(self.headers), body)
        self.server.requests.append(request)
        reply = self.server.tamper(request, lambda: self.forward(request))
        if reply is DROP:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def forward(self, request):
        target = urlsplit(request.url)
        assert target.hostname == "127.0.0.1"
        connection = http.client.HTTPConnection(target.netloc)
        try:
            connection.request(request.method, request.url.partition(target.netloc)[2], request.body, request.headers)
            reply = connection.getresponse()
            body = reply.read()
        finally:
            connection.close()
        if self.server.origin:
            body = body.replace(self.server.origin.encode(), self.server.url.encode())
        return Reply(reply.status, body, tuple(reply.getheaders()))

    def do_CONNECT(self):
        self.server.requests.append(Request("CONNECT", self.path, dict(self.headers), b""))
        host, _, port = self.path.partition(":")
        assert host == "127.0.0.1"
        with socket.create_connection((host, int(port))) as upstream:
            self.send_response_only(200)
            self.end_headers()
            other_end = {upstream: self.connection, self.connection: upstream}
            while data := (source := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[source].sendall(data)
        self.close_connection = True

    def log_message(self, *arguments):
        pass
