"""The blocks of a test file."""

from collections.abc import Iterable

from berm.addresses import InstanceAddress, Mode, Target
from berm.config.address_text import refuse_keys, target_of
from berm.config.calls import read_passed_providers
from berm.config.meta_arguments import read_conditions
from berm.config.model import ModuleCall, ProviderBlock, ProviderName
from berm.config.providers import read_provider
from berm.config.reader import Reader
from berm.config.suite_model import MockBlock, Override, Run, RunOptions, SuiteFile
from berm.diagnostics import Diagnostic, Range, error, failure
from berm.hcl import Attribute, Block, Body, Content, Traversal
from berm.values import Object

_OBJECT_OVERRIDES = {"override_resource": 0, "override_data": 0}
_OVERRIDES = {**_OBJECT_OVERRIDES, "override_module": 0}
_FILE_BLOCKS = {"run": 1, "provider": 1, "mock_provider": 1, "variables": 0, **_OVERRIDES}
_RUN_BLOCKS = {"plan_options": 0, "assert": 0, "variables": 0, "module": 0, **_OVERRIDES}
_MOCKED_MODES: dict[str, Mode] = {"mock_resource": "managed", "mock_data": "data"}


def read_suite_file(reader: Reader, name: str, body: Body) -> SuiteFile:
    content = reader.content(body, (), _FILE_BLOCKS)
    problems: list[Diagnostic] = []
    return SuiteFile(
        name=name,
        variables=_read_variables(reader, content),
        providers=_read_providers(reader, content),
        overrides=_read_overrides(reader, content, problems),
        runs=[_read_run(reader, block) for block in content.blocks if block.type == "run"],
        problems=problems,
    )


def _only(reader: Reader, content: Content, type: str) -> Block | None:
    return reader.single(content, type, f'Multiple "{type}" blocks')


def _read_variables(reader: Reader, content: Content) -> dict[str, Attribute]:
    block = _only(reader, content, "variables")
    return reader.attributes(block.body) if block else {}


def _read_providers(reader: Reader, content: Content) -> dict[ProviderName, ProviderBlock]:
    """Where a name has both kinds of block, the mock wins."""
    real = [read_provider(reader, block) for block in content.blocks if block.type == "provider"]
    mocks: dict[ProviderName, ProviderBlock] = {}
    for mock in [_read_mock(reader, block) for block in content.blocks if block.type == "mock_provider"]:
        if (first := mocks.setdefault(mock.name, mock)) is not mock:
            reader.diagnostics.append(_duplicate("mock_provider", mock.name, first.range, mock.range))
    return {provider.name: provider for provider in real} | mocks


def _duplicate(type: str, subject: object, first: Range, second: Range) -> Diagnostic:
    return error(f"Duplicated `{type}` block", f"There is already one for {subject}, at {first}.", second)


def _read_mock(reader: Reader, block: Block) -> MockBlock:
    content = reader.content(block.body, ("alias", "for_each"), dict.fromkeys(_MOCKED_MODES, 1) | _OBJECT_OVERRIDES)
    header = Block(block.type, block.labels, _Arguments(block.body.range, content), block.range, block.label_ranges)
    provider = read_provider(reader, header)
    mock = MockBlock(name=provider.name, range=block.range, body=provider.body, for_each=provider.for_each)
    mock.overrides = _read_overrides(reader, content, reader.diagnostics)
    seen: dict[tuple[Mode, str], Block] = {}
    for inner in content.blocks:
        if inner.type in _MOCKED_MODES:
            key = _MOCKED_MODES[inner.type], inner.labels[0]
            if (first := seen.setdefault(key, inner)) is not inner:
                reader.diagnostics.append(_duplicate(inner.type, key[1], first.range, inner.range))
            given = reader.content(inner.body, ("defaults",)).attributes
            mock.defaults[key] = _read_object(reader, given.get("defaults"))
    return mock


class _Arguments(Body):
    """A block's arguments without its nested blocks."""

    def __init__(self, range: Range, content: Content) -> None:
        self.range = range
        self._content = Content(content.attributes, [])

    def content(self, block_labels: object) -> Content:
        return self._content


def _read_object(reader: Reader, attribute: Attribute | None) -> Object:
    value = reader.constant(attribute.expression) if attribute else None
    if attribute and value is not None and not isinstance(value, Object):
        detail = f'"{attribute.name}" takes an object, such as {{ id = "abc" }}.'
        reader.error("Object expected", detail, attribute.expression.range)
    return value if isinstance(value, Object) else Object()


