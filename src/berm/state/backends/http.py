"""The http backend: one document at a URL, and a lock at another."""

import re
import time
from base64 import b64encode
from codecs import BOM_UTF8
from hashlib import md5
from urllib.parse import quote, unquote

import msgspec
import urllib3

from berm.config.module_addresses import without_secrets
from berm.diagnostics import BermError, failure
from berm.state import holder
from berm.state.backends import Surroundings
from berm.state.backends.settings import Settings, from_environment, invalid
from berm.state.storage import FAILED, Backend, LockInfo, Storage, lock_lost, overtaken
from berm.version import __version__

_DEFAULTS = {"update_method": "POST", "lock_method": "LOCK", "unlock_method": "UNLOCK"}
_RETRIES = {"retry_max": 2, "retry_wait_min": 1, "retry_wait_max": 30}
_TAKEN = (409, 423)
_REDIRECTS = 10
_TOKEN = r"[A-Za-z0-9_-]+"


def connect(given: Settings, surroundings: Surroundings) -> Backend:
    variables = from_environment(
        "http", surroundings.environment, "TF_HTTP_", skipping="headers skip_cert_verification"
    )
    settings: Settings = _DEFAULTS | _RETRIES | variables | given
    if "address" not in settings:
        raise invalid('The http backend needs "address", or the variable TF_HTTP_ADDRESS.')
    for name in settings.keys() & {"address", "lock_address", "unlock_address"}:
        if not re.fullmatch(r"https?://[^\s/?#]+([/?]\S*)?", settings[name]):
            raise invalid(f'"{name}" must be an HTTP or HTTPS address.')
    for name in _DEFAULTS:
        if not re.fullmatch(_TOKEN, settings[name]):
            raise invalid(f'"{name}" must be an HTTP method, such as POST.')
    for first, second in (("client_certificate_pem", "client_private_key_pem"), ("lock_address", "unlock_address")):
        if (first in settings) != (second in settings):
            raise invalid(f'"{first}" and "{second}" need each other.')
    return _Single(_Document(settings, surroundings))


def _headers(settings: Settings) -> dict[str, str]:
    headers = {"user-agent": f"berm/{__version__}"}
    for name, value in settings.get("headers", {}).items():
        if not (re.fullmatch(_TOKEN, name) and value.strip() and value.isascii() and value.isprintable()):
            raise invalid(f'The header "{name}" needs a plain name, and a value of printable ASCII.')
        if name.lower() in ("content-type", "content-md5", *["authorization"] * ("username" in settings)):
            raise invalid(f'berm sets the header "{name}" itself.')
        headers[name.lower()] = value
    if "username" in settings:
        headers["authorization"] = _basic(f"{settings['username']}:{settings.get('password', '')}")
    return headers


def _basic(login: str) -> str:
    return "Basic " + b64encode(login.encode()).decode()


def _checksum(data: bytes) -> str:
    return b64encode(md5(data, usedforsecurity=False).digest()).decode()


class _Stamp(msgspec.Struct, frozen=True):
    """Tells versions apart, also on a server that stores the JSON in a spelling of its own."""

    lineage: str = ""
    serial: int = 0


def _stamp(document: bytes) -> _Stamp:
    try:
        return msgspec.json.decode(document.removeprefix(BOM_UTF8), type=_Stamp)
    except ValueError:
        return _Stamp()


