"""Logs in with keystoneauth, whose requests go through berm's HTTP client like all others."""

import asyncio
import io
import re
from http.client import HTTPMessage
from time import time
from types import SimpleNamespace
from typing import Any, cast

import requests
from keystoneauth1 import access as keystone_access
from keystoneauth1 import exceptions, identity
from keystoneauth1.access.service_catalog import ServiceCatalog
from keystoneauth1.session import Session
from msgspec import Struct
from requests.cookies import extract_cookies_to_jar
from urllib3 import HTTPResponse

from berm.diagnostics import BermError, error, failure
from berm.provider.errors import CallError, redact
from berm.provider.fields import Data
from berm.provider.http import USER_AGENT, HttpClient, Response
from berm.provider.wire import UNREADABLE
from berm.providers.openstack.faults import refusal
from berm.providers.openstack.ownership import Identity
from berm.providers.openstack.settings import Access

_SUMMARY = "Cannot log in to OpenStack"
_SOURCES = "in the provider block, in clouds.yaml or with OS_* variables"
_REFUSALS = (400, 401, 403)
_USER = ("user_id", "username", "user_domain_id", "user_domain_name")
_PROJECT = ("project_id", "project_name", "project_domain_id", "project_domain_name")
_SCOPE = (*_PROJECT, "domain_id", "domain_name", "system_scope", "trust_id")
_APPLICATION = ("application_credential_id", "application_credential_name", "application_credential_secret")


class LoginRefusedError(BermError):
    """Keystone turned the credentials down. Many more tries would lock the account."""


class Token(Struct, frozen=True):
    secret: str
    renew_at: float
    identity: Identity
    grant: keystone_access.AccessInfo

    @property
    def catalog(self) -> ServiceCatalog:
        return self.grant.service_catalog


class _Bridge(requests.adapters.BaseAdapter):
    """Used from keystoneauth's thread."""

    def __init__(self, client: HttpClient) -> None:
        self._client = client
        self._loop = asyncio.get_running_loop()
        self.last: Response | None = None

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        body: Any = request.body.encode() if isinstance(request.body, str) else request.body
        headers: Any = {name: value for name, value in request.headers.items() if name != "Accept-Encoding"}
        call = self._client.send(str(request.method), str(request.url), headers, body, repeatable=True)
        self.last = asyncio.run_coroutine_threadsafe(call, self._loop).result()
        response = requests.Response()
        response.status_code, response.reason = self.last.status, self.last.reason
        response.headers.update(self.last.headers)
        # keystoneauth would repeat the request, with its password or token, wherever a redirect points.
        if 300 < self.last.status < 400 and "Location" in response.headers:
            if not (target := self.last.redirection(str(request.url))):
                raise self.last.refusal("", "", advice='If you trust that address, give it in "auth_url".')
            response.headers["Location"] = target
        response.raw = _stream(self.last)
        response.url, response.request = str(request.url), request
        # SAML and Kerberos logins go on through the same connection, with the cookies that they were given.
        response.connection = cast(Any, self)
        extract_cookies_to_jar(response.cookies, request, response.raw)  # type: ignore[no-untyped-call]
        return response

    def close(self) -> None:
        pass


def _stream(reply: Response) -> HTTPResponse:
    headers = HTTPMessage()
    for name, value in reply.headers.items():
        headers.set_raw(name, value)
    original: Any = SimpleNamespace(msg=headers, isclosed=lambda: True)  # where requests looks for cookies
    return HTTPResponse(io.BytesIO(reply.body), preload_content=False, original_response=original)


async def log_in(access: Access, client: HttpClient) -> Token:
    options = _with_domains(access.options)
    url = options.get("auth_url", "").strip().rstrip("/")
    if not url:
        raise failure(_SUMMARY, f'No cloud is named. Set "auth_url" or "cloud" {_SOURCES}, or try "berm -sandbox".')
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", url):
        raise failure(_SUMMARY, '"auth_url" must be a URL such as https://keystone.example.com/v3.', path=("auth_url",))
    bridge = _Bridge(client)
    transport = requests.Session()
    transport.trust_env = False
    transport.adapters.update({"http://": bridge, "https://": bridge})
    session = Session(session=transport, user_agent=USER_AGENT)
    try:
        grant = await asyncio.to_thread(_authenticate, access.method, options | {"auth_url": url}, session)
        return _token(grant, url)
    except CallError as problem:
        detail = problem.detail
    except (exceptions.ClientException, *UNREADABLE) as problem:
        detail = _explain(problem, bridge.last, access.method, options)
    secrets = [str(value) for name, value in options.items() if re.search("(password|secret|token|passcode)$", name)]
    refused = bridge.last and bridge.last.status in _REFUSALS
    raise (LoginRefusedError if refused else BermError)(error(_SUMMARY, redact(detail, secrets)))


