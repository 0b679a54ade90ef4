"""Users, groups and roles."""

from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    NULLABLE,
    OMITTED,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    SPARSE,
    TRUSTED,
    UNREAD,
    WHOLE_BODY,
    Data,
    Fields,
    block_list,
    boolean,
    string,
    string_list,
    string_map,
)
from berm.provider.rules import fixed, holds, loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.identity.base import (
    DESCRIPTION,
    GROUPS,
    PROJECT,
    ROLES,
    USERS,
    KeystoneResource,
    sought_name,
)
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.search import Search
from berm.providers.openstack.times import check_time, in_utc

_OPTIONS = (
    *("ignore_change_password_upon_first_use", "ignore_lockout_failure_attempts", "ignore_password_expiry"),
    "multi_factor_auth_enabled",
)
_CORE = ("id", "name", "description", "domain_id", "default_project_id", "password_expires_at")
_COMPARISONS = ("lt", "lte", "gt", "gte", "eq", "neq")
_NEVER = "0001-01-01T00:00:00Z"
_BY_NAME: Fields = {"region": REGION, "name": sought_name(REQUIRED), "domain_id": string(DEFAULTED)}


def _extras(user: Data) -> Data:
    return {key: value for key, value in user.items() if key not in _CORE and isinstance(value, str)}


def _check_comparison(text: str) -> str | None:
    comparison, _, time = text.partition(":")
    if comparison in _COMPARISONS and time and not check_time(time):
        return None
    return f'must be one of {", ".join(_COMPARISONS)}, a colon and a time, such as "lt:2030-01-31T12:00:00Z".'


class User(KeystoneResource):
    """A user."""

    noun = "user"
    kind = USERS
    review = (
        PROJECT.id_in("default_project_id"),
        fixed("domain_id"),
        holds("user name", "name"),
        loses('User "{name}" loses their credentials, role assignments and key pairs'),
    )
    fields = {
        "region": REGION,
        "name": string(),
        "description": DESCRIPTION,
        "domain_id": string(DEFAULTED),
        "default_project_id": string(DEFAULTED | OMITTED),
        "enabled": boolean(default=True),
        "password": string(OPTIONAL | SENSITIVE | UNREAD | TRUSTED),
        "extra": string_map(wire=WHOLE_BODY, encode=dict, decode=_extras),
        **{name: boolean(OPTIONAL | SPARSE | OMITTED, wire=f"options.{name}") for name in _OPTIONS},
        "multi_factor_auth_rule": block_list(
            OPTIONAL | NULLABLE | OMITTED,
            wire="options.multi_factor_auth_rules",
            fields={"rule": string_list(REQUIRED, min_items=1)},
            encode=lambda blocks: [block["rule"] for block in blocks],
            decode=lambda rules: [{"rule": rule} for rule in rules],
        ),
    }

    async def reconcile(self, op: Op) -> None:
        """An import takes every extra attribute. Those that the configuration lacks are someone else's."""
        await super().reconcile(op)
        wanted = op.config["extra"] if isinstance(op.config["extra"], dict) else {}
        op["extra"] = {key: value for key, value in (op["extra"] or {}).items() if key in wanted}

    def update_body(self, op: Op) -> Data:
        body = op.update_body()
        if not op["password"]:
            body.pop("password", None)  # the user keeps the one that they have
        # Keystone cannot drop an extra attribute, only set it to null.
        return {key: None for key in op.prior["extra"] or () if key not in (op["extra"] or ())} | body

    async def observe(self, op: Op, body: Data) -> None:
        """Extra attributes that others set, such as an email address, are left alone."""
        foreign = () if op.importing else _extras(body).keys() - (op["extra"] or {}).keys()
        op.absorb({key: value for key, value in body.items() if key not in foreign})


class UserSearch(Search):
    """Finds a user."""

    noun = "user"
    kind = USERS
    fields = {
        **dict.fromkeys(("idp_id", "protocol_id", "unique_id"), string(OPTIONAL | UNREAD)),
        "region": string(DEFAULTED | LOCAL),
        "name": sought_name(),
        "domain_id": string(DEFAULTED),
        "enabled": boolean(DEFAULTED),
        "password_expires_at": string(OPTIONAL | LOCAL, check=_check_comparison),
        "default_project_id": string(COMPUTED),
        "description": string(COMPUTED),
    }

    def query(self, op: Op) -> Data:
        comparison, _, time = (op["password_expires_at"] or "").partition(":")
        return super().query(op) | ({"password_expires_at": f"{comparison}:{in_utc(time)}"} if time else {})

    async def observe(self, op: Op, body: Data) -> None:
        await super().observe(op, body)
        op["password_expires_at"] = in_utc(body["password_expires_at"]) if body.get("password_expires_at") else _NEVER


class Group(KeystoneResource):
    """A group of users."""

    noun = "group"
    kind = GROUPS
    review = (holds("group name", "name"), loses('Group "{name}" loses its members and role assignments'))
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "description": DESCRIPTION,
        "domain_id": string(DEFAULTED | REPLACE),
    }


class GroupSearch(Search):
    """Finds a group of users."""

    noun = "group"
    kind = GROUPS
    fields = {**_BY_NAME, "description": string(COMPUTED)}


class Role(KeystoneResource):
    """A role, for the whole cloud or for one domain."""

    noun = "role"
    kind = ROLES
    review = (fixed("domain_id"), holds("role name", "name"), loses('Everyone who has the role "{name}" loses it'))
    fields = {"region": REGION, "name": string(REQUIRED), "domain_id": string(DEFAULTED)}


class RoleSearch(Search):
    """Finds a role."""

    noun = "role"
    kind = ROLES
    fields = _BY_NAME
