"""What a service is made of: routes, the request they are given and the reply they return."""

import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from .errors import ApiError
from .store import Json, Store

REGION = "RegionOne"
ZONES = ("nova", "az2")


class Options(msgspec.Struct, frozen=True):
    build_time: float
    token_lifetime: float
    page_size: int


class Caller(msgspec.Struct, frozen=True):
    user_id: str = ""
    project_id: str = ""
    admin: bool = False

    def acts_for(self, project_id: str) -> bool:
        return self.admin or project_id == self.project_id

    def owns(self, document: Json) -> bool:
        return self.acts_for(document["project_id"])


class Context(msgspec.Struct):
    """Who acts on the cloud, and when."""

    store: Store
    options: Options
    caller: Caller
    now: float

    def later(self, step: str, **arguments: Any) -> None:
        """Finish some work after the build time. The step is stored, so it also runs after a restart."""
        self.store.schedule(
            self.now + self.options.build_time, {"name": step, "caller": self.caller, "arguments": arguments}
        )

    def as_admin(self) -> "Context":
        return Context(self.store, self.options, msgspec.structs.replace(self.caller, admin=True), self.now)

    def timestamp(self, ending: str = "Z") -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(self.now)) + ending


class Upload(msgspec.Struct, frozen=True):
    """All that is kept of a binary body."""

    size: int
    md5: str
    sha512: str


class Request(msgspec.Struct, frozen=True):
    method: str
    origin: str
    path: str  # as sent, percent-encoded
    query: dict[str, list[str]]
    headers: Mapping[str, str]  # by lower-case name
    content: bytes | Upload


class Call(Context, kw_only=True):
    request: Request
    root: str  # the service's URL, without a version
    version: int = 0  # the minor part of the microversion
    request_id: str = msgspec.field(default_factory=lambda: f"req-{new_id()}")

    def parameter(self, name: str, default: str = "") -> str:
        return self.request.query.get(name, [default])[-1]

    def flag(self, name: str) -> bool:
        return name in self.request.query and (not self.parameter(name) or truthy(self.parameter(name)))

    def json(self, malformed: str = "Malformed request body", kind: str = "") -> Any:
        content = self.request.content
        try:
            return msgspec.json.decode(content if isinstance(content, bytes) else b"")
        except (ValueError, RecursionError):
            raise ApiError(400, malformed, kind) from None

    def url(self, **replaced: str | None) -> str:
        """This request's URL with some parameters replaced, or removed by None."""
        kept = {name: values for name, values in self.request.query.items() if name not in replaced}
        query = urlencode(kept | {name: [value] for name, value in replaced.items() if value is not None}, doseq=True)
        return self.request.origin + self.request.path + (f"?{query}" if query else "")


class Reply(msgspec.Struct):
    status: int
    body: Json | list[Json] | str | bytes | None = None  # text is an HTML page, and bytes are a file
    headers: dict[str, str] = {}


Handle = Callable[[Request], Reply]
Handler = Callable[..., Reply | Json]  # takes the Call and the path's parameters; a bare body means 200
Step = Callable[..., None]  # takes a Context and the arguments given to `later`
_Handler = TypeVar("_Handler", bound=Handler)
_Step = TypeVar("_Step", bound=Step)


class Route(msgspec.Struct, frozen=True):
    method: str
    pattern: list[str]
    handler: Handler
    public: bool


class Routes:
    """One module's request handlers and delayed steps."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.routes: list[Route] = []
        self.steps: dict[str, Step] = {}

    def __call__(self, method: str, path: str = "", *, public: bool = False) -> Callable[[_Handler], _Handler]:
        def register(handler: _Handler) -> _Handler:
            self.routes.append(Route(method, segments(self.prefix + path), handler, public))
            return handler

        return register

    def step(self, name: str) -> Callable[[_Step], _Step]:
        def register(step: _Step) -> _Step:
            self.steps[name] = step
            return step

        return register


class Service:
    """An API under one path prefix."""

    has_own_login = False  # if so, `begin` finds the caller, and Keystone has no say

    def __init__(self, *modules: Routes) -> None:
        self.steps = {name: step for module in modules for name, step in module.steps.items()}
        self._routes: dict[tuple[str, int], list[Route]] = {}
        routes = [route for module in modules for route in module.routes]
        for route in sorted(routes, key=lambda route: [part.startswith("{") for part in route.pattern]):
            self._routes.setdefault((route.method, len(route.pattern)), []).append(route)

    def match(self, method: str, path: list[str]) -> tuple[Route, list[str]] | None:
        """The route for a path, where a fixed word wins over a `{parameter}`, and the parameters' values."""
        for route in self._routes.get(("GET" if method == "HEAD" else method, len(path)), ()):
            if all(part == word or part[0] == "{" for part, word in zip(route.pattern, path, strict=True)):
                return route, [word for part, word in zip(route.pattern, path, strict=True) if part[0] == "{"]
        return None

    def begin(self, call: Call, path: list[str], headers: dict[str, str]) -> list[str]:
        """Settle what applies to every route, adding to the reply's headers. Returns the path to route by."""
        return path

    def error_body(self, error: ApiError) -> Json:
        return identity_error_body(error)

    def unauthorized_body(self, error: ApiError) -> Json:
        return identity_error_body(error)


def identity_error_body(error: ApiError) -> Json:
    return {"error": {"code": error.status, "message": error.message, "title": HTTPStatus(error.status).phrase}}


def webob_error_body(status: int, explanation: str, detail: str = "\n\n") -> Json:
    """From the web framework, where a service has no error body of its own."""
    title = HTTPStatus(status).phrase
    return {"message": f"{explanation}<br /><br />\n{detail}", "code": f"{status} {title}", "title": title}


def segments(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def new_id() -> str:
    return str(uuid.uuid4())


def is_uuid(value: object) -> bool:
    try:
        return isinstance(value, str) and uuid.UUID(value).hex == value.replace("-", "").lower()
    except ValueError:
        return False


def truthy(value: object) -> bool:
    return str(value).lower() in ("1", "t", "true", "on", "y", "yes")


def is_count(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def instant(text: str) -> datetime:
    """An ISO 8601 time, in UTC unless it says otherwise. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def pick(document: Json, names: Iterable[str]) -> Json:
    return {name: document[name] for name in names if name in document}


def shown(document: Json) -> Json:
    """A document without the fields that only the sandbox needs."""
    return {name: value for name, value in document.items() if name[:1] != "_"}
