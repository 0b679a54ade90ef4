"""Checks that a body holds what its reader expects."""

from collections.abc import Collection, Mapping

from berm.diagnostics import BermError, Diagnostic, Range, did_you_mean, error
from berm.hcl.interface import Attribute, Block, Body, Content


def expect(
    content: Content,
    *,
    attributes: Collection[str],
    blocks: Mapping[str, int],
    required: Collection[str] = (),
    range: Range,
) -> list[Diagnostic]:
    """`blocks` gives the number of labels of each type. A missing argument is reported at `range`."""
    found = [
        error("Missing required argument", f'The argument "{name}" is required, but no definition was found.', range)
        for name in required
        if name not in content.attributes
    ]
    for name, attribute in content.attributes.items():
        if name in attributes or name in required:
            continue
        if name in blocks:
            hint = f' Did you mean to define a block of type "{name}"?'
        else:
            hint = did_you_mean(name, (other for other in (*attributes, *required) if other not in content.attributes))
        detail = f'An argument named "{name}" is not expected here.{hint}'
        found.append(error("Unsupported argument", detail, attribute.name_range))
    for block in content.blocks:
        if block.type not in blocks:
            if block.type in attributes or block.type in required:
                hint = (
                    f' Did you mean to define argument "{block.type}"? If so, use the equals sign to assign it a value.'
                )
            else:
                hint = did_you_mean(block.type, blocks)
            detail = f'Blocks of type "{block.type}" are not expected here.{hint}'
            found.append(error("Unsupported block type", detail, block.range))
        elif len(block.labels) != blocks[block.type]:
            found.append(_wrong_labels(block, blocks[block.type]))
    return found


def _wrong_labels(block: Block, wanted: int) -> Diagnostic:
    labels = f"{wanted or 'no'} label{'s' * (wanted != 1)}"
    detail = f"All {block.type} blocks must have {labels}."
    if len(block.labels) < wanted:
        return error(f"Missing name for {block.type}", detail, block.range)
    return error(f"Extraneous label for {block.type}", detail, block.label_ranges[wanted])


def just_attributes(body: Body) -> dict[str, Attribute]:
    content = body.content({})
    if content.blocks:
        detail = "Blocks are not allowed here."
        raise BermError(*(error(f'Unexpected "{block.type}" block', detail, block.range) for block in content.blocks))
    return content.attributes
