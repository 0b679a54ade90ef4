"""Images."""

from collections.abc import Iterable
from uuid import uuid4

from berm.diagnostics import Diagnostic, failure, warning
from berm.provider import checks
from berm.provider.errors import Refusal
from berm.provider.fields import (
    COMPUTED,
    DEFAULTED,
    LOCAL,
    OPTIONAL,
    REPLACE,
    REQUIRED,
    SENSITIVE,
    SPARSE,
    TRUSTED,
    WHOLE_BODY,
    Data,
    boolean,
    integer,
    string,
    string_map,
    string_set,
)
from berm.provider.planning import Draft
from berm.provider.proofs import UniqueKey
from berm.provider.rules import loses
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.faults import is_conflict
from berm.providers.openstack.images import contents
from berm.providers.openstack.images.searches import CORE_KEYS, properties_of
from berm.providers.openstack.kinds import IMAGES
from berm.providers.openstack.local_files import configured_file_checksum, names_a_file
from berm.providers.openstack.preflight.catalogs import IMAGE, Planned
from berm.providers.openstack.rest import REGION, RestResource, current
from berm.values import dump_json

_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch", "Accept": "application/json"}
_UPLOAD_OPTION = OPTIONAL | LOCAL | TRUSTED
_NOT_WITH_FILE = ("local_file_path",)
_NOT_WITH_WEB = ("web_download",)
_EDITABLE = ("name", "visibility", "protected", "hidden", "min_disk_gb", "min_ram_mb", "tags", "properties")


def _is_the_clouds(key: str) -> bool:
    """Glance adds such properties, so a configuration that lacks one does not ask for its removal."""
    return key.startswith("os_") or key in ("stores", "direct_url")


def _check_properties(properties: Data) -> str | None:
    taken = sorted(CORE_KEYS.intersection(properties))
    return f'must not have the key "{taken[0]}", which is an attribute of every image.' if taken else None


def _protection(item: Planned) -> None:
    if item.deletes and item.before["protected"] and item.survey.checks and not item.subject.tentative:
        detail = 'Glance will not delete it. Apply "protected = false" first.'
        item.fail("The image is protected", detail, ("protected",))