def _with_domains(given: Data) -> Data:
    """A plain domain is the user's and the project's, unless they have their own. It is the scope as a last resort."""
    options = dict(given)
    domain = {key: options[f"domain_{key}"] for key in ("id", "name") if f"domain_{key}" in options}
    for owner, name in (("user", "username"), ("project", "project_name")):
        if name in options and not options.keys() & {f"{owner}_domain_id", f"{owner}_domain_name"}:
            for key, value in (domain or {"id": options["default_domain"]}).items():
                options[f"{owner}_domain_{key}"] = value
    if options.keys() & {"project_id", "project_name", "system_scope", "trust_id"}:
        options = {name: value for name, value in options.items() if name not in ("domain_id", "domain_name")}
    if "system_scope" in options:
        options = {name: value for name, value in options.items() if name not in _PROJECT} | {"system_scope": "all"}
    return options


def _authenticate(method: str, options: Data, session: Session) -> keystone_access.AccessInfo:
    def picked(*names: str) -> Data:
        return {name: options[name] for name in names if name in options}

    def require(what: str, *names: str) -> None:
        if not picked(*names):
            raise failure(_SUMMARY, f"No {what} is given for {url}. Set it {_SOURCES}.")

    url = re.sub(r"/v2\.0$", "/v3", options["auth_url"])  # which old RC files name, and Keystone has dropped
    v3_url = url if url.endswith("/v3") else f"{url}/v3"
    plugin: Any
    if method == "password":
        require("user name, token or application credential", "username", "user_id")
        require("password", "password")
        # Any other URL may be of another version, which costs a request to find out.
        password = identity.V3Password if url == v3_url else identity.Password
        plugin = password(url, **picked("password", *_USER, *_SCOPE))
    elif method == "token":
        require("token", "token")
        token = options["token"]
        if not picked(*_SCOPE).keys() - {"project_domain_id", "project_domain_name"}:
            # The token has its scope already, and asking for a new one would lose that.
            headers = {"X-Auth-Token": token, "X-Subject-Token": token}
            reply = session.get(f"{v3_url}/auth/tokens", headers=headers, authenticated=False)
            return keystone_access.create(body=reply.json(), auth_token=token)
        plugin = identity.V3Token(v3_url, token, **picked(*_SCOPE))
    elif method == "v3applicationcredential":
        require("application credential secret", "application_credential_secret")
        user = () if "application_credential_id" in options else _USER
        plugin = identity.V3ApplicationCredential(v3_url, **picked(*_APPLICATION, *user))
    else:
        from keystoneauth1.loading import get_plugin_loader  # slow: it scans every installed package

        loader: Any = get_plugin_loader(method)
        plugin = loader.load_from_options(**picked(*(option.dest for option in loader.get_options())))
    grant: keystone_access.AccessInfo = plugin.get_access(session)
    return grant


def _token(grant: keystone_access.AccessInfo, url: str) -> Token:
    scope = grant.project_id or ("system" if grant.system_scoped else f"domain {grant.domain_id}")
    if not grant.has_service_catalog():
        raise failure(_SUMMARY, f'The login worked, but for no project. Set "tenant_name" or "tenant_id" {_SOURCES}.')
    # From the server's own two times, because the clocks may differ.
    lifetime = (grant.expires - grant.issued).total_seconds() if grant.expires and grant.issued else float("inf")
    is_admin = "admin" in (grant.role_names or ())
    who = Identity(url, scope, grant.project_name or "", grant.user_id or "", is_admin)
    return Token(str(grant.auth_token), time() + 0.9 * lifetime, who, grant)


def _explain(problem: Exception, last: Response | None, method: str, options: Data) -> str:
    if last is None:
        return f'The login method "{method}" cannot be used: {problem}'
    if last.status < 400 or isinstance(problem, exceptions.DiscoveryFailure):
        return f'{last.request} answered {last.status} {last.reason}, but not as Keystone does. Check "auth_url".'
    names = (*_USER, *_SCOPE) if "application" not in method else _APPLICATION[:2]
    tried = ", ".join(f'{name} "{options[name]}"' for name in names if name in options)
    advice = f"Check what is set {_SOURCES}." if last.status in _REFUSALS else 'Check "auth_url".'
    answer = refusal(last, advise=False).detail
    return f'{answer}\n\nberm tried the method "{method}"{tried and f" with {tried}"}. {advice}'
