"""`resource`, `data`, `ephemeral` and `check` blocks."""

from berm.addresses import Mode, ResourceName, implied_provider
from berm.config.bodies import ESCAPE
from berm.config.meta_arguments import (
    read_conditions,
    read_depends_on,
    read_provider_choice,
    read_repetition,
    refers_to,
)
from berm.config.model import Check, ProviderChoice, ProviderName, Resource
from berm.config.provisioners import check_destroy_references, read_provisioner
from berm.config.reader import Reader
from berm.hcl import Attribute, Block, Content, Expression, Step, as_indexed_traversal, as_keyword, is_identifier
from berm.values import Key

MODES: dict[str, Mode] = {"resource": "managed", "data": "data", "ephemeral": "ephemeral"}
LIFECYCLE_BLOCKS = {"precondition": 0, "postcondition": 0}

_ARGUMENTS = ("count", "for_each", "provider", "depends_on")
_DATA_BLOCKS = {ESCAPE: 0, "lifecycle": 0, "locals": 0}
_BLOCKS = {**_DATA_BLOCKS, "connection": 0, "provisioner": 1}
_LIFECYCLE_ARGUMENTS = ("create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by", "enabled")
_LABEL_ERRORS = {
    "resource": ("Invalid resource type name", "Invalid resource name"),
    "data": ("Invalid data source name", "Invalid data resource name"),
    "ephemeral": ("Invalid ephemeral resource type name", "Invalid ephemeral resource name"),
}
_NOT_RESOURCES = ("var", "local", "module", "path", "terraform", "tofu", "self")


def read_resource(reader: Reader, block: Block, check: str = "") -> Resource:
    """`check` names the check block that holds this one."""
    type_error, name_error = _LABEL_ERRORS[block.type]
    name = ResourceName(MODES[block.type], reader.label(block, 0, type_error), reader.label(block, 1, name_error))
    content, body = reader.split(block.body, _ARGUMENTS, _DATA_BLOCKS if block.type == "data" else _BLOCKS)
    resource = Resource(
        name=name, range=block.range, body=body, provider=_provider(reader, block, content), check=check
    )
    if not content.attributes and not content.blocks:
        return resource
    reader.refuse_reserved(content, ("locals",), block.type)
    lifecycle = reader.single(content, "lifecycle")
    enabled = _read_lifecycle(reader, lifecycle, resource) if lifecycle else None
    resource.repetition = read_repetition(reader, content, enabled)
    resource.depends_on = read_depends_on(reader, content)
    _read_provisioners(reader, content, resource)
    if check:
        for kind in ("count", "for_each"):
            if attribute := content.attributes.get(kind):
                detail = "A data source in a check block has exactly one instance."
                reader.error(f'Invalid "{kind}" attribute', detail, attribute.name_range)
        if lifecycle:
            reader.error("Invalid lifecycle block", "A data source in a check block cannot have one.", lifecycle.range)
    return resource


def read_check(reader: Reader, block: Block) -> tuple[Check, Resource | None]:
    name = reader.label(block, 0, "Invalid check block name")
    content = reader.content(block.body, (), {"data": 2, "assert": 0})
    data = reader.single(content, "data", "Multiple data resource blocks")
    if all(nested.type != "assert" for nested in content.blocks):
        reader.error("Zero assert blocks", "A check block needs at least one assert block.", block.range)
    check = Check(name, block.range, read_conditions(reader, content.blocks, "assert"))
    return check, read_resource(reader, data, name) if data else None


def _provider(reader: Reader, block: Block, content: Content) -> ProviderChoice:
    implied = implied_provider(block.labels[0])
    if "provider" not in content.attributes:
        if is_identifier(block.labels[0]):
            reader.check_provider_name(implied, block.range)
    elif choice := read_provider_choice(reader, content.attributes["provider"].expression):
        return choice
    return ProviderChoice(ProviderName(implied), block.range)


