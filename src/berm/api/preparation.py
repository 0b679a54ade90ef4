"""What `init` does."""

from collections.abc import Sequence

from msgspec import Struct

from berm.addresses import ProviderSource
from berm.api.backend import Settings, read_remembered, remember, settings_in, written_settings
from berm.api.catalog import require_native
from berm.api.workspace import Workspace
from berm.config import LoadedConfig, Module, provider_source
from berm.diagnostics import BermError, Diagnostic, Range, failure, raise_errors
from berm.hcl import parse_file, read_source
from berm.state.layout import LOCAL_SETTINGS, Layout, unsupported_backend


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
        notes += _set_up_backend(workspace, config.root.module, backend_config, migrate, reconfigure)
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


def _set_up_backend(
    workspace: Workspace, module: Module, extra: Sequence[str], migrate: bool, reconfigure: bool
) -> list[str]:
    data_dir = workspace.directory / workspace.data_dir
    if extra and module.backend is None:
        raise failure("Missing backend configuration", '-backend-config needs a block such as backend "local" {}.')
    settings = written_settings(module, workspace.early(module))
    remembered = None if reconfigure else read_remembered(data_dir)
    if remembered and remembered.type != "local":
        raise unsupported_backend(remembered.type, None)
    before = remembered.settings if remembered else {}
    if module.backend and not extra and not migrate:
        settings = before | settings
    for text in extra:
        settings |= _extra_settings(workspace, module, text)
    notes = []
    old, new = Layout(workspace.directory, **before), Layout(workspace.directory, **settings)
    for name in () if reconfigure else old.workspaces():
        source, destination = workspace.store_at(old.state_path(name)), workspace.store_at(new.state_path(name))
        if source.path == destination.path or not source.read().objects:
            continue
        if not migrate:
            advice = 'Run "berm init -migrate-state" to copy it there, or "berm init -reconfigure" to leave it.'
            raise failure(
                "Backend configuration changed",
                f"{source.path} holds state, but {destination.path} is named now. {advice}",
            )
        with workspace.locked(source, "migration source"), workspace.locked(destination, "migration destination"):
            if destination.state.objects and destination.state.objects != source.state.objects:
                raise failure(
                    "State exists at the destination", f"Move {destination.path} away, or use it with -reconfigure."
                )
            destination.state = source.state.copy()
            destination.save()
        notes.append(f"copied the state from {source.path} to {destination.path}")
    remember(data_dir, settings if module.backend else None)
    return notes


def _extra_settings(workspace: Workspace, module: Module, text: str) -> Settings:
    name, equals, value = text.partition("=")
    if not equals:
        return settings_in(parse_file(read_source(workspace.directory / text, text)), workspace.early(module))
    if name not in LOCAL_SETTINGS:
        raise failure("Invalid backend configuration argument", f'The local backend has no setting "{name}".')
    return {name: value} if value else {}
