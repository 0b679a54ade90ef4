"""`terraform` blocks."""

from berm.config.bodies import Overridden
from berm.config.model import Backend, Module
from berm.config.providers import read_requirements
from berm.config.reader import Reader
from berm.config.versions import parse_version, parse_version_constraint
from berm.diagnostics import Diagnostic, Range, error
from berm.hcl import Attribute, Block, Content, as_keyword
from berm.version import LANGUAGE_VERSION

_ARGUMENTS = ("required_version", "experiments", "language")
_BLOCKS = {"backend": 1, "cloud": 0, "required_providers": 0, "provider_meta": 1, "encryption": 0}
_EDITION = "TF2021"


def read_settings(
    reader: Reader, module: Module, primary: list[Block], overrides: list[list[Block]]
) -> list[Diagnostic]:
    """Fills in the module, and returns what is wrong with its `required_version`. `overrides` has a list per file."""
    constraints: list[tuple[str, Range]] = []
    for blocks in (primary, *overrides):
        contents = [reader.content(block.body, _ARGUMENTS, _BLOCKS) for block in blocks]
        constraints = [found for content in contents if (found := _read_arguments(reader, content))] or constraints
        nested = Content({}, [block for content in contents for block in content.blocks])
        _read_storage(reader, module, nested)
        if blocks is primary:
            reader.single(nested, "required_providers", "Duplicate required providers configuration")
        for block in nested.blocks:
            if block.type == "required_providers":
                module.requirements |= read_requirements(reader, block)
            elif block.type == "provider_meta" and blocks is primary:
                _read_provider_meta(reader, module, block)
            elif block.type == "provider_meta":
                reader.warn("Override has no effect", "A provider_meta block cannot be overridden.", block.range)
    return [problem for text, range in constraints if (problem := _unmet(text, range))]


def _read_arguments(reader: Reader, content: Content) -> tuple[str, Range] | None:
    given = content.attributes.get
    if (language := given("language")) and (edition := as_keyword(language.expression)) != _EDITION:
        summary = "Unsupported language edition" if edition else "Invalid language edition"
        reader.error(summary, f"The only edition is {_EDITION}, without quotes.", language.expression.range)
    if experiments := given("experiments"):
        _refuse_experiments(reader, experiments)
    if not (required := given("required_version")):
        return None
    range = required.expression.range
    text = reader.version_constraint(reader.constant(required.expression), range)
    return (text, range) if text else None


def _refuse_experiments(reader: Reader, attribute: Attribute) -> None:
    if [as_keyword(element) for element in reader.elements(attribute)] == ["module_variable_optional_attrs"]:
        detail = "Optional attributes are now part of the language. Remove this argument."
        reader.error("Experiment has concluded", detail, attribute.expression.range)
    else:
        reader.error("Module uses experimental features", "berm has no language experiments.", attribute.name_range)


def _read_storage(reader: Reader, module: Module, content: Content) -> None:
    backend = reader.single(content, "backend", "Duplicate backend configuration")
    cloud = reader.single(content, "cloud", "Duplicate cloud configurations")
    if backend and cloud:
        detail = f"State is kept in one place. Remove this block, or the cloud block at {cloud.range}."
        reader.error("Both a backend and a cloud configuration are present", detail, backend.range)
    if block := backend or cloud:
        module.backend = Backend(block.labels[0] if backend else "cloud", block.body, block.range)
    if encryption := reader.single(content, "encryption", "Duplicate encryption configuration"):
        module.encryption = Overridden(module.encryption, encryption.body) if module.encryption else encryption.body


def _read_provider_meta(reader: Reader, module: Module, block: Block) -> None:
    name = block.labels[0]
    reader.check_provider_name(name, block.range)
    for attribute in reader.attributes(block.body).values():
        reader.constant(attribute.expression)
    if name in module.provider_metas:
        detail = f"This provider already has one at {module.provider_metas[name].range}."
        reader.error("Duplicate provider_meta block", detail, block.range)
    module.provider_metas[name] = block.body


def _unmet(text: str, range: Range) -> Diagnostic | None:
    constraint = parse_version_constraint(text)
    if any(bound.version.prerelease for bound in constraint.bounds):
        return error("Invalid required_version constraint", "The constraint cannot name a prerelease.", range)
    if constraint.allows(parse_version(LANGUAGE_VERSION)):
        return None
    detail = (
        f'berm follows the language of OpenTofu {LANGUAGE_VERSION}, which "{text}" does not allow. '
        "If the module works with that version, widen its constraint."
    )
    return error("Unsupported OpenTofu Core version", detail, range)
