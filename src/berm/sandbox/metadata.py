"""The metadata routes that servers, volumes and snapshots share."""

from collections.abc import Callable

from .api import Call, Reply, Routes
from .errors import ApiError
from .store import Json
from .validation import body


def add_metadata_routes(
    routes: Routes,
    schema: Json,
    *,
    fetch: Callable[[Call, str], Json],
    save: Callable[[Call, Json, Json], object],
    missing: str,
    deleted: int,
) -> None:
    """`missing` is the message for an absent key, and `deleted` the status of a delete."""

    @routes("GET", "/{id}/metadata")
    def index(call: Call, id: str) -> Json:
        return {"metadata": fetch(call, id)["metadata"]}

    @routes("PUT", "/{id}/metadata")
    def replace(call: Call, id: str) -> Json:
        save(call, fetch(call, id), body(call, "metadata", schema))
        return index(call, id)

    @routes("POST", "/{id}/metadata")
    def merge(call: Call, id: str) -> Json:
        document = fetch(call, id)
        save(call, document, document["metadata"] | body(call, "metadata", schema))
        return index(call, id)

    @routes("GET", "/{id}/metadata/{key}")
    def show(call: Call, id: str, key: str) -> Json:
        if key not in (metadata := fetch(call, id)["metadata"]):
            raise ApiError(404, missing.format(id=id, key=key))
        return {"meta": {key: metadata[key]}}

    @routes("PUT", "/{id}/metadata/{key}")
    def update(call: Call, id: str, key: str) -> Json:
        document, item = fetch(call, id), body(call, "meta", schema)
        if list(item) != [key]:
            raise ApiError(400, "Request body and URI mismatch")
        save(call, document, document["metadata"] | item)
        return {"meta": item}

    @routes("DELETE", "/{id}/metadata/{key}")
    def delete(call: Call, id: str, key: str) -> Reply:
        show(call, id, key)
        document = fetch(call, id)
        save(call, document, {name: value for name, value in document["metadata"].items() if name != key})
        return Reply(deleted)
