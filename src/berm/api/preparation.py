"""What `init` does."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from berm.api.backend_setup import BackendOptions, set_up_backend
from berm.api.dependencies import Dependencies
from berm.api.workspace import Workspace
from berm.diagnostics import Diagnostic, failure
from berm.state.model import State


class Prepared(Struct):
    empty: bool
    warnings: list[Diagnostic]


def prepare(
    workspace: Workspace,
    *,
    say: Callable[[str], None] = lambda line: None,
    from_module: str = "",
    get: bool = True,
    test_directory: str = "tests",
    upgrade: bool = False,
    plugin_dirs: Sequence[str] = (),
    readonly_locks: bool = False,
    backend: bool = True,
    backend_config: Sequence[str] = (),
    migrate: bool = False,
    force_copy: bool = False,
    reconfigure: bool = False,
    confirm: Callable[[str], bool] = lambda question: False,
) -> Prepared:
    """Modules, then the backend, then providers, since the state may need some. `say` is given lines of progress."""
    if (migrate or force_copy) and reconfigure:
        raise failure("Incompatible options", "-migrate-state brings the state along, and -reconfigure does not.")
    if upgrade and readonly_locks:
        raise failure("Incompatible options", "-upgrade changes the lock file, which -lockfile=readonly forbids.")
    dependencies = Dependencies(workspace, say)
    if from_module:
        dependencies.copy_module(from_module)
    configs = dependencies.get_modules(upgrade=upgrade, download=get, test_directory=test_directory)
    root = configs[0].root.module
    if backend and not workspace.sandbox:
        options = BackendOptions(
            config=backend_config, migrate=migrate, force=force_copy, reconfigure=reconfigure, confirm=confirm
        )
        state = set_up_backend(workspace, root, options, say)
    else:
        state = workspace.stores.store(root).read() if backend else State()
    if not configs[0].sources and not state.objects:
        return Prepared(True, dependencies.warnings)
    dependencies.install_providers(configs, state, upgrade=upgrade, plugin_dirs=plugin_dirs, readonly=readonly_locks)
    return Prepared(False, dependencies.warnings)