class _Document(Storage):
    def __init__(self, settings: Settings, surroundings: Surroundings) -> None:
        self.name = without_secrets(settings["address"]).replace("***@", "")
        if "?" in self.name:  # the hidden parameters may be what names the state
            self.name += "#" + _checksum(settings["address"].partition("?")[2].encode())[:6]
        self.lockable = "lock_address" in settings
        self._settings = settings
        self._surroundings = surroundings
        self._headers = _headers(settings)
        self._pools: dict[tuple[str | None, bool], urllib3.PoolManager] = {}
        self._info: LockInfo = {}
        self._refused = False
        self._known: set[_Stamp] = set()  # what this run has read or written
        self._attempted = b""  # a write that failed may still have arrived

    def _pool(self, url: str) -> urllib3.PoolManager:
        proxy, secure = key = self._surroundings.proxy(url, self._surroundings.environment), url.startswith("https:")
        if key not in self._pools:
            get = self._settings.get
            options: Settings = {}
            insecure = get("skip_cert_verification", False)
            pems = [get(f"client_{name}_pem", "") for name in ("ca_certificate", "certificate", "private_key")]
            if secure or insecure or any(pems):  # loading the system's authorities takes a while
                context = self._surroundings.tls(pems[0], pems[1], pems[2], insecure)
                options = {"ssl_context": context, "cert_reqs": context.verify_mode}
            if insecure:
                urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            if proxy:
                login = urllib3.util.parse_url(proxy).auth
                headers = {"Proxy-Authorization": _basic(unquote(login))} if login else None
                self._pools[key] = urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
            else:
                self._pools[key] = urllib3.PoolManager(**options)
        return self._pools[key]

    def _send(self, method: str, url: str, body: bytes | None = None) -> urllib3.BaseHTTPResponse:
        settings, attempt = self._settings, 0
        while True:
            last = attempt >= settings["retry_max"]
            try:
                reply = self._follow(method, url, body)
                if last or not (reply.status == 429 or (reply.status >= 500 and reply.status != 501)):
                    return reply
            except urllib3.exceptions.HTTPError as problem:
                if last or isinstance(problem, (urllib3.exceptions.SSLError, ValueError)):
                    cause = "the address is malformed" if isinstance(problem, ValueError) else problem
                    raise failure(FAILED, without_secrets(f"{method} {url} failed: {cause}")) from None
            time.sleep(min(settings["retry_wait_min"] * 2**attempt, settings["retry_wait_max"]))
            attempt += 1

    def _follow(self, method: str, url: str, body: bytes | None) -> urllib3.BaseHTTPResponse:
        """Another origin gets no header and no body. A write is never turned into a GET, which would seem to work."""
        from urllib.parse import urljoin

        first = urllib3.util.parse_url(url)
        headers = ({"authorization": _basic(unquote(first.auth))} if first.auth else {}) | self._headers
        if body:
            headers |= {"content-type": "application/json", "content-md5": _checksum(body)}
        for _ in range(_REDIRECTS):
            timeout = urllib3.Timeout(connect=15, read=300)
            reply = self._pool(url).urlopen(
                method, url, redirect=False, body=body, headers=headers, retries=False, timeout=timeout
            )
            if not (location := reply.get_redirect_location()):
                break
            url = urljoin(url, location)
            target = urllib3.util.parse_url(url)
            foreign = (target.scheme, target.netloc) != (first.scheme, first.netloc)
            if (body and (foreign or reply.status < 307)) or (first.scheme, target.scheme) == ("https", "http"):
                break
            headers = {} if foreign else headers
        return reply

    def _refusal(self, action: str, reply: urllib3.BaseHTTPResponse) -> BermError:
        # The body is left out: an error page may repeat the state or the login.
        advice = ' Check "username" and "password", and their rights.' * (reply.status in (401, 403))
        if location := reply.get_redirect_location():
            advice = f" It points to {without_secrets(location)}: use that address."
        return failure(FAILED, f"Asked to {action} {self.name}, the server answered {reply.status}.{advice}")

    def read(self) -> bytes:
        document = self._fetch()
        self._known.add(_stamp(document))
        return document

    def _fetch(self) -> bytes:
        reply = self._send("GET", self._settings["address"])
        if reply.status in (204, 404):
            return b""
        if reply.status != 200:
            raise self._refusal("read", reply)
        return reply.data

    def write(self, document: bytes) -> None:
        url = self._settings["address"]
        if self._info:
            # The ID lets the server refuse a holder that has lost its lock, but not every server does.
            url += f"{'&' if '?' in url else '?'}ID={quote(self._info['ID'])}"
            present = self._fetch()
            if _stamp(present) not in self._known and not (present and present == self._attempted):
                self._refused = True
                raise overtaken(self.name)
        self._attempted = document
        reply = self._send(self._settings["update_method"], url, document)
        if reply.status in _TAKEN and self._info:
            self._refused = True
            raise lock_lost(self.name)
        # GitLab refuses a serial that it has, as it does when an attempt worked and its reply was lost.
        if reply.status not in (200, 201, 204) and not (reply.status == 422 and self._fetch() == document):
            raise self._refusal("write", reply)
        self._known.add(_stamp(document))

    def holds(self, id: str) -> bool:
        return not self._refused

    def lock(self, info: LockInfo) -> LockInfo | None:
        reply = self._send(self._settings["lock_method"], self._settings["lock_address"], holder.format_info(info))
        if reply.status in _TAKEN:
            other = holder.parse_info(reply.data)
            if other.get("ID") != info["ID"]:
                if other.get("Info") == info["Info"]:  # GitLab echoes the request for all that it does not keep
                    return {name: value for name, value in other.items() if name in ("ID", "Who", "Created")}
                return other
        elif reply.status != 200:
            raise self._refusal("lock", reply)
        self._info, self._refused = info, False
        return None

    def unlock(self, id: str) -> bool:
        info, self._info = self._info or holder.describe(id, "", self.name), {}
        if self._refused:  # a server that ignores the ID would release another run's lock
            return False
        reply = self._send(self._settings["unlock_method"], self._settings["unlock_address"], holder.format_info(info))
        if reply.status != 200 and reply.status not in _TAKEN:
            raise self._refusal("unlock", reply)
        return reply.status == 200

    def earlier(self, serial: int) -> bytes:
        address, mark, query = self._settings["address"].partition("?")
        reply = self._send("GET", f"{address.rstrip('/')}/versions/{serial}{mark}{query}")
        if reply.status >= 500:
            raise self._refusal(f"read serial {serial} of", reply)
        return reply.data if reply.status == 200 else b""


class _Single(Backend):
    has_workspaces = False

    def __init__(self, document: _Document) -> None:
        self._document = document

    def _storage(self, workspace: str) -> Storage:
        if workspace != "default":
            raise failure("Workspaces not supported", "The http backend has one state. Give each its own address.")
        return self._document

    def _names(self) -> list[str]:
        return []

    def delete(self, workspace: str) -> None:
        self._storage(workspace)
