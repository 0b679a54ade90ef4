"""Brings one existing object into the state, as the `import` command does."""

from berm.addresses import InstanceAddress, format_module
from berm.api.session import Session
from berm.api.stored_values import StoredValues
from berm.diagnostics import Diagnostic, did_you_mean, failure, raise_errors
from berm.engine.blueprint import not_declared
from berm.engine.imports import import_object
from berm.engine.nodes import Node, ResourceNode, needs_of, with_needs
from berm.engine.objects import Known
from berm.engine.ordering import dependents, reachable
from berm.engine.site import Site
from berm.engine.walk import Walk
from berm.state.model import Slot, State, StoredOutput
from berm.values import Null, is_known, unmark_deep


def import_instance(session: Session, address: InstanceAddress, id: str, folder: str = ".") -> list[Diagnostic]:
    """`folder` holds the configuration. Returns the warnings."""
    if address.resource.mode != "managed":
        raise failure("Invalid import address", f"{address} is not a managed resource, so it cannot be imported.")
    runtime, slot = session.runtime, Slot(address)
    config = session.workspace.load(folder)
    blueprint = session.link(config)
    node = blueprint.resources.get(address.block)
    if node is None:
        hint = did_you_mean(address.block, blueprint.resources) or " Write its resource block first."
        raise not_declared(address, hint)
    variables, warnings = session.variables(config.root.module)
    store = session.store(config.root.module)
    if slot in store.state.objects:
        advice = 'To import another object there, first forget that one with "berm state rm".'
        raise failure("Resource already managed by berm", f"The state has an object for {address}. {advice}")

    walk = Walk(blueprint, runtime, "observe", variables)
    known = session.run(_find(walk, store.state, node, address, id))

    store = session.destination(store)
    store.state.edit({slot: known.stored})
    store.state.outputs |= session.run(_outputs(Walk(blueprint, runtime, "observe", variables), store.state, node))
    store.save()
    return warnings + blueprint.diagnostics + walk.diagnostics


async def _find(walk: Walk, state: State, node: ResourceNode, address: InstanceAddress, id: str) -> Known:
    needs = with_needs([*node.needs, *walk.blueprint.root.variables.values()])
    async with walk.held:
        await StoredValues(walk, state).evaluate(needs, online=True)
        raise_errors(walk.diagnostics)
        site = _site(walk, node, address)
        return await import_object(walk, node, site.slot, id, site.provider, site.template())


def _site(walk: Walk, node: ResourceNode, address: InstanceAddress) -> Site:
    """Refuses an instance that the configuration lacks, since the next apply would destroy its object."""
    scope = next((scope for scope in walk.scopes[node.module] if scope.address == address.module), None)
    if scope is None:
        raise not_declared(address, f" There is no {format_module(address.module)}, or none that is known yet.")
    expansion = walk.expand(node, scope)
    if not expansion.known:
        detail = f"The {expansion.kind} of {node.address} depends on what is not in the state. Import that first."
        raise failure(f"Invalid {expansion.kind} argument", detail, node.range)
    if address.key not in expansion.instances:
        some = [str(InstanceAddress(address.module, address.resource, key)) for key in list(expansion.instances)[:3]]
        raise not_declared(address, f" Its block has {', '.join(some) or 'no instances'}.")
    return Site(walk, node, scope, address.key, expansion.instances[address.key])


async def _outputs(walk: Walk, state: State, imported: ResourceNode) -> dict[str, StoredOutput]:
    """The root outputs that the new object has made known."""
    blueprint = walk.blueprint
    affected: set[Node] = reachable([imported], dependents(blueprint.nodes, needs_of).__getitem__)
    nodes = {name: node for name, node in blueprint.root.outputs.items() if node in affected}
    await StoredValues(walk, state).evaluate(with_needs(nodes.values()))
    values = {name: unmark_deep(walk.root.values[node])[0] for name, node in nodes.items() if node in walk.root.values}
    return {
        name: StoredOutput(value, nodes[name].declaration.sensitive, nodes[name].declaration.deprecated)
        for name, value in values.items()
        if is_known(value) and not isinstance(value, Null)
    }
