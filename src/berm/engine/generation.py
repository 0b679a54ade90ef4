"""Writes the resource block for an import that has none."""

from berm.addresses import implied_provider
from berm.config.model import ProviderChoice, Resource
from berm.config.reader import Reader
from berm.diagnostics import Source
from berm.engine.block_text import body_text
from berm.engine.imports import import_object
from berm.engine.instance_planner import InstancePlanner
from berm.engine.nodes import ResourceNode
from berm.engine.refresher import Refresher
from berm.engine.site import Site, evaluate_arguments
from berm.engine.walk import Walk
from berm.hcl import parse_file
from berm.hcl.formatting import format_source
from berm.schema import Decoder
from berm.state.model import Slot
from berm.values import Object, Path


async def plan_generated(
    walk: Walk, planner: InstancePlanner, refresher: Refresher, node: ResourceNode, slot: Slot
) -> None:
    site = Site(walk, node, walk.root, None, {})
    known = await refresher.current(node, slot, site.provider_address, site.provider)
    imported = None
    if known is None:
        known = imported = await import_object(
            walk, node, slot, planner.imports[slot.address], site.provider, site.template()
        )
        refresher.keep(slot, known)
    text = await _declare_valid(site, known.instance.value, keep_empty=False)
    # Only the old SDK takes an empty value and an unset one for the same.
    if not (await site.propose(evaluate_arguments(node, walk.root.context), known)).lenient:
        text = await _declare_valid(site, known.instance.value, keep_empty=True)
    try:
        await planner.plan(site, imported)
    finally:
        if change := planner.changes.by_slot.get(slot):
            change.generated_config = text
        node.declaration = None  # the block is not part of the configuration until the user puts it there


async def _declare_valid(site: Site, value: Object, *, keep_empty: bool) -> str:
    """A provider reads back both of two arguments that exclude each other, so one is dropped until none do."""
    node = site.node
    dropped: set[Path] = set()
    while True:
        text = _declare(node, body_text(node.schema.block, value, dropped, keep_empty=keep_empty))
        config = evaluate_arguments(node, site.scope.context).config
        found = await site.provider.validate("managed", node.resource.type, config)
        refused = [problem.path for problem in found if problem.severity == "error" and problem.path not in dropped]
        if not refused:
            return text
        dropped.add(refused[-1])


def _declare(node: ResourceNode, arguments: str) -> str:
    resource, provider = node.resource, node.binding.node.local_name
    implied = str(provider) == implied_provider(resource.type)
    body = ("" if implied else f"provider = {provider}\n") + arguments
    text = format_source(Source("generated.tf", f'resource "{resource.type}" "{resource.name}" {{\n{body}}}\n'))
    (block,) = parse_file(Source("generated.tf", text)).content({}).blocks
    _, rest = Reader().split(block.body, ("provider",), {})
    node.decoder = Decoder(rest, node.schema.block)
    node.declaration = Resource(
        name=resource, range=block.range, body=rest, provider=ProviderChoice(provider, block.range)
    )
    return text
