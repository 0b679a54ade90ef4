"""`module` blocks."""

from berm.config.bodies import ESCAPE
from berm.config.meta_arguments import read_depends_on, read_provider_choice, read_repetition
from berm.config.model import ModuleCall, ProviderChoice, ProviderName
from berm.config.reader import Reader
from berm.hcl import Block, Expression, as_pairs

CALL_ARGUMENTS = ("source", "version", "count", "for_each", "depends_on", "providers")
CALL_BLOCKS = {ESCAPE: 0, "lifecycle": 0, "locals": 0, "provider": 1}


def read_call(reader: Reader, block: Block) -> ModuleCall | None:
    """Leaves `source` and `version` empty: they may depend on who calls this module."""
    name = reader.label(block, 0, "Invalid module instance name")
    content, rest = reader.split(block.body, CALL_ARGUMENTS, CALL_BLOCKS, required=("source",))
    reader.refuse_reserved(content, ("locals", "provider"), "module")
    lifecycle = reader.single(content, "lifecycle")
    enabled = reader.content(lifecycle.body, ("enabled",)).attributes.get("enabled") if lifecycle else None
    given = {name: attribute.expression for name, attribute in content.attributes.items()}
    if "source" not in given:
        return None
    arguments = {}
    with reader.collecting():
        arguments = reader.content(rest, rest.content({}).attributes).attributes
    return ModuleCall(
        name=name,
        range=block.range,
        source="",
        source_expression=given["source"],
        version_expression=given.get("version"),
        arguments=arguments,
        repetition=read_repetition(reader, content, enabled),
        depends_on=read_depends_on(reader, content),
        providers=read_passed_providers(reader, given["providers"]) if "providers" in given else {},
    )


def read_passed_providers(reader: Reader, expression: Expression) -> dict[ProviderName, ProviderChoice]:
    pairs = as_pairs(expression)
    if pairs is None:
        reader.error("Invalid expression", '"providers" must be a map, written out in braces.', expression.range)
    passed: dict[ProviderName, ProviderChoice] = {}
    for key, value in pairs or ():
        inner, outer = read_provider_choice(reader, key), read_provider_choice(reader, value)
        if not inner or not outer:
            continue
        if inner.key:
            detail = "The module's own name for a provider configuration cannot have an instance key."
            reader.error("Invalid module provider configuration", detail, key.range)
        if inner.provider in passed:
            detail = f"{inner.provider} was already passed at {passed[inner.provider].range}."
            reader.error("Duplicate provider address", detail, value.range)
        passed.setdefault(inner.provider, outer)
    return passed
