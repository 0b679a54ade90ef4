"""`terraform_remote_state`: the outputs of another configuration."""

from collections.abc import Callable

from berm.diagnostics import BermError, Diagnostic, error, failure
from berm.schema import AttributeSchema, BlockSchema, Schema
from berm.state.backends.settings import SCHEMAS, Settings, checked, schema_of, without_nulls
from berm.values import DYNAMIC, STRING, Keyed, Null, Object, Unknown, Value, is_known

# From this block's address, a backend, its settings and a workspace, to the outputs, if any, and the state's name.
OutputsReader = Callable[[str, str, Settings, str], tuple[dict[str, Value] | None, str]]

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
    backend = config["backend"]
    try:
        if isinstance(backend, str) and backend in SCHEMAS:  # any other is refused when it is read, unless it is mocked
            _settings(backend, config["config"])
    except BermError as problem:
        problems += [error(each.summary, each.detail, path=("config",)) for each in problem.diagnostics]
    return problems


def _settings(backend: str, given: Value) -> Settings:
    schema, members = schema_of(backend), given.items() if isinstance(given, Keyed) else ()
    return without_nulls({name: checked(name, value, schema) for name, value in members if is_known(value)})


def read(config: Object, address: str, reader: OutputsReader, sandbox: bool) -> Object:
    backend, workspace, defaults = str(config["backend"]), config["workspace"], config["defaults"]
    outputs: dict[str, Value] | None = {}
    if not sandbox or backend == "local":
        settings = _settings(backend, config["config"])
        outputs, place = reader(address, backend, settings, (isinstance(workspace, str) and workspace) or "default")
        if outputs is None:
            raise failure("Unable to find remote state", f"There is no state at {place}.", path=("workspace",))
    elif not isinstance(defaults, Keyed):
        detail = 'A real state\'s outputs name objects that the sandbox lacks. Give "defaults" to stand in for them.'
        raise failure("The sandbox uses no backend", detail, path=("backend",))
    return Object(config, outputs=Object({**(defaults if isinstance(defaults, Keyed) else {}), **(outputs or {})}))
