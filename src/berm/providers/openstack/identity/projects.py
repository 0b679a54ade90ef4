"""Projects, and domains, which Keystone keeps as projects too."""

from berm.provider import checks
from berm.provider.errors import Refusal, unless_missing
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    Data,
    Fields,
    boolean,
    string,
    string_set,
)
from berm.provider.rules import holds, loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.identity.base import DESCRIPTION, PROJECT, PROJECTS, KeystoneResource, sought_name
from berm.providers.openstack.rest import REGION
from berm.providers.openstack.search import IDS, IdSearch, Search

_FILTERS: Fields = {
    "region": string(DEFAULTED | LOCAL),
    "name": sought_name(),
    "domain_id": string(DEFAULTED),
    "parent_id": string(),
    "enabled": boolean(default=True),
    "is_domain": boolean(default=False),
    "description": string(COMPUTED),
}
_PROJECT_LOSS = loses('Project "{name}" loses its role assignments, and what runs in it is left without an owner')
_DOMAIN_LOSS = loses('All projects, users and groups in domain "{name}" are deleted')


def _check_tags(tags: list[str | None]) -> str | None:
    fit = all(tag and len(tag) <= 255 and not {",", "/"}.intersection(tag) for tag in tags)
    return None if fit and len(tags) <= 80 else 'must be at most 80, each of 1 to 255 characters without "," or "/".'


class Project(KeystoneResource):
    """A project, or with `is_domain` a domain."""

    noun = "project"
    kind = PROJECTS
    filters = ("name", "domain_id", "is_domain")
    review = (
        PROJECT.id_in("parent_id"),
        holds("project name", "name"),
        lambda item: (_DOMAIN_LOSS if item.before.get("is_domain") else _PROJECT_LOSS)(item),
    )
    fields = {
        "region": REGION,
        "name": string(check=checks.matching(r"(?s)\s*.{0,64}\s*", "at most 64 characters long")),
        "description": DESCRIPTION,
        "domain_id": string(DEFAULTED | REPLACE),
        "parent_id": string(DEFAULTED | REPLACE),
        "enabled": boolean(default=True),
        "is_domain": boolean(OPTIONAL | REPLACE, default=False),
        "tags": string_set(check=_check_tags),
    }

    async def delete(self, op: Op) -> None:
        if op["is_domain"]:  # Keystone deletes only a disabled one
            await unless_missing(self.put(op, {"enabled": False}))
        await super().delete(op)


class ProjectSearch(Search):
    """Finds a project. A user who may not list them all finds those that they have a role in."""

    noun = "project"
    kind = PROJECTS
    fields = {
        **_FILTERS,
        "project_id": string(
            OPTIONAL | REPLACE,
            wire="id",
            conflicts_with=("name", "domain_id", "description", "enabled", "is_domain", "parent_id", "tags"),
        ),
        "tags": string_set(COMPUTED),
    }

    async def matching(self, op: Op) -> list[Data]:
        if op["project_id"]:
            return list(filter(None, [await op.api[PROJECTS].get(op["project_id"])]))
        return await super().matching(op)

    async def listing(self, op: Op) -> list[Data]:
        try:
            return await super().listing(op)
        except Refusal as refusal:
            if refusal.status != 403:
                raise
        return await op.api[PROJECTS.under("users", op.api.identity.user)].listed()


class ProjectIdSearch(IdSearch):
    """Lists the IDs of projects."""

    noun = "project"
    kind = PROJECTS
    fields = {
        **_FILTERS,
        "name": sought_name(conflicts_with=("name_regex",)),
        "name_regex": string(OPTIONAL | LOCAL, conflicts_with=("name",), check=checks.regex),
        "tags": string_set(OPTIONAL | LOCAL),
        "ids": IDS,
    }
