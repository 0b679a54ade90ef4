"""From the `backend` block, and what `init` remembered of it, to the place of the state."""

from pathlib import Path

from msgspec import Struct

from berm.config import EarlyEvaluator, Module
from berm.diagnostics import failure, raise_errors
from berm.hcl import Body, expect
from berm.state.files import replace_file, reporting
from berm.state.layout import LOCAL_SETTINGS, Layout, unsupported_backend
from berm.values import STRING, ConversionError, Marked, convert, dump_json, load_json

Settings = dict[str, str]


class Remembered(Struct):
    type: str
    settings: Settings


def written_settings(module: Module, early: EarlyEvaluator) -> Settings:
    """Raises for any backend but the local one: quietly using a local file would make everything twice."""
    if module.encryption:
        raise failure(
            "Unsupported state encryption",
            "berm cannot encrypt state, and will not write it in the clear.",
            module.encryption,
        )
    backend = module.backend
    if backend is None:
        return {}
    if backend.type != "local":
        raise unsupported_backend(backend.type, backend.range)
    return settings_in(backend.body, early)


def settings_in(body: Body, early: EarlyEvaluator) -> Settings:
    content = body.content({})
    raise_errors(expect(content, attributes=LOCAL_SETTINGS, blocks={}, range=body.range))
    settings = {}
    for name, attribute in content.attributes.items():
        try:
            value = convert(early.evaluate(attribute.expression, "the backend"), STRING)
        except ConversionError as problem:
            raise failure(
                "Incorrect attribute value type",
                f'Inappropriate value for "{name}": {problem}.',
                attribute.expression.range,
            ) from None
        if isinstance(value, Marked):
            raise failure(
                "Backend config contains sensitive values",
                f'"{name}" is stored in the clear, so it cannot be secret.',
                attribute.expression.range,
            )
        if isinstance(value, str) and value:
            settings[name] = value
    return settings


def read_remembered(data_dir: Path) -> Remembered | None:
    """The peers keep the backend that was last initialised in this file, with its `-backend-config` values."""
    path = data_dir / "terraform.tfstate"
    if not path.exists():
        return None
    try:
        with reporting("Failed to load the backend settings"):
            backend = load_json(path.read_bytes() or "{}").get("backend")
        return backend and Remembered(
            backend["type"], {name: value for name, value in backend["config"].items() if value}
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise failure(
            "Failed to load the backend settings", f'{path} is damaged. Delete it and run "berm init".'
        ) from None


def remember(data_dir: Path, settings: Settings | None) -> None:
    """None for a configuration without a backend block."""
    path = data_dir / "terraform.tfstate"
    with reporting("Failed to save the backend settings"):
        if settings is None:
            path.unlink(missing_ok=True)
            return
        data_dir.mkdir(parents=True, exist_ok=True)
        backend = {"type": "local", "config": {name: settings.get(name) for name in LOCAL_SETTINGS}, "hash": 0}
        replace_file(path, dump_json({"version": 3, "serial": 1, "backend": backend}, indent=4) + b"\n")


def effective_settings(module: Module, written: Settings, directory: Path, data_dir: Path) -> Settings:
    """Refuses to go on where a state would be left behind."""
    remembered = read_remembered(data_dir)
    if remembered is None:
        default = Layout(directory).state_path("default")
        moved = Layout(directory, **written).state_path("default")
        if moved.resolve() == default.resolve() or moved.exists() or not default.exists():
            return written
    elif (
        remembered.type == "local"
        and written.items() <= remembered.settings.items()
        and (module.backend or not remembered.settings)
    ):
        return remembered.settings
    raise failure(
        "Backend initialization required",
        'The backend has changed since it was last initialised. Run "berm init -migrate-state" to bring the state '
        'along, or "berm init -reconfigure" to leave it where it is.',
        module.backend.range if module.backend else None,
    )
