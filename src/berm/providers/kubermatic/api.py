"""KKP's REST API: its errors, and reads that are shared between the objects that need them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from berm.provider.batching import Batcher, Memo
from berm.provider.errors import CallError, Refusal, unless_missing
from berm.provider.fields import Data
from berm.provider.http import HttpClient, Response
from berm.provider.transport import url_of
from berm.providers.kubermatic.settings import Settings
from berm.values import dump_json

Route = tuple[str, ...]  # a path below /api
Query = Sequence[tuple[str, Any]]

PROJECTS = ("v1", "projects")

_NOT_KKP = 'This is not a reply of the KKP API. Check "host", and any proxy or login page in front of it.'
_ADVICE = {
    400: "Correct the configuration as that says, and apply again.",
    401: 'The token is wrong or has expired. Put a new one in KUBERMATIC_TOKEN, "token" or the file at "token_path".',
    403: "Check that this is the right token, and that its user has the role in the project that this takes.",
    404: "Check the ID, and that nothing else has deleted the object.",
    409: "If the name is taken, choose another or import that object. Otherwise, try again.",
}
_SERVER_ADVICE = "Try again. If it lasts, show this to the administrator of the KKP installation."


class Api:
    def __init__(self, settings: Settings) -> None:
        self.host = settings.host
        self.projects_of_clusters: dict[str, str] = {}  # those seen in this run
        self._token = settings.token
        self._client = HttpClient(settings.transport)
        self._facts: Memo[tuple[Route, Query], Any] = Memo()
        self._batchers: dict[Route, Batcher[str, Data]] = {}

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, method: str, route: Route, body: Data | None, query: Query, repeatable: bool) -> Response:
        headers = {"Authorization": f"Bearer {self._token}", "Accept": "application/json, */*"}
        if body is not None:
            headers["Content-Type"] = "application/json"
        url, payload = url_of(f"{self.host}/api", route, query), None if body is None else dump_json(body)
        response = await self._client.send(method, url, headers, payload, repeatable=repeatable)
        if response.status >= 300:
            raise _refusal(response.hiding(self._token))
        return response

    def _foreign(self, response: Response) -> CallError:
        page = msgspec.structs.replace(response, status=500).hiding(self._token).text
        # Other text than a page may be a reply that was cut short, and hold a secret.
        shown = f"a web page: {page}" if _is_page(response) else "something that berm cannot read."
        return CallError(
            f"{response.request} answered {response.status} with {shown}\n\n{_NOT_KKP}",
            uncertain=response.request.startswith("POST"),
        )

    async def call(self, method: str, route: Route, body: Data | None = None, *, repeatable: bool = False) -> Data:
        """A POST is sent just once, unless it is `repeatable`."""
        response = await self._send(method, route, body, (), repeatable or method != "POST")
        document = response.json()
        if not document and (method != "DELETE" or _is_page(response)):
            raise self._foreign(response)
        return document

    async def download(self, route: Route) -> str:
        response = await self._send("GET", route, None, (), True)
        if _is_page(response) or not response.body:
            raise self._foreign(response)
        return response.body.decode(errors="replace")

    async def listed(self, route: Route, query: Query = ()) -> list[Data]:
        return (await self.listed_so_far(route, query))[0]

    async def listed_so_far(self, route: Route, query: Query = ()) -> tuple[list[Data], str]:
        """The objects, and why there may be more: a list of clusters leaves out those of a seed that is down."""
        response = await self._send("GET", route, None, query, True)
        try:
            if route[-1] == "clusters":
                found = msgspec.json.decode(response.body, type=_Clusters)
                return found.clusters or [], found.errorMessage or ""
            return msgspec.json.decode(response.body, type=list[Data] | None) or [], ""
        except (ValueError, RecursionError):
            raise self._foreign(response) from None

    async def catalog(self, route: Route, query: Query = ()) -> list[Data]:
        """A list that is read once in a run."""
        found: list[Data] = await self._facts.get((route, tuple(query)), lambda: self.listed(route, query))
        return found

    async def user(self) -> Data:
        """Whose token this is."""
        found: Data = await self._facts.get((("v1", "me"), ()), lambda: self.call("GET", ("v1", "me")))
        return found

    async def pick(self, collection: Route, id: str) -> Data | None:
        """An object of a kind that the API shows only in lists."""
        return await self._batcher(collection, fewest=1).get(id)

    async def fetch(self, collection: Route, id: str) -> Data | None:
        """Several objects at once come from one list. Only the object's own 404 shows that it is gone."""
        listed = await self._batcher(collection, fewest=2).get(id)
        return listed or await unless_missing(self.call("GET", (*collection, id)))

    def _batcher(self, collection: Route, fewest: int) -> Batcher[str, Data]:
        if collection not in self._batchers:
            self._batchers[collection] = Batcher(partial(self._load, collection, fewest))
        return self._batchers[collection]

    async def _load(self, collection: Route, fewest: int, ids: list[str]) -> dict[str, Data]:
        found = await unless_missing(self.listed(collection)) if len(ids) >= fewest else None
        return {str(each.get("id")): each for each in found or ()}


class _Clusters(msgspec.Struct):
    clusters: list[Data] | None
    errorMessage: str | None = None


def _is_page(response: Response) -> bool:
    return response.body.lstrip().startswith(b"<")


def _refusal(response: Response) -> Refusal:
    fault = response.json().get("error")
    if isinstance(fault, dict) and isinstance(fault.get("message"), str):
        details = fault["details"] if isinstance(fault.get("details"), list) else []
        message = " ".join([fault["message"], *map(str, details)])
        advice, missing = _ADVICE.get(response.status, _SERVER_ADVICE), response.status == 404
    else:
        message, missing = response.text, False
        advice = _ADVICE[response.status] if response.status in (401, 403) and not message else _NOT_KKP
    return response.refusal(message, response.headers.get("X-Request-Id", ""), missing=missing, advice=advice)
