"""What `init` does."""

from collections.abc import Sequence

from msgspec import Struct

from berm.addresses import ProviderSource
from berm.api.backend_setup import set_up_backend
from berm.api.catalog import require_native
from berm.api.workspace import Workspace
from berm.config import LoadedConfig, provider_source
from berm.diagnostics import BermError, Diagnostic, Range, failure, raise_errors


class Prepared(Struct):
    empty: bool
    notes: list[str]
    warnings: list[Diagnostic]


def prepare(
    workspace: Workspace,
    *,
    backend: bool = True,
    backend_config: Sequence[str] = (),
    migrate: bool = False,
    reconfigure: bool = False,
) -> Prepared:
    if migrate and reconfigure:
        raise failure("Incompatible options", "-migrate-state brings the state along, and -reconfigure does not.")
    config = workspace.load()
    notes = [
        f"module {'.'.join(child.path)} is in {child.module.directory}" for child in config.root.walk() if child.path
    ]
    notes += _check_providers(config)
    if backend and not workspace.sandbox:
        notes += set_up_backend(workspace, config.root.module, backend_config, migrate, reconfigure)
    return Prepared(not config.sources, notes, config.warnings)


def _check_providers(config: LoadedConfig) -> list[str]:
    used: dict[ProviderSource, Range] = {}
    for child in config.root.walk():
        module = child.module
        names = [(block.provider.provider.name, block.range) for block in module.resources.values()]
        for name, range in names + [(block.name.name, block.range) for block in module.providers.values()]:
            used.setdefault(provider_source(module, name), range)
    problems = []
    for source, range in used.items():
        try:
            require_native(source)
        except BermError as problem:
            problems += [diagnostic.at(range) for diagnostic in problem.diagnostics]
    raise_errors(problems)
    return [f"{source} is built in to berm" for source in sorted(used)]
