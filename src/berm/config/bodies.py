"""Bodies made from other bodies."""

from collections.abc import Collection, Mapping

from msgspec import structs

from berm.hcl import Block, Body, Content

ESCAPE = "_"  # a block whose arguments are never taken for meta-arguments


class Remainder(Body):
    """A body without its meta-arguments, and with the contents of its escaping block."""

    def __init__(self, body: Body, attributes: Collection[str], blocks: Mapping[str, int]) -> None:
        self.range = body.range
        self._body = body
        self._attributes = attributes
        self._blocks = blocks

    def content(self, block_labels: Mapping[str, int]) -> Content:
        whole = self._body.content({**block_labels, **self._blocks})
        attributes = {name: each for name, each in whole.attributes.items() if name not in self._attributes}
        blocks = []
        for block in whole.blocks:
            if block.type == ESCAPE:
                escaped = block.body.content(block_labels)
                attributes |= escaped.attributes
                blocks += escaped.blocks
            elif block.type not in self._blocks:
                blocks.append(block)
        return Content(attributes, blocks)


class Overridden(Body):
    """An override replaces arguments one by one, and nested blocks type by type."""

    _MERGED = ("lifecycle", ESCAPE)  # these are merged argument by argument instead

    def __init__(self, base: Body, override: Body) -> None:
        self.range = base.range
        self._base = base
        self._override = override

    def content(self, block_labels: Mapping[str, int]) -> Content:
        base, override = self._base.content(block_labels), self._override.content(block_labels)
        replaced = {_generated_type(block) for block in override.blocks}
        blocks = [block for block in base.blocks if _generated_type(block) not in replaced]
        originals = {block.type: block.body for block in base.blocks if block.type in self._MERGED}
        for block in override.blocks:
            original = originals.get(block.type)
            blocks.append(structs.replace(block, body=Overridden(original, block.body)) if original else block)
        return Content(base.attributes | override.attributes, blocks)


class Trimmed(Body):
    """A body without some arguments, whether they are its own or its `lifecycle` block's."""

    def __init__(self, body: Body, own: Collection[str], lifecycle: Collection[str] = ()) -> None:
        self.range = body.range
        self._body = body
        self._own = own
        self._lifecycle = lifecycle

    def content(self, block_labels: Mapping[str, int]) -> Content:
        whole = self._body.content(block_labels)
        blocks = [
            structs.replace(block, body=Trimmed(block.body, self._lifecycle)) if block.type == "lifecycle" else block
            for block in whole.blocks
        ]
        return Content({name: each for name, each in whole.attributes.items() if name not in self._own}, blocks)


def _generated_type(block: Block) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type
