"""A module as one run sees it: with the test file's providers, mocks and overrides in place."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from berm.addresses import ModulePath, ProviderAddress, Target, module_path, unkeyed
from berm.api.catalog import identify
from berm.api.workspace import Workspace
from berm.config import LoadedConfig, Module, provider_source
from berm.config.model import Config, ProviderBlock, ProviderName
from berm.config.suite_model import MockBlock, Override, Run, SuiteFile
from berm.diagnostics import Diagnostic, did_you_mean, error, raise_errors, warning
from berm.engine.nodes import ResourceNode
from berm.hcl import Context, Literal, Traversal
from berm.provider import Provider
from berm.testing.mocks import StandIn
from berm.testing.scope import BoundBody, SuiteScope, name_in
from berm.testing.variables import RunVariables
from berm.values import NULL, Object


class Setup:
    def __init__(
        self, workspace: Workspace, file: SuiteFile, run: Run, config: LoadedConfig, runs: Mapping[str, Object]
    ) -> None:
        """`runs` are the outputs of earlier runs. Raises `BermError`."""
        raise_errors(file.problems + run.problems)
        self.run = run
        self.variables = RunVariables(workspace, file, run, config.root.module, runs)
        self._overrides = file.overrides | run.overrides
        self._scope = SuiteScope(self.variables, self.variables.value, runs)
        self.diagnostics = [
            *_repeated_overrides(file, run),
            *(problem for override in self._overrides.values() for problem in _check_target(config.root, override)),
        ]
        providers = dict(self._providers(file, config.root))
        raise_errors(self.diagnostics)
        self.makes_up_values = bool(self._overrides) or any(block.mocked for block in providers.values())
        root = self._overridden(config.root)
        root.module = structs.replace(root.module, providers=root.module.providers | providers)
        self.config = LoadedConfig(root, config.sources, [])

    def _providers(self, file: SuiteFile, root: Config) -> Iterator[tuple[ProviderName, ProviderBlock]]:
        chosen = {} if self.run.providers else dict(file.providers)
        for name, choice in self.run.providers.items():
            if choice.provider in file.providers:
                chosen[name] = file.providers[choice.provider]
            else:
                hint = did_you_mean(str(choice.provider), map(str, file.providers))
                detail = f"{file.name} has no provider or mock_provider block of that name.{hint}"
                self.diagnostics.append(
                    error(f"Missing provider definition for {choice.provider}", detail, choice.range)
                )
        used = {
            identify(provider_source(config.module, name))
            for config in root.walk()
            for name in _provider_names(config.module)
        }
        for name, block in chosen.items():
            if identify(provider_source(root.module, name.name)) in used:  # others are for the file's other modules
                yield name, self._bound(structs.replace(block, name=name), root.module)

    def _bound(self, block: ProviderBlock, module: Module) -> ProviderBlock:
        def is_own(traversal: Traversal) -> bool:
            return traversal.root == "run" or (traversal.root == "var" and name_in(traversal) not in module.variables)

        block.body = body = BoundBody(block.body, self._scope, is_own)
        if block.for_each and block.mocked:
            block.for_each = Literal(block.for_each.range, block.for_each.evaluate(Context(self._scope)))
        elif block.for_each:
            block.for_each = body.bind(block.for_each)
        return block

    def _overridden(self, config: Config) -> Config:
        if override := self._overrides.get(Target(unkeyed(config.path))):
            return Config(module=_hollow(config.module, override), path=config.path)
        return structs.replace(
            config, children={name: self._overridden(child) for name, child in config.children.items()}
        )

    def mocked_values(self, node: ResourceNode) -> Object | None:
        """None if the real provider serves the block."""
        target = Target(unkeyed(node.module.config.path), node.resource)
        if override := self._overrides.get(target):
            return override.values
        block = node.binding.node.declaration
        return block.values_for(target, node.resource) if isinstance(block, MockBlock) else None

    def stand_in(self, node: ResourceNode, address: ProviderAddress, provider: Provider) -> Provider:
        values = self.mocked_values(node)
        return provider if values is None else StandIn(provider, node.schema.block, values)


def _provider_names(module: Module) -> set[str]:
    names = (*module.providers, *(resource.provider.provider for resource in module.resources.values()))
    return {*module.requirements, *(name.name for name in names)}


def _hollow(module: Module, override: Override) -> Module:
    """Only its border is left: variables, with the rules that need nothing else, and outputs."""
    variables = {
        name: structs.replace(
            variable,
            validations=tuple(
                rule
                for rule in variable.validations
                if all(each.root == "var" for part in (rule.condition, rule.message) for each in part.traversals())
            ),
        )
        for name, variable in module.variables.items()
    }
    outputs = {
        name: structs.replace(
            output, expression=Literal(output.range, override.values.get(name, NULL)), depends_on=(), preconditions=()
        )
        for name, output in module.outputs.items()
    }
    return Module(directory=module.directory, variables=variables, outputs=outputs, requirements=module.requirements)


def _repeated_overrides(file: SuiteFile, run: Run) -> Iterator[Diagnostic]:
    for target, override in file.overrides.items():
        if target in run.overrides:
            summary = f"Multiple `{override.type}` blocks for the same address"
            yield warning(
                summary, f'The run "{run.name}" overrides {target} too, and its block is used.', override.range
            )


def _check_target(root: Config, override: Override) -> Iterator[Diagnostic]:
    target, range = override.target, override.range
    path: ModulePath = module_path(target.module)
    config = root.descendant(path)
    if config is None:
        yield error(f"Module not found: {Target(target.module)}", "The module under test has no such call.", range)
    elif target.resource is None:
        outputs = config.module.outputs
        for name in override.values:
            if name not in outputs:
                detail = f"{target} has no such output, so its value is not used.{did_you_mean(name, outputs)}"
                yield warning(f"Output not found: {name}", detail, range)
    elif target.resource not in config.module.resources:
        hint = did_you_mean(str(target.resource), map(str, config.module.resources))
        yield error(f"Resource not found: {target}", f"The module under test has no such block.{hint}", range)
    else:
        kind = {"managed": "resource"}.get(target.resource.mode, target.resource.mode)
        if override.type != f"override_{kind}":
            detail = "A resource takes override_resource, and a data source override_data."
            yield error(f"Unsupported `{kind}` target in `{override.type}` block", detail, range)
