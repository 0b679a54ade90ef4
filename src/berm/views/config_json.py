"""The `configuration` of a JSON plan."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from berm.addresses import ProviderSource, format_key, format_module, unkeyed
from berm.config import Config, ModuleCall, Output, ProviderName, Repetition, Resource, Variable, provider_source
from berm.config.versions import OPERATOR_ORDER, Bound, parse_version_constraint
from berm.diagnostics import BermError
from berm.engine.plan import Schemas
from berm.hcl import Attribute, Body, Expression, Step, Traversal
from berm.schema import BlockSchema, Decoder, describe_expression
from berm.values import DYNAMIC, to_plain, type_to_json
from berm.views.json_values import present

Json = dict[str, Any]
# For each name that a module can use for a provider, its key in `provider_config` and its source.
Available = dict[ProviderName, tuple[str, ProviderSource]]


def config_json(root: Config, schemas: Schemas) -> Json:
    describer = _Describer(schemas)
    root_module = describer.module(root, {}, {})
    return {**present(provider_config=dict(sorted(describer.providers.items()))), "root_module": root_module}


class _Describer:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self.providers: dict[str, Json] = {}

    def module(self, config: Config, inherited: Available, passed: Available) -> Json:
        module = config.module
        available = self._providers_of(config, inherited, passed)
        resources = sorted(module.resources.values(), key=lambda each: (each.name.mode != "managed", str(each.name)))
        return present(
            outputs={name: _output(output) for name, output in sorted(module.outputs.items())},
            resources=[self._resource(resource, config, available) for resource in resources],
            module_calls={name: self._call(call, config, available) for name, call in sorted(module.calls.items())},
            variables={name: _variable(variable) for name, variable in sorted(module.variables.items())},
        )

    def _providers_of(self, config: Config, inherited: Available, passed: Available) -> Available:
        """Lists those that start in this module, rather than coming from its caller."""
        module, available = config.module, dict(passed)
        address = format_module(unkeyed(config.path))
        for name, source in _provider_names(config).items():
            block = module.providers.get(name)
            if not block and name in passed:
                continue
            if not block and not name.alias and name in inherited and inherited[name][1] == source:
                available[name] = inherited[name]
                continue
            key = f"{address}:{name}" if address else str(name)
            available[name] = key, source
            self.providers[key] = present(
                name=name.name,
                full_name=str(source),
                alias=block and name.alias,
                version_constraint=(block or name.name in module.requirements) and _version_constraint(config, source),
                module_address=address,
                expressions=block and _expressions(block.body, self._schemas.providers.get(source)),
            )
        return available

    def _resource(self, resource: Resource, config: Config, available: Available) -> Json:
        name, provider = resource.name, resource.provider.provider
        schema = self._schemas.resources.get((provider_source(config.module, provider.name), name.mode, name.type))
        provisioners = [
            present(type=each.type, expressions=_expressions(each.body, None)) for each in resource.provisioners
        ]
        return {
            **present(
                address=str(name),
                mode=name.mode,
                type=name.type,
                name=name.name,
                provider_config_key=available[provider][0] if provider in available else str(provider),
                provisioners=provisioners,
                expressions=_expressions(resource.body, schema.block if schema else None),
            ),
            "schema_version": schema.version if schema else 0,
            **_repetition(resource.repetition),
            **_depends_on(resource.depends_on),
        }

    def _call(self, call: ModuleCall, config: Config, available: Available) -> Json:
        passed = {name: available[to.provider] for name, to in call.providers.items() if to.provider in available}
        return {
            **present(source=call.source, expressions=_arguments(call.arguments)),
            **_repetition(call.repetition),
            "module": self.module(config.children[call.name], available, passed),
            **present(version_constraint=call.version),
            **_depends_on(call.depends_on),
        }


def _provider_names(config: Config) -> dict[ProviderName, ProviderSource]:
    module = config.module
    names = [*module.providers]
    for name, requirement in module.requirements.items():
        names += [ProviderName(name, alias) for alias in ("", *requirement.aliases)]
    names += [ProviderName(resource.provider.provider.name) for resource in module.resources.values()]
    names += [ProviderName(name.name) for name in module.providers]
    sources = {name: provider_source(module, name.name) for name in names}
    # The peers also list each provider under its type, whatever its local name.
    return {ProviderName(source.type): source for source in sources.values()} | sources


def _version_constraint(config: Config, source: ProviderSource) -> str:
    """All that one module asks of a provider, in the normal form of a lock file."""
    module = config.module
    texts = [each.version for each in module.requirements.values() if each.source == source]
    texts += [each.version for each in module.providers.values() if provider_source(module, each.name.name) == source]
    bounds = [
        Bound("" if bound.operator == "=" else bound.operator, bound.version)
        for text in filter(None, texts)
        for bound in parse_version_constraint(text).bounds
    ]
    bounds.sort(key=lambda bound: (bound.version.rank(3), OPERATOR_ORDER.index(bound.operator)))
    return ", ".join(dict.fromkeys(map(_bound_text, bounds)))


def _bound_text(bound: Bound) -> str:
    version = bound.version
    numbers = ".".join(map(str, version.padded(2 if bound.operator == "~>" else 3)))
    return f"{bound.operator} {numbers}{version.prerelease and '-' + version.prerelease}".lstrip()


def _expressions(body: Body, schema: BlockSchema | None) -> Json:
    if schema:
        with suppress(BermError):  # an errored plan may hold a body that does not fit
            return Decoder(body, schema).describe(_references)
    return _arguments(body.content({}).attributes)


def _arguments(attributes: dict[str, Attribute]) -> Json:
    return {name: describe_expression(each.expression, _references) for name, each in sorted(attributes.items())}


def _repetition(repetition: Repetition | None) -> Json:
    if not repetition or repetition.kind == "enabled":
        return {}
    return present(**{f"{repetition.kind}_expression": describe_expression(repetition.expression, _references)})


def _depends_on(traversals: tuple[Traversal, ...]) -> Json:
    return present(depends_on=[_spelled(each, _subject_length(each)) for each in traversals])


def _output(output: Output) -> Json:
    return {
        **present(sensitive=output.sensitive, ephemeral=output.ephemeral, deprecated=output.deprecated),
        "expression": describe_expression(output.expression, _references),
        **_depends_on(output.depends_on),
        **present(description=output.description),
    }


def _variable(variable: Variable) -> Json:
    type = variable.constraint.type
    return {
        **present(type=type is not DYNAMIC and type_to_json(type)),
        **({} if variable.default is None else {"default": to_plain(variable.default)}),
        **present(
            description=variable.description,
            required=variable.default is None,
            sensitive=variable.sensitive,
            ephemeral=variable.ephemeral,
            deprecated=variable.deprecated,
        ),
    }


def _references(expression: Expression) -> list[str]:
    return [reference for traversal in expression.traversals() for reference in _enclosing(traversal)]


def _enclosing(traversal: Traversal) -> Iterator[str]:
    """A reference, and each shorter one down to the block that it names."""
    steps, shortest = traversal.steps, _name_length(traversal)
    lengths: Iterable[int] = range(len(steps), shortest - 1, -1)
    if traversal.root == "module" and len(steps) > 2 and not steps[1].is_attribute:
        lengths = range(len(steps), 1, -1)  # an output names its module instance, but not the call as well
    return (_spelled(traversal, length) for length in lengths)


def _name_length(traversal: Traversal) -> int:
    return {"self": 0, "data": 2, "ephemeral": 2, "resource": 2}.get(traversal.root, 1)


def _subject_length(traversal: Traversal) -> int:
    """How many steps name the thing referred to: a resource instance, or a module instance or its output."""
    steps, length = traversal.steps, _name_length(traversal)
    length += length < len(steps) and not steps[length].is_attribute
    return length + (traversal.root == "module")


def _spelled(traversal: Traversal, length: int) -> str:
    return (traversal.root + "".join(map(_step, traversal.steps[:length]))).removeprefix("resource.")


def _step(step: Step) -> str:
    if step.is_attribute:
        return f".{step.key}"
    return format_key(step.key) if isinstance(step.key, (str, int)) else "[...]"
