"""Bringing an object that exists already under management."""

from berm.addresses import InstanceAddress, InstanceKey
from berm.config.model import Repetition
from berm.diagnostics import failure
from berm.engine.nodes import ImportNode, ResourceNode
from berm.engine.objects import Known, remember
from berm.engine.progress import Tracked
from berm.engine.walk import Walk
from berm.hcl import Context, Expression
from berm.provider import Provider
from berm.state.model import Slot, StoredObject
from berm.values import STRING, ConversionError, Null, Unknown, Value, convert, unmark


def import_targets(walk: Walk, node: ImportNode) -> list[tuple[InstanceAddress, str]]:
    """The addresses and IDs of one import block."""
    block = node.declaration
    repetition = Repetition("for_each", block.for_each) if block.for_each else None
    targets = []
    for names in walk.repeat(repetition, walk.root.context, allow_lists=True).instances.values():
        context = Context(walk.root, names)
        module = tuple([(name, _key(walk, key, context)) for name, key in block.to.module])
        address = InstanceAddress(module, block.to.resource, _key(walk, block.to.key, context))
        targets.append((address, str(_plain(walk, block.id, context, "Invalid import id argument", text=True))))
    return targets


def _key(walk: Walk, expression: Expression | None, context: Context) -> InstanceKey:
    return _plain(walk, expression, context, "Invalid import address key", text=False) if expression else None


def _plain(walk: Walk, expression: Expression, context: Context, summary: str, text: bool) -> InstanceKey:
    value: Value
    value, marks = unmark(expression.evaluate(context))
    try:
        if marks:
            raise ConversionError("it must not be sensitive or ephemeral")
        if isinstance(value, Unknown) and walk.stage == "validate":
            return None
        if isinstance(value, (Unknown, Null)):
            raise ConversionError("it must be known at plan, and not null")
        if not text and type(value) is int:
            return value
        return str(convert(value, STRING))
    except ConversionError as problem:
        raise failure(summary, f"The value is unsuitable: {problem}.", expression.range) from None


async def import_object(
    walk: Walk, node: ResourceNode, slot: Slot, id: str, provider: Provider, template: StoredObject
) -> Known:
    listener, type = walk.runtime.listener, node.resource.type
    with walk.calling(None, node.range, slot) as warn:
        with Tracked(listener, "import", slot, id):
            reply = await provider.import_object(type, id)
            warn(reply.warnings)
        if reply.instance:
            with Tracked(listener, "refresh", slot, id):
                reply = await provider.read(type, reply.instance)
                warn(reply.warnings)
        if reply.instance is None:
            raise failure(
                "Cannot import non-existent remote object",
                f'The provider finds no object with the ID "{id}" to import as {slot}. Check the ID, and that the '
                "provider's project and region are the ones that hold it.",
            )
    return remember(reply.instance, node.schema, [], template)
