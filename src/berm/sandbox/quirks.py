"""The ways in which the sandbox can play an awkward cloud. Each wraps the services, which know nothing of it."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from . import distortions
from .api import Context, Handle, Options, Reply, Request, Step, segments
from .errors import SandboxError
from .nova import boot, groups
from .store import Json
from .tables import SERVERS

LOST = 0  # the status of a reply that is never sent
TINY_PAGE = 2
SHORT_LIFETIME = 3.0
RETRIES_AWAITED = 10_000
VERSION_HEADERS = ("openstack-api-version", "x-openstack-nova-api-version")

Edit = Callable[[Any, str], Any]  # takes a value in a body, and the key that it stands under


class Behaviour:
    """What quirks may change: the options, the delayed steps by name, and the way a request is handled."""

    def __init__(self, options: Options, steps: dict[str, Step], quirks: Iterable[str]) -> None:
        self.options, self.steps = options, dict(steps)
        self.layers: list[Callable[[Handle, Request], Reply]] = []
        self.awaited: deque[int] = deque(maxlen=RETRIES_AWAITED)  # the requests that were disturbed
        names = set(quirks)
        if unknown := sorted(names - QUIRKS.keys()):
            raise SandboxError(f'The sandbox has no quirk "{unknown[0]}". Its quirks are {", ".join(QUIRKS)}.')
        self.disturbances: list[Disturbance] = []
        for name, install in QUIRKS.items():
            if name in names:
                install(self)
        if self.disturbances:
            self.layers.append(self._disturb)

    def around(self, handle: Handle) -> Handle:
        for layer in self.layers:
            handle = partial(layer, handle)
        return handle

    def _disturb(self, handle: Handle, request: Request) -> Reply:
        """A request that is sent again gets through, so that one retry is enough whatever the mix of quirks."""
        key = hash((request.method, request.path, str(request.query), request.content))
        if key in self.awaited:
            self.awaited.remove(key)
            return handle(request)
        for disturbance in self.disturbances:
            if reply := disturbance.answer(handle, request):
                self.awaited.append(key)
                return reply
        return handle(request)


class Disturbance:
    """Answers in the cloud's place for one in each `period` requests."""

    def __init__(self, period: int, status: int, page: str = "", headers: dict[str, str] | None = None) -> None:
        self._period, self._reply = period, Reply(status, page, headers or {})
        self._seen = 0

    def answer(self, handle: Handle, request: Request) -> Reply | None:
        self._seen += 1
        return None if self._seen % self._period else self._reply


class LostReply(Disturbance):
    """Counts only changes, and makes them."""

    def answer(self, handle: Handle, request: Request) -> Reply | None:
        if request.method in ("GET", "HEAD") or request.path.endswith("/auth/tokens"):
            return None
        if reply := super().answer(handle, request):
            handle(request)
        return reply


def _service(request: Request) -> str:
    return "".join(segments(request.path)[:1])


def _edited(value: Any, edit: Edit) -> Any:
    if isinstance(value, dict):
        return {key: edit(_edited(item, edit), key) for key, item in value.items()}
    return [_edited(item, edit) for item in value] if isinstance(value, list) else value


def _editing(edit: Edit, *services: str) -> Callable[[Behaviour], None]:
    def layer(handle: Handle, request: Request) -> Reply:
        reply = handle(request)
        if reply.status < 300 and _service(request) in services:
            reply.body = _edited(reply.body, edit)
        return reply

    return lambda behaviour: behaviour.layers.append(layer)


def _setting(**options: Any) -> Callable[[Behaviour], None]:
    def install(behaviour: Behaviour) -> None:
        behaviour.options = replace(behaviour.options, **options)

    return install


def _without_microversions(handle: Handle, request: Request) -> Reply:
    """Compute v2.0 is v2.1 at its first microversion, under another URL."""
    current, legacy = f"{request.origin}/compute/v2.1", f"{request.origin}/compute/v2"

    def edit(value: Any, name: str) -> Any:
        if name in ("url", "href") and isinstance(value, str):
            return value.replace(current, legacy)
        if name == "versions" and isinstance(value, list) and is_compute:
            return [edit(version, "version") for version in value]
        if name == "version" and isinstance(value, dict) and "min_version" in value and is_compute:
            return value | {"id": "v2.0", "status": "SUPPORTED", "version": "", "min_version": ""}
        return value

    if is_compute := _service(request) == "compute":
        path = ["v2.1" if (index, part) == (1, "v2") else part for index, part in enumerate(segments(request.path))]
        headers = {name: value for name, value in request.headers.items() if name not in VERSION_HEADERS}
        request = replace(request, path="/" + "/".join(path), headers=headers)
    reply = handle(request)
    reply.body = _edited(reply.body, edit)
    if is_compute:
        kept = (name for name in reply.headers if name.lower() not in (*VERSION_HEADERS, "vary"))
        reply.headers = {name: reply.headers[name].replace(current, legacy) for name in kept}
    return reply


def _delete_ports_with_servers(behaviour: Behaviour) -> None:
    finish = behaviour.steps["server.delete"]

    def delete(context: Context, id: str) -> None:
        if server := context.store.get(SERVERS, id):
            ports = {port_id: port | {"made": True} for port_id, port in server["ports"].items()}
            context.store.put(SERVERS, server | {"ports": ports})
        finish(context, id)

    behaviour.steps["server.delete"] = delete


def _fail_builds(behaviour: Behaviour) -> None:
    def build(context: Context, id: str, **request: Json) -> None:
        if (server := context.store.get(SERVERS, id)) and server["task_state"] == "scheduling":
            boot.fail(context, server, groups.NO_HOST)

    behaviour.steps["server.build"] = build


def _page(title: str, text: str) -> str:
    """As a proxy in front of the cloud would answer."""
    return f"<html><body><h1>{title}</h1>\n{text}\n</body></html>\n"


_TOO_MANY = _page("429 Too Many Requests", "You have sent too many requests in a given amount of time.")
_UNAVAILABLE = _page("503 Service Unavailable", "No server is available to handle this request.")
_ALL_BUT_IDENTITY = ("compute", "network", "volume", "image", "load-balancer")

QUIRKS: dict[str, Callable[[Behaviour], None]] = {  # applied in this order, however they are given
    "duplicate-groups": _editing(distortions.with_groups_twice, "compute"),
    "reordered-nics": _editing(distortions.with_nics_reversed, "compute"),
    "no-microversions": lambda behaviour: behaviour.layers.append(_without_microversions),
    "empty-strings": _editing(distortions.as_empty_strings, *_ALL_BUT_IDENTITY),
    "floats": _editing(distortions.as_floats, *_ALL_BUT_IDENTITY),
    "tiny-pages": _setting(page_size=TINY_PAGE),
    "short-tokens": _setting(token_lifetime=SHORT_LIFETIME),
    "ports-deleted": _delete_ports_with_servers,
    "server-errors": _fail_builds,
    "rate-limit": lambda behaviour: behaviour.disturbances.append(Disturbance(5, 429, _TOO_MANY, {"Retry-After": "1"})),
    "unavailable": lambda behaviour: behaviour.disturbances.append(Disturbance(4, 503, _UNAVAILABLE)),
    "lost-replies": lambda behaviour: behaviour.disturbances.append(LostReply(2, LOST)),
}