def _read_overrides(reader: Reader, content: Content, duplicates: list[Diagnostic]) -> dict[Target, Override]:
    overrides: dict[Target, Override] = {}
    for block in content.blocks:
        if block.type not in _OVERRIDES:
            continue
        name = "outputs" if block.type == "override_module" else "values"
        given = reader.content(block.body, ("target", name), required=("target",)).attributes
        values = _read_object(reader, given.get(name))
        traversal = reader.traversal(given["target"].expression) if "target" in given else None
        if traversal is None:
            continue
        with reader.collecting(traversal.range):
            override = Override(block.type, _override_target(block.type, traversal), traversal.range, values)
            if (first := overrides.setdefault(override.target, override)) is not override:
                duplicates.append(_duplicate(block.type, override.target, first.range, override.range))
    return overrides


def _override_target(type: str, traversal: Traversal) -> Target:
    target = target_of(traversal)
    refuse_keys(target, "An override holds for every instance, so its target takes no key.")
    if type == "override_module" and target.resource:
        raise failure("Module address expected", "The target must be a module call, such as module.network.")
    if type != "override_module" and not target.resource:
        raise failure("Invalid address", "The target must be a resource. A module call takes override_module.")
    return target


def _read_run(reader: Reader, block: Block) -> Run:
    name = reader.label(block, 0, "Invalid run block name")
    content = reader.content(block.body, ("command", "providers", "expect_failures"), _RUN_BLOCKS)
    given = content.attributes.get
    options, module, providers = (
        _only(reader, content, "plan_options"),
        _only(reader, content, "module"),
        given("providers"),
    )
    late = Reader()
    return Run(
        name=name,
        range=block.range,
        applies=reader.keyword(given("command"), "apply", "plan") == "apply",
        options=_read_options(reader, options, late) if options else RunOptions(),
        variables=_read_variables(reader, content),
        call=_read_call(reader, module, name) if module else None,
        providers=read_passed_providers(reader, providers.expression) if providers else {},
        assertions=read_conditions(reader, content.blocks, "assert"),
        expected_failures=_expected_failures(late, _references(reader, given("expect_failures"))),
        overrides=_read_overrides(reader, content, late.diagnostics),
        problems=late.diagnostics,
    )


def _references(reader: Reader, attribute: Attribute | None) -> list[Traversal]:
    return [found for element in reader.elements(attribute) if (found := reader.traversal(reader.unquoted(element)))]


def _read_options(reader: Reader, block: Block, late: Reader) -> RunOptions:
    given = reader.content(block.body, ("mode", "refresh", "replace", "target")).attributes
    options = RunOptions(refresh=reader.flag(given.get("refresh"), default=True))
    if reader.keyword(given.get("mode"), "normal", "refresh-only") == "refresh-only":
        options.mode = "refresh-only"
        if not options.refresh:
            detail = "A refresh-only plan without a refresh would do nothing."
            reader.error("Incompatible plan options", detail, given["refresh"].name_range)
    for traversal in _references(reader, given.get("target")):
        with late.collecting(traversal.range):
            options.targets += (target_of(traversal),)
    for traversal in _references(reader, given.get("replace")):
        with late.collecting(traversal.range):
            target = target_of(traversal)
            if target.resource is None or target.resource.mode != "managed":
                raise failure("Invalid force-replace address", f"{target} is not a managed resource.")
            options.replace += (InstanceAddress(target.module, target.resource, target.key),)
    return options


def _read_call(reader: Reader, block: Block, name: str) -> ModuleCall | None:
    given = reader.content(block.body, ("source", "version")).attributes
    if "source" not in given:
        reader.error('Missing "source" attribute for module block', "It says which module to run.", block.range)
        return None
    call = ModuleCall(
        name=name,
        range=block.range,
        source=reader.string(given["source"]),
        source_expression=given["source"].expression,
    )
    if version := given.get("version"):
        call.version = reader.version_constraint(reader.constant(version.expression), version.expression.range)
    return call


def _expected_failures(reader: Reader, traversals: Iterable[Traversal]) -> dict[str, Range]:
    expected = {}
    for traversal in traversals:
        with reader.collecting(traversal.range):
            address = _checkable_address(traversal)
            if address is None:
                detail = "Only the module's own variables, outputs, checks, resources and data sources can fail."
                raise failure("Invalid `expect_failures` reference", detail)
            expected[address] = traversal.range
    return expected


def _checkable_address(traversal: Traversal) -> str | None:
    """How diagnostics name the variable, output, check or resource that a reference starts with."""
    root, steps = traversal.root, traversal.steps
    if root in ("var", "output", "check"):
        return f"{root}.{steps[0].key}" if steps and steps[0].is_attribute else None
    if root in ("module", "local", "path", "terraform", "tofu", "count", "each", "self"):
        return None
    used = 2 if root in ("data", "ephemeral") else 1
    keyed = any(not step.is_attribute for step in steps[used : used + 1])
    return str(target_of(Traversal(root, steps[: used + keyed], traversal.range)))
