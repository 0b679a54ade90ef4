"""What the provider's login is for."""

from berm.provider.fields import (
    COMPUTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    Fields,
    block_list,
    boolean,
    string,
)
from berm.provider.resource import DataSource
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.rest import REGION

_SAME_NAME = (
    *("user_id", "user_domain_id", "user_domain_name", "domain_id", "domain_name"),
    *("project_id", "project_name", "project_domain_id", "project_domain_name"),
)


def _texts(*names: str) -> Fields:
    return dict.fromkeys(names, string(COMPUTED))


class AuthScope(DataSource[Cloud]):
    """The user, project, roles and catalog of the current login."""

    noun = "login's scope"
    fields = {
        **_texts("user_name", *_SAME_NAME),
        "region": REGION,
        "name": string(REQUIRED | REPLACE | LOCAL),
        "roles": block_list(COMPUTED, fields=_texts("role_id", "role_name")),
        "service_catalog": block_list(
            COMPUTED,
            fields={
                **_texts("id", "name", "type"),
                "endpoints": block_list(COMPUTED, fields=_texts("id", "interface", "region", "region_id", "url")),
            },
        ),
        "set_token_id": boolean(OPTIONAL | REPLACE | LOCAL),
        "token_id": string(COMPUTED | SENSITIVE | LOCAL),
    }

    async def read(self, op: Op) -> None:
        token = await op.api.token()
        grant = token.grant
        roles = zip(grant.role_ids or (), grant.role_names or (), strict=False)
        op.absorb(
            {name: getattr(grant, name) for name in _SAME_NAME}
            | {
                "user_name": grant.username,
                "roles": [{"role_id": id, "role_name": name} for id, name in roles],
                "service_catalog": grant.service_catalog.catalog,
            }
        )
        op["id"] = op["name"]
        if op["set_token_id"]:
            op["token_id"] = token.secret
