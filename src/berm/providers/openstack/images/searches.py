"""Finding images."""

from berm.provider import checks
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    SPARSE,
    UNREAD,
    UNSENT,
    WHOLE_BODY,
    Data,
    boolean,
    integer,
    string,
    string_map,
    string_set,
)
from berm.provider.resource import DataSource, only_one
from berm.providers.openstack.cloud import Cloud, Op
from berm.providers.openstack.kinds import IMAGES
from berm.providers.openstack.rest import REGION, exact_image_name, id_of
from berm.providers.openstack.search import IDS, IdSearch, most_recent

# Everything else in an image's body is a property.
CORE_KEYS = {
    *("id", "name", "status", "tags", "container_format", "disk_format", "min_disk", "min_ram", "owner", "protected"),
    *("visibility", "os_hidden", "checksum", "size", "virtual_size", "metadata", "created_at", "updated_at"),
    *("file", "schema", "self"),
}
_SORT_KEY = (
    "(name|owner|protected|status|tag|visibility|container_format|disk_format|os_hidden|member_status"
    "|created_at|updated_at)(:(asc|desc))?"
)
_PAGE = ("limit", 1000)
_FILTER = OPTIONAL | REPLACE


def properties_of(body: Data) -> dict[str, str]:
    return {key: value for key, value in body.items() if key not in CORE_KEYS and isinstance(value, str)}


async def image_id(cloud: Cloud, name: str) -> str:
    return await id_of(
        cloud, IMAGES, "image", name, await cloud[IMAGES].listed(("name", exact_image_name(name))), ("image_name",)
    )


async def _matching(op: Op) -> list[Data]:
    if op["sort_key"] or op["sort_direction"]:
        op["sort"] = f"{op['sort_key'] or 'name'}:{op['sort_direction'] or 'asc'}"
    query = [*op.create_body().items(), *(("tag", tag) for tag in op["tags"] or ()), ("status", "active"), _PAGE]
    wanted = {key: value for key, value in (op["properties"] or {}).items() if value is not None}
    found = [each for each in await op.api[IMAGES].search(query) if wanted.items() <= properties_of(each).items()]
    if op["name_regex"]:
        pattern = checks.compiled(op["name_regex"])
        found = [each for each in found if each.get("name") and pattern.search(each["name"])]
    return found


class ImageSearch(DataSource[Cloud]):
    noun = "image"
    kind = IMAGES
    fields = {
        "region": REGION,
        "name": string(_FILTER, conflicts_with=("name_regex",), encode=exact_image_name),
        "name_regex": string(
            _FILTER | LOCAL,
            conflicts_with=("name",),
            check=checks.regex,
        ),
        "visibility": string(_FILTER, check=checks.one_of("public", "private", "shared", "community")),
        "member_status": string(_FILTER | UNREAD, check=checks.one_of("accepted", "pending", "rejected", "all")),
        "owner": string(_FILTER),
        "size_min": integer(_FILTER | UNREAD),
        "size_max": integer(_FILTER | UNREAD),
        "container_format": string(),
        "disk_format": string(),
        "hidden": boolean(OPTIONAL | SPARSE, wire="os_hidden", default=False),
        "tag": string(_FILTER | UNREAD),
        "tags": string_set(DEFAULTED | UNSENT),
        "properties": string_map(_FILTER | UNSENT, wire=WHOLE_BODY, decode=properties_of),
        "sort": string(
            _FILTER | UNREAD,
            default="name:asc",
            check=checks.matching(
                f"{_SORT_KEY}(,{_SORT_KEY})*", 'keys with directions, such as "name:asc,created_at:desc"'
            ),
        ),
        "sort_key": string(_FILTER | LOCAL, retired='Use "sort" instead.'),
        "sort_direction": string(_FILTER | LOCAL, check=checks.one_of("asc", "desc"), retired='Use "sort" instead.'),
        "most_recent": boolean(_FILTER | LOCAL, default=False),
        **dict.fromkeys(("checksum", "created_at", "updated_at", "file", "schema"), string(COMPUTED)),
        "metadata": string_map(COMPUTED),
        "min_disk_gb": integer(COMPUTED, wire="min_disk"),
        "min_ram_mb": integer(COMPUTED, wire="min_ram"),
        "protected": boolean(COMPUTED),
        "size_bytes": integer(COMPUTED, wire="size"),
    }

    async def read(self, op: Op) -> None:
        found = await _matching(op)
        if op["most_recent"]:
            found = most_recent(found)
        body = only_one(found, self.noun, 'Make the search more specific, or set "most_recent" to true.')
        op.absorb(body)
        op["id"] = body["id"]


class ImageIdSearch(IdSearch):
    """The IDs of all images that match, in the order of `sort`."""

    noun = "images"
    kind = IMAGES
    fields = {
        **{name: field for name, field in ImageSearch.fields.items() if field.configurable and name != "most_recent"},
        "tags": string_set(OPTIONAL | UNSENT),
        "ids": IDS,
    }

    async def matching(self, op: Op) -> list[Data]:
        return await _matching(op)