class Image(RestResource):
    """A disk image, from a local file or a URL."""

    noun = "image"
    kind = IMAGES
    proof = UniqueKey()  # its ID, which berm chooses
    timeouts = {"create": 1800}
    review = (
        IMAGE.made,
        loses('The data of the image "{name}" is deleted'),
        _protection,
        names_a_file("local_file_path"),
    )
    fields = {
        "region": REGION,
        "name": string(REQUIRED),
        "image_id": string(
            DEFAULTED | REPLACE,
            wire="id",
            check=checks.matching(r"([0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})?", "a UUID"),
        ),
        "container_format": string(
            REQUIRED | REPLACE, check=checks.one_of("bare", "ovf", "aki", "ari", "ami", "ova", "docker", "compressed")
        ),
        "disk_format": string(
            REQUIRED | REPLACE,
            check=checks.one_of("raw", "vhd", "vhdx", "vmdk", "vdi", "iso", "ploop", "qcow2", "aki", "ari", "ami"),
        ),
        "local_file_path": string(OPTIONAL | REPLACE | LOCAL, conflicts_with=("image_source_url", "web_download")),
        "image_source_url": string(
            OPTIONAL | REPLACE | LOCAL,
            conflicts_with=_NOT_WITH_FILE,
            check=checks.matching(r"(?i)((https?|ftp)://\S.*)?", 'a URL such as "https://example.com/disk.qcow2"'),
        ),
        "image_source_username": string(_UPLOAD_OPTION, conflicts_with=_NOT_WITH_FILE),
        "image_source_password": string(_UPLOAD_OPTION | SENSITIVE, conflicts_with=_NOT_WITH_FILE),
        "image_cache_path": string(_UPLOAD_OPTION),
        "decompress": boolean(_UPLOAD_OPTION | REPLACE, conflicts_with=_NOT_WITH_WEB),
        "verify_checksum": boolean(_UPLOAD_OPTION, conflicts_with=_NOT_WITH_WEB),
        "web_download": boolean(_UPLOAD_OPTION, conflicts_with=("local_file_path", "verify_checksum", "decompress")),
        "min_disk_gb": integer(wire="min_disk", default=0, check=checks.between(0)),
        "min_ram_mb": integer(wire="min_ram", default=0, check=checks.between(0)),
        "visibility": string(default="private", check=checks.one_of("public", "private", "shared", "community")),
        "protected": boolean(default=False),
        "hidden": boolean(OPTIONAL | SPARSE, wire="os_hidden", default=False),
        "tags": string_set(),
        "properties": string_map(
            DEFAULTED, wire=WHOLE_BODY, encode=dict, decode=properties_of, check=_check_properties
        ),
        **dict.fromkeys(("checksum", "created_at", "file", "owner", "schema", "status"), string(COMPUTED)),
        "updated_at": string(COMPUTED, follows=_EDITABLE),
        "update_at": string(COMPUTED, wire="updated_at", follows=_EDITABLE, retired='Use "updated_at" instead.'),
        "metadata": string_map(COMPUTED),
        "size_bytes": integer(COMPUTED, wire="size"),
    }

    def validate(self, config: Data) -> Iterable[Diagnostic]:
        if config["web_download"] is True and config["image_source_password"]:
            detail = 'With "web_download", Glance fetches the URL itself, and takes no user name or password.'
            yield warning("The password is not used", detail, path=("image_source_password",))
        if config["decompress"] is True and config["local_file_path"]:
            detail = '"decompress" applies only to "image_source_url". The file is uploaded as it is.'
            yield warning("The file is not decompressed", detail, path=("decompress",))

    async def reconcile(self, op: Op) -> None:
        """Glance does not record where an image came from. Only a file with other data replaces an imported one."""
        await super().reconcile(op)
        ours = await configured_file_checksum(op, "local_file_path")
        if ours and ours == op["checksum"]:
            op.take_configured("local_file_path")
        elif not (ours and op["checksum"]) or op["verify_checksum"] is False:
            op.take_on_trust("local_file_path", "image_source_url")

    def amend(self, draft: Draft) -> None:
        if draft.prior is None:
            if not any(draft.config[name] for name in ("local_file_path", "image_source_url")):
                raise failure("The image has no data", 'Set "local_file_path" or "image_source_url".')
            usual = f"{draft.environment.get('HOME') or '~'}/.terraform/image_cache"
            draft.planned["image_cache_path"] = draft.config["image_cache_path"] or usual
            return
        if draft.config["image_cache_path"] is None:
            draft.keep("image_cache_path")
        if isinstance(wanted := draft.config["properties"], dict):
            added = {key: value for key, value in (draft.prior["properties"] or {}).items() if _is_the_clouds(key)}
            draft.config["properties"] = added | {key: value for key, value in wanted.items() if value is not None}
            draft.keep()

    async def create(self, op: Op) -> None:
        await contents.source_file(op)  # first, so that a source that fails leaves no empty image
        op["image_id"] = op["image_id"] or str(uuid4())
        await super().create(op)

    async def candidates(self, op: Op) -> list[Data]:
        return list(filter(None, [await op.api[IMAGES].fetch(op["image_id"])]))

    async def post(self, op: Op) -> Data:
        """It is protected only once it has its data, so that a failed one can be replaced."""
        return await op.api[IMAGES].write("POST", body=op.create_body() | {"protected": False})

    def is_broken(self, body: Data) -> bool:
        return body.get("status") == "killed"

    async def ready(self, op: Op, body: Data) -> Data:
        """Glance takes a moment to notice that an earlier run's upload was cut off."""
        if body.get("status") != "saving":
            return body
        return await self.wait(op, lambda image: "An upload is under way." if image["status"] == "saving" else None)

    async def complete(self, op: Op, body: Data) -> None:
        body = await contents.fill(op, body)
        op.absorb(await _patch(op, {"protected": True}, []) if op["protected"] else body)

    async def update(self, op: Op) -> None:
        present, wanted = op.prior["properties"] or {}, op["properties"] or {}
        changes = {key: value for key, value in op.update_body().items() if present.get(key) != value}
        removed = sorted(present.keys() - wanted.keys())
        op.absorb(await (_patch(op, changes, removed) if changes or removed else current(op, IMAGES, op["id"])))


async def _patch(op: Op, changes: Data, removed: list[str]) -> Data:
    def pointer(key: str) -> str:
        return "/" + key.replace("~", "~0").replace("/", "~1")

    steps = [{"op": "add", "path": pointer(key), "value": value} for key, value in changes.items()]
    steps += [{"op": "remove", "path": pointer(key)} for key in removed]
    images = op.api[IMAGES]
    try:
        return (await images.service.send("PATCH", (IMAGES.path, op["id"]), _PATCH, dump_json(steps))).json()
    except Refusal as refusal:
        # Glance refuses to remove a property that is gone, as after an attempt whose reply was lost.
        image = await current(op, IMAGES, op["id"]) if is_conflict(refusal) else None
        if image is None or image.keys() >= set(removed):
            raise
        left = [key for key in removed if key in image]
        return await _patch(op, changes, left) if changes or left else image
    finally:
        images.forget()
