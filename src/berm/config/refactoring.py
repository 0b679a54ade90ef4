"""`moved`, `removed` and `import` blocks."""

from contextlib import suppress

from berm.addresses import InstanceAddress, Target
from berm.config.address_text import instance_of, refuse_keys, resource_address, target_of
from berm.config.meta_arguments import read_provider_choice
from berm.config.model import Import, Moved, Removed
from berm.config.provisioners import read_provisioner
from berm.config.reader import Reader
from berm.diagnostics import BermError, Range, failure
from berm.hcl import Attribute, Block, as_indexed_traversal
from berm.values import quote


def read_moved(reader: Reader, block: Block) -> Moved | None:
    given = reader.content(block.body, ("from", "to"), required=("from", "to")).attributes.get
    source, destination = _read_target(reader, given("from")), _read_target(reader, given("to"))
    if not source or not destination:
        return None
    for end in (source, destination):
        if end.resource and end.resource.mode == "ephemeral":
            reader.error('Invalid "moved" address', f"{end} is not kept in state, so it cannot be moved.", block.range)
    if (source.resource is None) != (destination.resource is None):
        detail = '"from" and "to" must both be resources, or both be modules.'
        reader.error('Invalid "moved" addresses', detail, block.range)
    return Moved(source, destination, block.range)


def read_removed(reader: Reader, block: Block) -> Removed | None:
    content = reader.content(block.body, ("from",), {"lifecycle": 0, "provisioner": 1}, required=("from",))
    target = _read_target(reader, content.attributes.get("from"))
    lifecycle = reader.single(content, "lifecycle")
    destroy = reader.content(lifecycle.body, ("destroy",)).attributes.get("destroy") if lifecycle else None
    provisioners = tuple([read_provisioner(reader, each) for each in content.blocks if each.type == "provisioner"])
    if not target or not _is_removable(reader, target, content.attributes["from"].expression.range):
        return None
    removed = Removed(target=target, range=block.range, destroy=reader.flag(destroy), provisioners=provisioners)
    for provisioner in provisioners:
        if provisioner.when != "destroy":
            detail = "A provisioner in a removed block needs when = destroy."
            reader.error('Invalid "removed.provisioner" block', detail, provisioner.range)
        elif not target.resource:
            reader.error('Invalid "removed" block', "Only a removed resource can have provisioners.", block.range)
    if not destroy:
        detail = f"{target} will be forgotten, not destroyed. Say which you want with lifecycle {{ destroy = ... }}."
        reader.warn("Missing lifecycle from the removed block", detail, block.range)
    elif provisioners and not removed.destroy:
        detail = f"{target} is forgotten, not destroyed, so its provisioners never run."
        reader.warn("Removed block provisioners will not be executed", detail, block.range)
    return removed


def _is_removable(reader: Reader, target: Target, range: Range) -> bool:
    with reader.collecting(range):
        refuse_keys(target, "A removed block covers every instance. Leave the key out.")
        if target.resource and target.resource.mode != "managed":
            kind = "Data source" if target.resource.mode == "data" else "Ephemeral resource"
            raise failure(f"{kind} address is not allowed", "It manages no object, so just delete its block.")
        return True
    return False


def _read_target(reader: Reader, attribute: Attribute | None) -> Target | None:
    if attribute and (traversal := reader.traversal(attribute.expression)):
        with reader.collecting():
            return target_of(traversal)
    return None


def read_import(reader: Reader, block: Block) -> Import | None:
    attributes = reader.content(block.body, ("to", "id", "provider", "for_each"), required=("to", "id")).attributes
    given = {name: attribute.expression for name, attribute in attributes.items()}
    provider = read_provider_choice(reader, given["provider"]) if "provider" in given else None
    if "to" not in given or "id" not in given:
        return None
    written = as_indexed_traversal(given["to"])
    if written is None:
        detail = '"to" is the address of a resource instance, in which only the keys may be computed.'
        reader.error("Invalid import address expression", detail, given["to"].range)
        return None
    with reader.collecting():
        to = resource_address([written[0], *written[1]], given["to"].range)
        if provider and to.module:
            detail = 'A resource in a module gets its provider from the "providers" of the module block.'
            reader.error("Invalid import provider argument", detail, provider.range)
        return Import(to=to, id=given["id"], range=block.range, for_each=given.get("for_each"), provider=provider)
    return None


def check_duplicate_imports(reader: Reader, imports: list[Import]) -> None:
    seen: dict[InstanceAddress, Import] = {}
    for each in imports:
        with suppress(BermError):  # computed keys can only be compared when planning
            address = instance_of(each.to)
            if (first := seen.setdefault(address, each)) is not each:
                detail = f"This resource is already imported at {first.range}."
                reader.error(f"Duplicate import configuration for {quote(str(address))}", detail, each.range)
