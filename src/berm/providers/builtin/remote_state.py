"""`terraform_remote_state`: the outputs of another configuration."""

from pathlib import Path

from berm.diagnostics import Diagnostic, error, failure
from berm.schema import AttributeSchema, BlockSchema, Schema
from berm.state.layout import LOCAL_SETTINGS, SANDBOX_FOLDER, Layout, unsupported_backend
from berm.state.local import LocalState
from berm.values import DYNAMIC, STRING, Keyed, Null, Object, Unknown, to_plain

SCHEMA = Schema(
    BlockSchema(
        {
            "backend": AttributeSchema(STRING, required=True),
            "config": AttributeSchema(DYNAMIC, optional=True),
            "defaults": AttributeSchema(DYNAMIC, optional=True),
            "outputs": AttributeSchema(DYNAMIC, computed=True),
            "workspace": AttributeSchema(STRING, optional=True),
        }
    )
)


def validate(config: Object) -> list[Diagnostic]:
    problems = [
        error(f"Invalid {name}", f"The {name} must be given as an object.", path=(name,))
        for name in ("config", "defaults")
        if not isinstance(config[name], (Keyed, Null, Unknown))
    ]
    settings = config["config"]
    if config["backend"] == "local" and isinstance(settings, Keyed):
        problems += [
            error("Invalid backend configuration", f'The local backend has no text setting "{name}".', path=("config",))
            for name, value in settings.items()
            if name not in LOCAL_SETTINGS or not isinstance(value, (str, Null, Unknown))
        ]
    return problems


def read(config: Object, directory: Path, sandbox: bool) -> Object:
    given = to_plain(config)
    if given["backend"] != "local":
        raise unsupported_backend(given["backend"], None)
    layout = Layout(directory, **{name: value for name, value in (given["config"] or {}).items() if value})
    if sandbox:  # the other configuration's own sandbox state, beside its real one
        layout = Layout((directory / layout.path).parent / SANDBOX_FOLDER)
    path = layout.state_path(given["workspace"] or "default")
    if not path.exists():
        raise failure("Unable to find remote state", f"There is no state at {path}.", path=("workspace",))
    outputs = {name: output.value for name, output in LocalState(path, sandbox=sandbox).read().outputs.items()}
    defaults = config["defaults"] if isinstance(config["defaults"], Keyed) else {}
    return Object(config, outputs=Object({**defaults, **outputs}))
