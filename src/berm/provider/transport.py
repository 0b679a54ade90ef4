"""How to reach an API: trust, client certificates and proxies."""

import ipaddress
import ssl
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from msgspec import Struct

from berm.diagnostics import failure
from berm.paths import local_path


class Proxies(Struct, frozen=True):
    http: str = ""
    https: str = ""
    exceptions: str = ""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Proxies":
        names = ("http_proxy", "https_proxy", "no_proxy")
        return cls(*(environment.get(name.upper()) or environment.get(name, "") for name in names))

    def for_url(self, url: str) -> str | None:
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        target = urlsplit(url)
        proxy = self.https if target.scheme == "https" else self.http
        if not proxy or proxy_bypass_environment(target.netloc, {"no": self.exceptions.replace("*.", ".")}):
            return None
        for exception in self.exceptions.split(","):
            with suppress(ValueError):
                if ipaddress.ip_address(target.hostname or "") in ipaddress.ip_network(exception.strip(), strict=False):
                    return None
        return proxy if "://" in proxy else f"http://{proxy}"


class Transport(Struct, frozen=True):
    """Certificates and keys are PEM text."""

    authority: str = ""
    certificate: str = ""
    key: str = ""
    insecure: bool = False
    proxies: Proxies = Proxies()
    retries: int = 0  # at least this many, if more than the default
    log: bool = False
    log_file: Path | None = None  # gets a line for each request, whatever `log` says

    def tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cadata=self.authority or None)
        except (ssl.SSLError, TypeError) as problem:
            raise failure("Invalid CA certificate", f"It must be in PEM format: {problem}.") from None
        # Python 3.13 refuses many private CAs that Go and curl accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self.certificate or self.key:
            # The ssl module loads a key only from a file. This one is private to the user.
            with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
                print(self.certificate, self.key, sep="\n", file=file, flush=True)
                try:
                    context.load_cert_chain(file.name, password="")
                except ssl.SSLError as problem:
                    detail = f"The certificate and its unencrypted key must match, and be in PEM format: {problem}."
                    raise failure("Invalid client certificate", detail) from None
        return context


def url_of(root: str, path: Sequence[str], query: Sequence[tuple[str, Any]] = ()) -> str:
    """No text in a segment or a parameter can change which object the URL names."""
    segments = [each.replace(".", "%2E") if each in (".", "..") else quote(each, safe="") for each in path]
    parameters = [(key, str(value).lower() if isinstance(value, bool) else value) for key, value in query]
    return "/".join([root, *segments]) + (f"?{urlencode(parameters, quote_via=quote)}" if query else "")


def read_pem(path_or_contents: str, directory: Path, environment: Mapping[str, str], argument: str) -> str:
    if not path_or_contents or "-----BEGIN" in path_or_contents:
        return path_or_contents
    try:
        # Only comments can hold anything but ASCII, and the ssl module refuses them.
        return local_path(path_or_contents, directory, environment).read_text("ascii", errors="ignore")
    except (OSError, ValueError, RuntimeError) as problem:
        reason = getattr(problem, "strerror", None) or "not a path"
        # A key in another encoding is not a path, and must not be printed as one.
        shown = f" ({path_or_contents})" if len(path_or_contents) < 160 else ""
        detail = f'"{argument}" must be PEM text or the path of a PEM file{shown}: {reason}.'
        raise failure("Cannot read a certificate file", detail, path=(argument,)) from None
