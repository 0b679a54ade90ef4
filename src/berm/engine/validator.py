"""Checks a configuration without state, variables or a cloud."""

from collections.abc import Container

from berm.diagnostics import Diagnostic
from berm.engine.blueprint import Blueprint
from berm.engine.imports import import_targets
from berm.engine.nodes import CallNode, ImportNode, Node, ProviderNode, ResourceNode
from berm.engine.provisioning import validate_provisioners
from berm.engine.runtime import Runtime
from berm.engine.scope import ModuleScope
from berm.engine.site import evaluate_arguments
from berm.engine.walk import Walk, bare
from berm.hcl import Context
from berm.values import Unknown


async def validate(blueprint: Blueprint, runtime: Runtime, skip: Container[Node] = ()) -> list[Diagnostic]:
    """Evaluates each block once, with all that comes from outside unknown. A plan skips the resources it has seen."""
    walk = Walk(blueprint, runtime, "validate", {})
    for node in blueprint.nodes:
        if node.broken and not isinstance(node, CallNode):
            continue
        for scope in walk.scopes[node.module]:
            if isinstance(node, ResourceNode):
                if node not in skip:
                    await walk.guard(_resource(walk, node, scope), node)
            elif isinstance(node, ProviderNode):
                if node.decoder and node not in skip:
                    await walk.guard(_provider(walk, node, scope), node)
            elif isinstance(node, ImportNode):
                await walk.guard(_import(walk, node), node)
            else:
                walk.attempt(node, scope)
    return walk.diagnostics


async def _resource(walk: Walk, node: ResourceNode, scope: ModuleScope) -> None:
    assert node.declaration
    names = walk.repeat(node.declaration.repetition, scope.context).instances[None]
    arguments = evaluate_arguments(node, Context(scope, names))
    provider = walk.runtime.providers.unconfigured(node.binding.node.source)
    with walk.calling(node.decoder, node.range, node.address, arguments.marked) as warn:
        warn(await provider.validate(node.resource.mode, node.resource.type, arguments.config))
    with_self = {**names, "self": Unknown(node.schema.block.type)}
    walk.check(node, scope, "precondition", names)
    walk.check(node, scope, "postcondition", with_self)
    validate_provisioners(walk, node.provisioners, node.address, Context(scope, with_self))


async def _provider(walk: Walk, node: ProviderNode, scope: ModuleScope) -> None:
    for _, config in walk.provider_configs(node, scope):
        with walk.calling(node.decoder, node.range, "", config) as warn:
            warn(await walk.runtime.providers.unconfigured(node.source).validate_config(bare(config)))


async def _import(walk: Walk, node: ImportNode) -> None:
    import_targets(walk, node)
