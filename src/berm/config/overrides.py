"""What a block in an override file does to the block that it names."""

from collections.abc import Collection

from msgspec import structs

from berm.config.bodies import Overridden, Trimmed
from berm.config.named_values import OUTPUT_BLOCKS, VARIABLE_BLOCKS
from berm.config.reader import Reader
from berm.config.resources import LIFECYCLE_BLOCKS
from berm.hcl import Attribute, Block, Body, Content, as_keyword, as_list, as_pairs

_CONDITIONS = {"variable": VARIABLE_BLOCKS, "output": OUTPUT_BLOCKS}
_SPECIAL = ("depends_on", "providers", "for_each")
_SPECIAL_IN_LIFECYCLE = ("enabled", "replace_triggered_by", "ignore_changes")


def override(reader: Reader, base: Block, block: Block) -> Block:
    """The block as if it had been written with the override's arguments."""
    content = _peek(block.body, _SPECIAL, _CONDITIONS.get(block.type, {"lifecycle": 0}))
    lifecycle = _lifecycle(content)
    if conditions := [nested for nested in (*content.blocks, *lifecycle.blocks) if nested.type != "lifecycle"]:
        for nested in conditions:
            reader.error(f"Can't override {nested.type} blocks", "Change it in the original block.", nested.range)
        return base
    given = content.attributes | lifecycle.attributes
    dropped = {name for name in ("depends_on", "providers", "ignore_changes") if _is_empty(given.get(name))}
    if block.type != "provider" and "depends_on" in given.keys() - dropped:
        reader.error("Unsupported override", "depends_on cannot be overridden.", given["depends_on"].name_range)
    # The peers pass over these without a word. Honouring them could destroy what the peers would keep.
    ineffective = ["enabled", "replace_triggered_by", *(["for_each"] if block.type == "provider" else [])]
    original = _lifecycle(_peek(base.body, (), {"lifecycle": 0})).attributes.get("ignore_changes")
    if _is_all(original) and not _is_all(given.get("ignore_changes")):
        ineffective.append("ignore_changes")
    for attribute in filter(None, map(given.get, ineffective)):
        detail = f'"{attribute.name}" cannot be overridden here. Set it in the original block.'
        reader.warn("Override has no effect", detail, attribute.name_range)
        dropped.add(attribute.name)
    trimmed = Trimmed(block.body, dropped & content.attributes.keys(), dropped & lifecycle.attributes.keys())
    return structs.replace(base, body=Overridden(base.body, trimmed))


def _peek(body: Body, attributes: Collection[str], blocks: dict[str, int]) -> Content:
    """Mistakes are reported when the merged block is read."""
    return Reader().split(body, attributes, blocks)[0]


def _lifecycle(content: Content) -> Content:
    bodies = [block.body for block in content.blocks if block.type == "lifecycle"]
    return _peek(bodies[0], _SPECIAL_IN_LIFECYCLE, LIFECYCLE_BLOCKS) if bodies else Content({}, [])


def _is_empty(attribute: Attribute | None) -> bool:
    written = [read(attribute.expression) for read in (as_list, as_pairs)] if attribute else []
    return any(members is not None and not members for members in written)


def _is_all(attribute: Attribute | None) -> bool:
    return bool(attribute and as_keyword(attribute.expression) == "all")
