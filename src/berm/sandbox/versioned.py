"""What Nova and Cinder have in common: microversions, fault bodies, policy refusals, links and actions."""

import re
from collections.abc import Mapping
from typing import TypeVar

from .api import Call, Context, Routes, Service, is_count
from .errors import ApiError, NotServed
from .listing import page_size
from .store import Json, Table

MICROSECONDS = ".000000"  # how most of their timestamps end
FAULTS = {400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest", 413: "overLimit"}

_Action = TypeVar("_Action")


class VersionedService(Service):
    def __init__(self, type: str, major: int, minors: range, *modules: Routes, legacy_header: str = "") -> None:
        self.type, self.major, self.minors, self.legacy_header = type, major, minors, legacy_header
        self.oldest, self.newest = f"{major}.{minors[0]}", f"{major}.{minors[-1]}"
        super().__init__(*modules)

    def begin(self, call: Call, path: list[str], headers: dict[str, str]) -> list[str]:
        call.version = self._negotiate(call.request.headers)
        headers["OpenStack-API-Version"] = f"{self.type} {self.major}.{call.version}"
        headers["Vary"] = ", ".join(filter(None, ["OpenStack-API-Version", self.legacy_header]))
        headers["x-compute-request-id"] = headers["x-openstack-request-id"]
        if self.legacy_header:
            headers[self.legacy_header] = f"{self.major}.{call.version}"
        if len(path) > 1 and re.fullmatch("[0-9a-f]{32}", path[1]):  # the project in a URL is optional
            if call.caller.project_id != path[1]:
                raise ApiError(400, "Malformed request url")
            return [path[0], *path[2:]]
        return path

    def _negotiate(self, headers: Mapping[str, str]) -> int:
        asked = headers.get(self.legacy_header.lower(), self.oldest)
        for offer in headers.get("openstack-api-version", "").split(","):
            service, _, version = offer.strip().partition(" ")
            if service.lower() == self.type:
                asked = version.strip()
        if asked == "latest":
            return self.minors[-1]
        if not (parts := re.fullmatch(r"([1-9][0-9]{0,8})\.([1-9][0-9]{0,8}|0)", asked)):
            raise ApiError(
                400, f"API Version String {asked} is of invalid format. Must be of format MajorNum.MinorNum."
            )
        if int(parts[1]) != self.major or int(parts[2]) not in self.minors:
            raise ApiError(
                406,
                f"Version {asked} is not supported by the API. Minimum is {self.oldest} and maximum is {self.newest}.",
            )
        return int(parts[2])

    def describe(self, call: Call, path: str, updated: str) -> Json:
        """This API's entry in the version discovery documents."""
        return {
            "id": f"v{self.oldest}",
            "status": "CURRENT",
            "version": self.newest,
            "min_version": self.oldest,
            "updated": updated,
            "links": [{"rel": "self", "href": f"{call.root}/{path}/"}],
        }

    def error_body(self, error: ApiError) -> Json:
        fault: Json = {"code": error.status, "message": error.message}
        if error.status == 413:
            fault["retryAfter"] = "0"
        return {FAULTS.get(error.status, "computeFault"): fault}


def require(allowed: bool, rule: str) -> None:
    if not allowed:
        raise ApiError(403, f"Policy doesn't allow {rule} to be performed.")


def require_version(call: Call, version: int) -> None:
    if call.version < version:
        raise ApiError(404, "The resource could not be found.")


def owned(context: Context, table: Table, id: str, label: str, status: int = 404) -> Json:
    """Another project's object is reported just as a missing one is."""
    document = context.store.get(table, id)
    if not (document and context.caller.owns(document)):
        raise ApiError(status, f"{label} {id} could not be found.")
    return document


def links(call: Call, version: str, path: str) -> list[Json]:
    return [{"rel": "self", "href": f"{call.root}/{version}/{path}"}, bookmark(call, path)]


def bookmark(call: Call, path: str) -> Json:
    return {"rel": "bookmark", "href": f"{call.root}/{path}"}


def count_parameter(call: Call, name: str) -> int:
    text = call.parameter(name) or "0"
    if not is_count(text):
        raise ApiError(400, f"{name} param must be an integer")
    return int(text)


def limit_of(call: Call) -> int:
    return page_size(call, count_parameter(call, "limit"))


def requested_action(call: Call, actions: Mapping[str, _Action]) -> tuple[_Action, str]:
    content = call.json()
    if not (isinstance(content, dict) and len(content) == 1):
        raise ApiError(400, "Malformed request body")
    (name,) = content
    if name not in actions:
        raise NotServed(f"the action {name!r}")
    return actions[name], name