def _read_provisioners(reader: Reader, content: Content, resource: Resource) -> None:
    if resource.name.mode == "ephemeral":
        for block in content.blocks:
            if block.type in ("connection", "provisioner"):
                detail = f'Only a resource block can have a "{block.type}" block.'
                reader.error("Invalid configuration block for ephemeral resource", detail, block.range)
        return
    if connection := reader.single(content, "connection"):
        resource.connection = connection.body
    resource.provisioners = tuple(
        [read_provisioner(reader, each) for each in content.blocks if each.type == "provisioner"]
    )
    if any(provisioner.when == "destroy" for provisioner in resource.provisioners):
        check_destroy_references(reader, resource.connection)


def _read_lifecycle(reader: Reader, block: Block, resource: Resource) -> Attribute | None:
    """Fills in the resource, and returns `enabled`."""
    content = reader.content(block.body, _LIFECYCLE_ARGUMENTS, LIFECYCLE_BLOCKS)
    given = content.attributes.get
    resource.preconditions = read_conditions(reader, content.blocks, "precondition")
    resource.postconditions = read_conditions(reader, content.blocks, "postcondition")
    for kind, conditions in (("precondition", resource.preconditions), ("postcondition", resource.postconditions)):
        for expression in (part for each in conditions for part in (each.condition, each.message)):
            if place := refers_to(expression, str(resource.name).split(".")):
                hint = " Use self instead." if kind == "postcondition" else ""
                reader.error(f"Invalid reference in {kind}", f"{resource.name} cannot refer to itself.{hint}", place)
    if resource.name.mode == "managed":
        resource.create_before_destroy = reader.flag(given("create_before_destroy"))
        resource.prevent_destroy = reader.flag(given("prevent_destroy"))
        triggers = reader.elements(given("replace_triggered_by"))
        resource.replace_triggered_by = tuple([_read_trigger(reader, trigger) for trigger in triggers])
        _read_ignore_changes(reader, given("ignore_changes"), resource)
        return given("enabled")
    is_data = resource.name.mode == "data"
    summary = "data resource lifecycle argument" if is_data else "lifecycle configuration for ephemeral resource"
    for name, attribute in content.attributes.items():
        if name != "enabled":
            reader.error(f"Invalid {summary}", f'Only a resource block can have "{name}".', attribute.name_range)
    return given("enabled")


def _read_ignore_changes(reader: Reader, attribute: Attribute | None, resource: Resource) -> None:
    if attribute and as_keyword(attribute.expression) == "all":
        resource.ignore_all_changes = True
        return
    paths = []
    for element in reader.elements(attribute):
        if element.range.text == '"*"':
            reader.error("Invalid ignore_changes wildcard", "Write ignore_changes = all instead.", element.range)
        elif traversal := reader.traversal(reader.unquoted(element)):
            paths.append(((traversal.root, *map(_path_step, traversal.steps)), element.range))
    resource.ignore_changes = tuple(paths)


def _path_step(step: Step) -> str | int:
    if step.is_attribute:
        return str(step.key)
    return step.key if isinstance(step.key, int) else Key(step.key)


def _read_trigger(reader: Reader, written: Expression) -> Expression:
    expression = written.as_code()  # JSON holds it in a string
    resources = 0
    for traversal in expression.traversals():
        root, first = traversal.root, [step.key for step in traversal.steps[:1]]
        allowed = {"count": "index", "each": "key"}.get(root)
        if allowed and first != [allowed]:
            summary = f"Invalid {root} reference in replace_triggered_by expression"
            reader.error(summary, f"Of {root}, only {root}.{allowed} can be used here.", written.range)
        elif root in _NOT_RESOURCES:
            detail = "Only resources, count.index and each.key can be used. Put any other value in a terraform_data."
            reader.error("Invalid reference in replace_triggered_by expression", detail, written.range)
        elif not first:
            reader.error("Invalid reference", "A resource's name must follow its type.", written.range)
            return expression
        elif not allowed:
            resources += 1
    if resources != 1 or as_indexed_traversal(expression) is None:
        detail = "Each element must be a reference to exactly one resource, or to a part of it."
        reader.error("Invalid replace_triggered_by expression", detail, written.range)
    return expression
