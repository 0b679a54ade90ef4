"""A server for the http backend that answers as GitLab's state API does."""

import json
import threading
from base64 import b64encode
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

USER, PASSWORD = "gitlab-ci-token", "glpat-not-a-real-token"
LOCK_FIELDS = {"ID", "Operation", "Info", "Who", "Version", "Created", "Path"}


class GitLab(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.versions = defaultdict(dict)
        self.locks = {}
        self.requests = []
        self.failures = 0  # that many requests get a 503
        self.turn = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, address):
        pass  # tests kill their clients

    def __exit__(self, *problem):
        self.shutdown()
        self.server_close()

    def answer(self, method, name, rest, id, body):
        versions, held = self.versions[name], self.locks.get(name)
        if rest == ["lock"] and method == "POST":
            asked = json.loads(body)
            if asked.keys() < LOCK_FIELDS:
                return 400, b""
            self.locks.setdefault(name, asked["ID"])
            # Of the holder it keeps only the ID, the account and the time. The rest is the request's own.
            told = asked | {"ID": self.locks[name], "Who": USER, "Created": "2026-01-01T00:00:00.000Z"}
            return 409 if held else 200, json.dumps(told).encode()
        if rest == ["lock"] and method == "DELETE":
            if json.loads(body or "{}").get("ID") not in (None, "", held):
                return 409, b""
            self.locks.pop(name, None)
            return 200, b""
        if rest[:1] == ["versions"] and method == "GET":
            return (200, versions[int(rest[1])]) if int(rest[1]) in versions else (404, b"")
        if rest:
            return 404, b""
        if method == "GET":
            return (200, versions[max(versions)]) if versions else (204 if held else 404, b"")
        if method != "POST":
            return 405, b""
        if id != held:
            return 409, b""
        if (serial := json.loads(body)["serial"]) in versions:
            return 422, b""
        versions[serial] = body
        return 200, b""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        url, server = urlsplit(self.path), self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name, *rest = url.path.split("/state/", 1)[-1].split("/")
        with server.turn:
            server.requests.append((self.command, url.path, self.headers))
            if server.failures:
                server.failures -= 1
                status, reply = 503, b""
            elif self.headers["Authorization"] != "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode():
                status, reply = 401, b""
            else:
                status, reply = server.answer(self.command, name, rest, parse_qs(url.query).get("ID", [None])[0], body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_DELETE = handle_any

    def log_message(self, *arguments):
        pass
