"""A registry, a web server and a git server in one, over TLS on loopback. It follows the published protocols."""

import datetime
import hashlib
import io
import ipaddress
import json
import os
import random
import ssl
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from openpgp.composed import DetachedSignature, KeyType, SecretKeyParamsBuilder

from berm.install.installed import PLATFORM

OTHER_PLATFORM = "windows_arm64"


def make_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    day = datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .add_extension(x509.BasicConstraints(True, None), True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "certificate.pem"


class SigningKey:
    def __init__(self):
        builder = SecretKeyParamsBuilder().key_type(KeyType.ed25519_legacy()).can_sign(True).can_certify(True)
        self._secret = builder.primary_user_id("test key").generate()
        self.armor = self._secret.to_public_key().to_armored()
        self.id = self._secret.key_id.upper()

    def sign(self, data):
        return DetachedSignature.sign_binary_data(random.SystemRandom(), self._secret, None, "sha256", data).to_bytes()


def zipped(files):
    """A value of the form ("link", target) makes a symbolic link."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry, is_link = zipfile.ZipInfo(name), isinstance(content, tuple)
            entry.external_attr = (0o120777 if is_link else 0o100755) << 16
            archive.writestr(entry, content[1] if is_link else content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                entry.type = {"link": tarfile.SYMTYPE, "hard": tarfile.LNKTYPE, "pipe": tarfile.FIFOTYPE}[content[0]]
                entry.linkname, content = content[1], ""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return buffer.getvalue()


class Request(NamedTuple):
    path: str
    authorization: str | None


class Server(ThreadingHTTPServer):
    """`pages` holds bytes, JSON data, (status, headers, body), or a function of the handler that gives one."""

    request_queue_size = 128  # a connection that finds the queue full waits for a second

    def __init__(self, certificate, key, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(certificate, certificate.with_name("key.pem"))
        self.key, self.folder = key, folder
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"https://{self.host}"
        self.requests = []
        self.pages = {"/.well-known/terraform.json": {"providers.v1": "/providers/", "modules.v1": "../modules"}}
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def finish_request(self, request, address):
        with self._tls.wrap_socket(request, server_side=True) as connection:
            super().finish_request(connection, address)

    def handle_error(self, request, address):
        """Clients hang up on purpose."""

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def paths(self):
        """Those asked for since the last call."""
        paths, self.requests = [request.path for request in self.requests], []
        return paths

    def add_provider(self, name, version, files=None):
        """Returns the download document for this platform, which a test may spoil."""
        type = name.partition("/")[2]
        files = files or {f"terraform-provider-{type}_v{version}": f"{name} {version}", "docs/LICENSE": "text"}
        base, sums = f"/files/{name}/{version}", ""
        for platform in (OTHER_PLATFORM, PLATFORM):
            filename = f"terraform-provider-{type}_{version}_{platform}.zip"
            archive = zipped(files if platform == PLATFORM else {f"terraform-provider-{type}.exe": version})
            self.pages[f"{base}/{filename}"] = archive
            sums += f"{hashlib.sha256(archive).hexdigest()}  {filename}\n"
            system, processor = platform.split("_")
            document = self.pages[f"/providers/{name}/{version}/download/{system}/{processor}"] = {
                "protocols": ["5.0"],
                "os": system,
                "arch": processor,
                "filename": filename,
                "download_url": f"{base}/{filename}",
                "shasum": hashlib.sha256(archive).hexdigest(),
                "shasums_url": f"{self.url}{base}/SHA256SUMS",
                "shasums_signature_url": f"{base}/SHA256SUMS.sig",
                "signing_keys": {"gpg_public_keys": [{"key_id": self.key.id, "ascii_armor": self.key.armor}]},
            }
        self.pages |= {f"{base}/SHA256SUMS": sums.encode(), f"{base}/SHA256SUMS.sig": self.key.sign(sums.encode())}
        listed = self.pages.setdefault(f"/providers/{name}/versions", {"versions": []})
        listed["versions"].append({"version": version, "protocols": ["5.0"]})
        return document

    def add_module(self, name, version, files=None, location=None):
        if files:
            location = f"/files/{name}/{version}.tar.gz"
            self.pages[location] = tarred(files)
        self.pages[f"/modules/{name}/{version}/download"] = (204, {"X-Terraform-Get": location}, b"")
        listed = self.pages.setdefault(f"/modules/{name}/versions", {"modules": [{"versions": []}]})
        listed["modules"][0]["versions"].append({"version": version})

    def git(self, name, *words):
        folder = self.folder / "git" / name
        folder.mkdir(parents=True, exist_ok=True)
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *identity, *words], cwd=folder, env=environment, text=True).strip()

    def commit(self, name, files, tag=None):
        """Adds to the repository at /git/NAME, and returns the commit."""
        self.git(name, "init", "-q", "-b", "main")
        for path, text in files.items():
            (self.folder / "git" / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "git" / name / path).write_text(text)
            self.git(name, "add", path)
        self.git(name, "commit", "-q", "-m", "change")
        if tag:
            self.git(name, "tag", tag)
        return self.git(name, "rev-parse", "HEAD")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(Request(self.path, self.headers["Authorization"]))
        path = self.path.partition("?")[0]
        page = self._git() if path.startswith("/git/") else self.server.pages.get(path, (404, {}, b""))
        page = page(self) if callable(page) else page
        if isinstance(page, dict):
            page = (200, {"Content-Type": "application/json"}, json.dumps(page).encode())
        status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def _git(self):
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(["git", "http-backend"], env=variables, input=sent, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body

    def log_message(self, *details):
        pass
