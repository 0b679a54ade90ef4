"""The part of `init` that sets up the backend, and moves the state when it has changed."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from berm.api.backend import Choice, is_unchanged, read_remembered, remember, settings_in, written_choice
from berm.api.named_states import create_state, remember_selection
from berm.api.workspace import Workspace
from berm.config import Module
from berm.diagnostics import Source, failure
from berm.hcl import constant, parse_expression, parse_file, read_source
from berm.state.backends.settings import SCHEMAS, Settings, checked, without_nulls
from berm.state.files import reporting
from berm.state.model import State
from berm.state.storage import Backend
from berm.state.store import Store
from berm.values import Primitive, Value


class BackendOptions(Struct, frozen=True, kw_only=True):
    config: Sequence[str] = ()  # as -backend-config gives them
    migrate: bool = False
    force: bool = False  # migrate, and overwrite another state at the destination
    reconfigure: bool = False
    confirm: Callable[[str], bool] = lambda question: False


def set_up_backend(workspace: Workspace, module: Module, options: BackendOptions, say: Callable[[str], None]) -> State:
    """Returns the selected workspace's state."""
    data_dir = workspace.directory / workspace.data_dir
    written = written_choice(module, workspace.early(module))
    if options.config and written is None:
        raise failure("Missing backend configuration", '-backend-config needs a block such as backend "local" {}.')
    remembered = None if options.reconfigure else read_remembered(data_dir)
    before = remembered or Choice()
    after = before if written and remembered and is_unchanged(written, remembered) else written or Choice()
    if written and options.config:
        settings = dict(written.config)
        for text in options.config:
            settings |= _extra_settings(workspace, module, written.type, text)
        after = Choice(written.type, without_nulls(settings), written.hash)
    workspace.stores.use_encryption(module)
    backend = workspace.stores.open_backend(after)
    if (before.type, before.config) != (after.type, after.config) and not options.reconfigure:
        _migrate(workspace, workspace.stores.open_backend(before), backend, options, say)
    state = workspace.stores.store_in(backend.storage(workspace.name)).read()
    remember(data_dir, written and Choice(after.type, after.config, written.hash))
    selected = workspace.name != "default" and not workspace.environment.get("TF_WORKSPACE")
    if selected and after.type != "local" and not state.lineage:
        advice = 'Run "berm workspace select" or "berm workspace new", and then init again.'
        raise failure(
            f'Workspace "{workspace.name}" doesn\'t exist', f"It is selected, but this backend lacks it. {advice}"
        )
    return state


def _migrate(
    workspace: Workspace, old: Backend, new: Backend, options: BackendOptions, say: Callable[[str], None]
) -> None:
    pairs = list(_pairs(workspace, old, new, say))
    filled = [(source, destination) for _, source, destination in pairs if _has_content(source.read())]
    if filled and not (options.migrate or options.force):
        here, there = (store.storage.name for store in filled[0])
        if not options.confirm(f"Do you want to copy the state from {here} to {there}?"):
            advice = 'Run "berm init -migrate-state" to copy it there, or "berm init -reconfigure" to leave it.'
            raise failure("Backend configuration changed", f"{here} holds state, but {there} is named now. {advice}")
    for name, source, destination in pairs:
        if (source, destination) in filled:
            _copy(workspace, source, destination, options)
            say(f"copied the state from {source.storage.name} to {destination.storage.name}")
        elif (options.migrate or options.force or filled) and name not in new.workspaces():
            create_state(workspace, new, name)
    for source, destination in filled:  # once all are across, so that a failed migration can be repeated
        if (path := source.storage.path) and not destination.storage.path:
            with reporting("Failed to retire the local state"):
                path.replace(path.with_name(f"{path.name}.backup"))
    if not new.has_workspaces and workspace.name != "default":
        remember_selection(workspace, "default")


def _pairs(
    workspace: Workspace, old: Backend, new: Backend, say: Callable[[str], None]
) -> Iterator[tuple[str, Store, Store]]:
    """The states that would move, with the name that each would get."""
    samples = ["default", "other"] if old.has_workspaces and new.has_workspaces else ["default"]
    if all(old.storage(name).name == new.storage(name).name for name in samples):
        return  # only the login has changed, and the old one may no longer work
    for name in old.workspaces():
        if not new.has_workspaces and name != workspace.name:
            say(f'left the workspace "{name}" behind, since the new backend holds only the selected one')
            continue
        target = name if new.has_workspaces else "default"
        source, destination = old.storage(name), new.storage(target)
        if source.name != destination.name:
            yield target, workspace.stores.store_in(source), workspace.stores.store_in(destination)


def _has_content(state: State) -> bool:
    return bool(state.objects or state.outputs)


def _copy(workspace: Workspace, source: Store, destination: Store, options: BackendOptions) -> None:
    with (
        workspace.stores.locked(source, "migration source"),
        workspace.stores.locked(destination, "migration destination"),
    ):
        source.require_writable()
        ours, theirs, name = source.state, destination.state, destination.storage.name
        differs = _has_content(theirs) and (theirs.objects, theirs.outputs) != (ours.objects, ours.outputs)
        if differs and not options.force and not options.confirm(f"{name} holds another state. Overwrite it?"):
            detail = f"{name} holds another state. Use that with -reconfigure, or overwrite it with -force-copy."
            raise failure("State exists at the destination", detail)
        destination.state = ours.copy()
        destination.save()


def _extra_settings(workspace: Workspace, module: Module, type: str, text: str) -> Settings:
    name, equals, given = text.partition("=")
    if not text:
        return {}
    if not equals:
        return settings_in(parse_file(read_source(workspace.directory / text, text)), type, workspace.early(module))
    name, schema = name.strip(), SCHEMAS[type]
    value: Value = given
    if name in schema.attributes and not isinstance(schema.attributes[name], Primitive):
        value = constant(parse_expression(Source(f"-backend-config={name}", given)))
    return {name: checked(name, value, schema)}
