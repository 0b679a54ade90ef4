"""What a load balancer and its parts do alike: a change makes the load balancer immutable until it is carried out."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from ..api import Context, new_id, shown
from ..errors import ApiError
from ..quotas import UNLIMITED, Quotas
from ..store import Json, Table
from . import fields as f

QUOTAS = Quotas(
    "load-balancer",
    dict.fromkeys(("loadbalancer", "listener", "pool", "member", "healthmonitor", "l7policy", "l7rule"), UNLIMITED),
)
SETTLE = "loadbalancer.settle"


def forbidden() -> ApiError:
    return ApiError(403, "Policy does not allow this request to be performed.")


def ids(documents: Iterable[Json]) -> list[Json]:
    return [{"id": document["id"]} for document in documents]


class Part:
    """Subclasses declare their fields and override the hooks that need real behaviour."""

    by_table: ClassVar[dict[str, "Part"]] = {}
    table: Table
    title: str  # in messages
    argument: str  # what messages call the request's body
    key = ""  # the table's name, unless given
    plural = ""
    parent: "tuple[Part, str] | None" = None  # and the stored field that names it
    nested = False  # whether its URL is under its parent's
    unshown: tuple[str, ...] = ()

    def __init__(self, fields: Mapping[str, f.Field]) -> None:
        self.fields = {**f.COMMON, **fields}
        self.key = self.key or self.table.name
        self.plural = self.plural or f"{self.key}s"
        self.by_table[self.table.name] = self

    def place(self, context: Context, document: Json) -> None:
        """Note in a new object what it belongs to."""

    def check(self, context: Context, document: Json, changes: Json, old: Json | None) -> None:
        """Refuse or complete an object as it is about to be stored."""

    def check_deletion(self, context: Context, document: Json, cascade: bool) -> None:
        """Refuse a deletion."""

    def release(self, context: Context, document: Json) -> None:
        """Undo what other objects hold of one that is gone."""

    def derived(self, context: Context, document: Json) -> Json:
        """The attributes that are read from other objects."""
        return {}

    def view(self, context: Context, document: Json) -> Json:
        view = {name: value for name, value in shown(document).items() if name not in self.unshown}
        return view | self.derived(context, document)

    def fetch(self, context: Context, id: str, parent_id: str | None = None) -> Json:
        document = context.store.get(self.table, id)
        if not document or (self.parent and parent_id not in (None, document[self.parent[1]])):
            raise ApiError(404, f"{self.title} {id} not found.")
        if not context.caller.owns(document):
            raise forbidden()
        return document

    def given(self, body: object, *, creating: bool) -> Json:
        return f.checked(self.fields, body, f"{self.argument}.{self.key}", creating=creating)

    def create(self, context: Context, given: Json) -> Json:
        """A new object, which is not stored yet."""
        document: Json = given | {"id": new_id(), "created_at": context.timestamp(""), "updated_at": None}
        document |= {"provisioning_status": "PENDING_CREATE", "operating_status": "OFFLINE"}
        self.place(context, document)
        if self.parent:
            parent = self.parent[0].fetch(context, document[self.parent[1]])
            document |= {name: parent[name] for name in ("project_id", "_balancer_id")}
        document["tenant_id"] = document["project_id"]
        if QUOTAS.exceeded(context, document["project_id"], {self.table.name: 1}):
            raise ApiError(403, f"Quota has been met for resources: {self.title}")
        return document

    def write(self, context: Context, document: Json, changes: Json, old: Json | None) -> Json:
        """Stores a new or changed object, as part of the change that its load balancer is locked for."""
        self.check(context, document, changes, old)
        return self.mark(context, document, "PENDING_UPDATE" if old else "PENDING_CREATE")

    def mark(self, context: Context, document: Json, status: str) -> Json:
        document["provisioning_status"] = status
        if status != "PENDING_CREATE":
            document["updated_at"] = context.timestamp("")
        context.store.put(self.table, document)
        context.later(SETTLE, table=self.table.name, id=document["id"])
        return document

    def lock(self, context: Context, document: Json) -> None:
        """Marks all that the object belongs to as changing."""
        if self.parent:
            kind, field = self.parent
            kind.hold(context, context.store.load(kind.table, document[field]))

    def hold(self, context: Context, document: Json) -> None:
        self.lock(context, document)
        self.mark(context, document, "PENDING_UPDATE")

    def remove(self, context: Context, document: Json) -> None:
        for kind in self.by_table.values():
            if kind.parent and kind.parent[0] is self:
                for child in context.store.find(kind.table, kind.parent[1], document["id"]):
                    kind.remove(context, child)
        context.store.delete(self.table, document["id"])
        self.release(context, document)

    def settle(self, context: Context, id: str) -> None:
        document = context.store.get(self.table, id)
        if document and document["provisioning_status"] == "PENDING_DELETE":
            self.remove(context, document)
        elif document:
            done = {"provisioning_status": "ACTIVE", "operating_status": "ONLINE", "updated_at": context.timestamp("")}
            context.store.put(self.table, document | done)
