"""`provisioner` and `connection` blocks."""

from berm.config.bodies import ESCAPE
from berm.config.model import Provisioner
from berm.config.reader import Reader
from berm.hcl import Attribute, Block, Body, Traversal

_ARGUMENTS = ("when", "on_failure")
_BLOCKS = {ESCAPE: 0, "connection": 0, "lifecycle": 0}
_REMOVED = ("chef", "habitat", "puppet", "salt-masterless")


def read_provisioner(reader: Reader, block: Block) -> Provisioner:
    type = block.labels[0]
    if type in _REMOVED:
        detail = "Run the tool with the remote-exec or local-exec provisioner instead."
        reader.error(f'The "{type}" provisioner has been removed', detail, block.label_ranges[0])
    content, body = reader.split(block.body, _ARGUMENTS, _BLOCKS)
    reader.refuse_reserved(content, ("lifecycle",), "provisioner")
    connection = reader.single(content, "connection")
    provisioner = Provisioner(
        type=type, range=block.range, body=body, connection=connection.body if connection else None
    )
    if reader.keyword(content.attributes.get("on_failure"), "fail", "continue", quotable=True) == "continue":
        provisioner.on_failure = "continue"
    if reader.keyword(content.attributes.get("when"), "create", "destroy", quotable=True) == "destroy":
        provisioner.when = "destroy"
        check_destroy_references(reader, body)
        check_destroy_references(reader, provisioner.connection)
    return provisioner


def check_destroy_references(reader: Reader, body: Body | None) -> None:
    attributes: dict[str, Attribute] = {}
    with reader.collecting():
        attributes = body.content({}).attributes if body else {}
    for attribute in attributes.values():
        if not all(map(_lasts_until_destroy, attribute.expression.traversals())):
            detail = (
                "A destroy-time provisioner and its connection can use only self, count.index, each.key, path and "
                "terraform: anything else may be gone by then. Store what it needs in the resource, and use self."
            )
            reader.error("Invalid reference from destroy provisioner", detail, attribute.expression.range)


def _lasts_until_destroy(traversal: Traversal) -> bool:
    names = [traversal.root, *(step.key for step in traversal.steps)]
    return traversal.root in ("self", "path", "terraform", "tofu") or names in (["count", "index"], ["each", "key"])
