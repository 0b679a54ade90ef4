"""From the `backend` block, and what `init` remembered of it, to the backend in use."""

import zlib
from pathlib import Path

from msgspec import Struct

from berm.config import EarlyEvaluator, Module
from berm.diagnostics import failure
from berm.hcl import Body, just_attributes
from berm.state.backends.settings import SCHEMAS, Settings, checked, schema_of, without_nulls
from berm.state.files import replace_file, reporting
from berm.state.local import LocalBackend
from berm.values import Tuple, dump_json, from_stored, load_json, unmark_deep, without_optional
from berm.values.sets import spelling


class Choice(Struct):
    type: str = "local"
    config: Settings = {}
    hash: int = 0  # of the block alone, without the values of -backend-config


def written_choice(module: Module, early: EarlyEvaluator) -> Choice | None:
    backend = module.backend
    if backend is None:
        return None
    schema = schema_of(backend.type, backend.range)
    settings = settings_in(backend.body, backend.type, early)
    value = Tuple([backend.type, from_stored(settings, without_optional(schema))])
    return Choice(backend.type, settings, zlib.crc32(spelling(value).encode()))


def settings_in(body: Body, type: str, early: EarlyEvaluator) -> Settings:
    settings = {}
    for name, attribute in just_attributes(body).items():
        value, marks = unmark_deep(early.evaluate(attribute.expression, "the backend"))
        if marks:
            raise failure(
                "Backend config contains sensitive values",
                f'"{name}" is stored in the clear, so it cannot be secret. Give it in an environment variable.',
                attribute.expression.range,
            )
        settings[name] = checked(name, value, SCHEMAS[type], attribute.name_range)
    return without_nulls(settings)


def read_remembered(data_dir: Path) -> Choice | None:
    """The peers keep the backend that was last initialised in this file, with its `-backend-config` values."""
    path = data_dir / "terraform.tfstate"
    if not path.exists():
        return None
    try:
        with reporting("Failed to load the backend settings"):
            backend = load_json(path.read_text("utf-8-sig") or "{}").get("backend")
        if not backend or not backend["type"]:
            return None
        return Choice(backend["type"], without_nulls(backend["config"]), backend.get("hash", 0))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise failure(
            "Failed to load the backend settings", f'{path} is damaged. Delete it and run "berm init".'
        ) from None


def remember(data_dir: Path, choice: Choice | None) -> None:
    """Unset settings are left out: each peer has some that the other would refuse, even as null."""
    path = data_dir / "terraform.tfstate"
    with reporting("Failed to save the backend settings"):
        if choice is None:
            path.unlink(missing_ok=True)
            return
        data_dir.mkdir(parents=True, exist_ok=True)
        replace_file(path, dump_json({"version": 3, "serial": 1, "backend": choice}, indent=4) + b"\n")


def is_unchanged(written: Choice, remembered: Choice) -> bool:
    if written.type != remembered.type:
        return False
    if remembered.hash == 0:  # an earlier berm wrote no hash
        return written.config.items() <= remembered.config.items()
    return written.hash == remembered.hash or written.config == remembered.config


def effective_choice(module: Module, early: EarlyEvaluator, directory: Path, data_dir: Path) -> Choice:
    """Refuses to go on where a state would be left behind."""
    written, remembered = written_choice(module, early) or Choice(), read_remembered(data_dir)
    if remembered is None:
        if written.type == "local":
            default, moved = LocalBackend(directory).default, LocalBackend(directory, **written.config).default
            if moved.resolve() == default.resolve() or moved.exists() or not default.exists():
                return written
        advice = 'Run "berm init" to set the backend up. Add -migrate-state to bring a local state along.'
    elif is_unchanged(written, remembered) and (module.backend or not remembered.config):
        return remembered
    else:
        advice = (
            'The backend has changed since it was last initialised. Run "berm init -migrate-state" to bring the state '
            'along, or "berm init -reconfigure" to leave it where it is.'
        )
    raise failure("Backend initialization required", advice, module.backend.range if module.backend else None)
