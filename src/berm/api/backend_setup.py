"""The part of `init` that sets up the backend, and moves the state when it has changed."""

from collections.abc import Sequence

from berm.api.backend import Settings, read_remembered, remember, settings_in, written_settings
from berm.api.workspace import Workspace
from berm.config import Module
from berm.diagnostics import failure
from berm.hcl import parse_file, read_source
from berm.state.layout import LOCAL_SETTINGS, Layout, unsupported_backend


def set_up_backend(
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
