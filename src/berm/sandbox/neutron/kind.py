"""What all Neutron resources do alike: checking, policy, quota, ownership and revisions."""

import copy
from collections.abc import Mapping

from ..api import Context, new_id, shown
from ..errors import ApiError
from ..quotas import UNLIMITED, Quotas
from ..store import Json, Table
from ..tables import EVERYONE, QOS_POLICIES, audience
from .fields import REQUIRED, UNSET, Field, Invalid, computed, forbidden, malformed, text

QUOTAS = Quotas(
    "network",
    {"network": 1000, "subnet": 1000, "subnetpool": UNLIMITED, "port": 10_000, "router": 1000, "floatingip": 2000}
    | {"security_group": 1000, "security_group_rule": 20_000},
)
NOT_FOUND = {
    "network": ("NetworkNotFound", "Network {} could not be found."),
    "subnet": ("SubnetNotFound", "Subnet {} could not be found."),
    "subnetpool": ("SubnetPoolNotFound", "Subnet pool {} could not be found."),
    "port": ("PortNotFound", "Port {} could not be found."),
    "router": ("RouterNotFound", "Router {} could not be found"),
    "floatingip": ("FloatingIPNotFound", "Floating IP {} could not be found"),
    "security_group": ("SecurityGroupNotFound", "Security group {} does not exist"),
    "security_group_rule": ("SecurityGroupRuleNotFound", "Security group rule {} does not exist"),
    "address_group": ("AddressGroupNotFound", "Address group {} could not be found."),
    "policy": ("QosPolicyNotFound", "QoS policy {} could not be found."),
}
STANDARD_FIELDS = {
    "id": computed(),
    "project_id": Field(text, update=False),
    "tenant_id": Field(text, update=False),
    "description": Field(text, ""),
    "tags": computed([]),
    "created_at": computed(),
    "updated_at": computed(),
    "revision_number": computed(0),
}


def can_see(context: Context, document: Json) -> bool:
    return context.caller.admin or not {EVERYONE, context.caller.project_id}.isdisjoint(audience(document))


def visible(context: Context, table: Table, id: str) -> Json | None:
    document = context.store.get(table, id)
    return document if document and can_see(context, document) else None


def fetch(context: Context, table: Table, id: str) -> Json:
    if not (document := visible(context, table, id)):
        kind, message = NOT_FOUND[table.name]
        raise ApiError(404, message.format(id), kind)
    return document


def touch(context: Context, table: Table, document: Json) -> Json:
    """Store a changed object as a new revision."""
    document["revision_number"] += 1
    document["updated_at"] = context.timestamp()
    return context.store.put(table, document)


def check_quota(context: Context, project_id: str, table: Table, more: int) -> None:
    if project_id and QUOTAS.exceeded(context, project_id, {table.name: more}):
        raise ApiError(409, f"Quota exceeded for resources: ['{table.name}'].", "OverQuota")


def check_qos_policy(context: Context, given: Json) -> None:
    if given.get("qos_policy_id"):
        fetch(context, QOS_POLICIES, given["qos_policy_id"])


class Kind:
    """A resource type. Subclasses declare their fields and override the hooks that need real behaviour."""

    table: Table
    path = ""  # the plural with hyphens, unless given
    plural = ""
    indexed_filters: tuple[str, ...] = ()  # besides the ID and the name, the most selective first
    not_filters: tuple[str, ...] = ()  # besides the two times
    admin_only = False
    tagged = True

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self.name = self.table.name
        self.plural = self.plural or f"{self.name}s"
        self.path = self.path or self.plural.replace("_", "-")
        self.fields = {**STANDARD_FIELDS, **fields}
        if not self.tagged:
            del self.fields["tags"]
        self.filters = self.fields.keys() - {"created_at", "updated_at", *self.not_filters}
        self._secrets = [name for name, field in self.fields.items() if field.secret]

    def complete(self, context: Context, document: Json, given: Json) -> None:
        """Check and fill in a new object before it is stored."""

    def change(self, context: Context, document: Json, changes: Json) -> None:
        """Check changes and apply them to the object."""
        document.update(changes)

    def release(self, context: Context, document: Json) -> None:
        """Refuse a deletion, or remove what goes with the object."""

    def derived(self, context: Context, document: Json) -> Json:
        """The attributes that are read from other objects."""
        return {}

    def before_listing(self, context: Context) -> None:
        """Make what the service makes on first sight of a project."""

    def view(self, context: Context, document: Json) -> Json:
        view = shown(document) | self.derived(context, document)
        for name in () if context.caller.admin else self._secrets:
            view.pop(name, None)
        return view

    def create(self, context: Context, body: Json) -> Json:
        given = self._checked(body, creating=True)
        project_id = str(given.get("project_id", given.get("tenant_id", context.caller.project_id)))
        if given.get("tenant_id", project_id) != project_id:
            raise malformed("'project_id' and 'tenant_id' do not match")
        if not context.caller.acts_for(project_id):
            raise malformed(
                "Specifying 'project_id' other than the authenticated project in request is not allowed for the "
                "current user."
            )
        self._authorize(context, "create", [name for name in given if given[name] != self.fields[name].default])
        check_quota(context, project_id, self.table, 1)
        check_qos_policy(context, given)
        document = self.blank(context, project_id) | given
        self.complete(context, document, given)
        return context.store.put(self.table, document)

    def create_all(self, context: Context, bodies: list[Json]) -> list[Json]:
        return [self.create(context, body) for body in bodies]

    def blank(self, context: Context, project_id: str) -> Json:
        document = {"id": new_id(), "project_id": project_id, "tenant_id": project_id}
        for name, field in self.fields.items():
            if field.default not in (UNSET, REQUIRED):
                document[name] = copy.copy(field.default)
        return document | dict.fromkeys(("created_at", "updated_at"), context.timestamp())

    def update(self, context: Context, id: str, body: Json) -> Json:
        changes = self._checked(body, creating=False)
        document = self.writable(context, id, "update")
        self._authorize(context, "update", list(changes))
        check_qos_policy(context, changes)
        self.change(context, document, changes)
        return touch(context, self.table, document)

    def delete(self, context: Context, id: str) -> None:
        document = self.writable(context, id, "delete")
        self._authorize(context, "delete", [])
        self.release(context, document)
        context.store.delete(self.table, id)

    def writable(self, context: Context, id: str, verb: str) -> Json:
        document = fetch(context, self.table, id)
        if not context.caller.owns(document):
            raise forbidden(f"{verb}_{self.name}")
        return document

    def _authorize(self, context: Context, verb: str, attributes: list[str]) -> None:
        restricted = [name for name in attributes if self.fields[name].admin]
        if (restricted or self.admin_only) and not context.caller.admin:
            raise forbidden(f"{verb}_{self.name}", *restricted)

    def _checked(self, body: Json, *, creating: bool) -> Json:
        if unknown := [name for name in body if name not in self.fields]:
            raise malformed(f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        given = {}
        for name, field in self.fields.items():
            if name not in body:
                if creating and field.default is REQUIRED:
                    raise malformed(f"Failed to parse request. Required attribute '{name}' not specified")
            elif field.check and (field.create if creating else field.update):
                try:
                    given[name] = field.check(body[name])
                except Invalid as reason:
                    raise malformed(f"Invalid input for {name}. Reason: {reason}.") from None
            elif creating:
                raise malformed(f"Attribute '{name}' not allowed in POST")
            else:
                raise malformed(f"Cannot update read-only attribute {name}")
        return given
