"""`provider` and `required_providers` blocks."""

from berm.config.bodies import ESCAPE
from berm.config.model import ProviderBlock, ProviderName, ProviderRequirement
from berm.config.provider_sources import PART_RULE, implied_source, is_provider_part, parse_provider_source
from berm.config.reader import NAME_RULE, Reader
from berm.diagnostics import BermError
from berm.hcl import Attribute, Block, Expression, as_pairs, constant, is_identifier
from berm.values import Primitive, Value, quote, type_of

_RESERVED = ("count", "depends_on", "source")
_ARGUMENTS = ("alias", "version", "for_each", *_RESERVED)
_BLOCKS = {ESCAPE: 0, "lifecycle": 0, "locals": 0}


def provider_name(block: Block) -> ProviderName:
    """Says nothing of mistakes, which `read_provider` reports."""
    quiet = Reader()
    return ProviderName(
        block.labels[0], quiet.string(quiet.split(block.body, ("alias",), {})[0].attributes.get("alias"))
    )


def read_provider(reader: Reader, block: Block) -> ProviderBlock:
    reader.check_provider_name(block.labels[0], block.range)
    content, body = reader.split(block.body, _ARGUMENTS, _BLOCKS)
    reader.refuse_reserved(content, ("lifecycle", "locals"), "provider")
    given = content.attributes.get
    provider = ProviderBlock(
        name=ProviderName(block.labels[0], reader.string(given("alias"))), range=block.range, body=body
    )
    if (alias := given("alias")) and not is_identifier(provider.name.alias):
        reader.error("Invalid provider configuration alias", NAME_RULE, alias.expression.range)
    if version := given("version"):
        summary = "Version constraints inside provider configuration blocks are deprecated"
        reader.warn(summary, "Move the constraint into the required_providers block.", version.expression.range)
        provider.version = reader.version_constraint(reader.constant(version.expression), version.expression.range)
    if for_each := given("for_each"):
        provider.for_each = for_each.expression
        if not provider.name.alias:
            detail = "A provider's default configuration has exactly one instance. Give this block an alias."
            reader.error('Alias required when using "for_each"', detail, for_each.expression.range)
    for attribute in filter(None, map(given, _RESERVED)):
        detail = f'The argument "{attribute.name}" is reserved for a future version of the language.'
        reader.error("Reserved argument name in provider block", detail, attribute.name_range)
    return provider


def read_requirements(reader: Reader, block: Block) -> dict[str, ProviderRequirement]:
    return {name: _read_requirement(reader, attribute) for name, attribute in reader.attributes(block.body).items()}


def _read_requirement(reader: Reader, attribute: Attribute) -> ProviderRequirement:
    name, range = attribute.name, attribute.expression.range
    requirement = ProviderRequirement(source=implied_source(name), range=range)
    pairs = as_pairs(attribute.expression)
    if pairs is not None:
        reader.check_provider_name(name, range)
        for key, value in pairs:
            _read_field(reader, name, key, value, requirement)
    elif (version := _primitive(attribute.expression)) is not None:
        requirement.version = reader.version_constraint(version, range)
        if not is_provider_part(name):
            reader.error("Invalid provider name", f"The provider name {quote(name)} {PART_RULE}.", range)
    else:
        detail = 'An entry is an object such as { source = "namespace/name" }, or a version constraint.'
        reader.error("Invalid required_providers object", detail, range)
    return requirement


def _read_field(
    reader: Reader, name: str, key: Expression, value: Expression, requirement: ProviderRequirement
) -> None:
    match reader.constant(key), _primitive(value):
        case "source", str(source):
            with reader.collecting(value.range):
                requirement.source = parse_provider_source(source)
        case "source", _:
            reader.error("Invalid source", "The source must be a constant string.", value.range)
        case "version", str(version):
            requirement.version = reader.version_constraint(version, value.range)
        case "version", _:
            reader.error("Invalid version constraint", "The version must be a constant string.", value.range)
        case "configuration_aliases", _:
            requirement.aliases = _read_aliases(reader, name, Attribute("configuration_aliases", value, key.range))
        case field, _ if field is not None:
            detail = "An entry has only source, version and configuration_aliases. Settings go in a provider block."
            reader.error("Invalid required_providers object", detail, key.range)


def _read_aliases(reader: Reader, name: str, attribute: Attribute) -> tuple[str, ...]:
    aliases = []
    for traversal in filter(None, map(reader.traversal, reader.elements(attribute))):
        first = traversal.steps[:1]
        if traversal.root != name or (first and not first[0].is_attribute):
            reader.error(
                "Invalid configuration_aliases value", f"Each element has the form {name}.alias.", traversal.range
            )
        else:
            aliases.append(str(first[0].key) if first else "")
    return tuple(aliases)


def _primitive(expression: Expression) -> Value | None:
    try:
        value = constant(expression)
    except BermError:
        return None
    return value if isinstance(type_of(value), Primitive) else None
