"""Plan files, read as far as each use needs."""

from collections.abc import Callable
from pathlib import Path

from berm.api.session import Session
from berm.config import Config, LoadedConfig, Module
from berm.diagnostics import BermError, failure, raise_errors
from berm.engine.blueprint import Blueprint
from berm.engine.objects import add_schema
from berm.engine.plan import Plan
from berm.engine.planfile import format_plan, is_plan, parse_plan
from berm.state.cipher import Cipher, is_encrypted
from berm.state.files import replace_file, reporting
from berm.version import __version__


def load_plan(session: Session, path: Path) -> Plan:
    plan = _read_plan(session, path, session.workspace.load_snapshot)
    plan.schemas = session.blueprint(plan).schemas
    return plan


def load_unlinked(session: Session, path: Path) -> Plan:
    """A saved plan with its configuration and schemas, which is enough to describe it."""
    plan = _read_plan(session, path, session.workspace.load_snapshot, only_shown=True)
    blueprint = Blueprint(plan.config, session.runtime.providers)
    session.run(blueprint.prepare(plan.prior_state, plan.options.generate_config, plan.drift))
    raise_errors(blueprint.diagnostics)
    plan.schemas = blueprint.schemas
    return plan


def load_changes(session: Session, path: Path) -> Plan:
    """A saved plan with an empty configuration, which is enough to show its changes, and far quicker to load."""
    empty = LoadedConfig(Config(module=Module(directory="."), path=()), {}, [])
    plan = _read_plan(session, path, lambda *_: empty, only_shown=True)

    async def find_schemas() -> None:
        for change in (*plan.changes, *plan.drift):
            await add_schema(plan.schemas, session.runtime.providers, change.provider.source, change.slot)

    session.run(find_schemas())
    return plan


def _read_plan(session: Session, path: Path, load: Callable[..., LoadedConfig], *, only_shown: bool = False) -> Plan:
    with reporting(f'Failed to load "{path.name}" as a plan file'):
        document = path.read_bytes()
    try:
        # The rule that a plan must be encrypted guards its apply, and learning of it means parsing the folder.
        if not only_shown or is_encrypted(document):
            document = _plan_cipher(session).unseal(document).text
    except ValueError as problem:
        raise failure(f'Failed to load "{path.name}" as a plan file', f"It cannot be read: {problem}.") from None
    plan = parse_plan(document, path.name, load)
    session.check_world(plan)
    return plan


def _plan_cipher(session: Session) -> Cipher:
    """A plan holds its own configuration, so the folder's may be broken by now."""
    try:
        module = session.workspace.root_module()
    except BermError:
        module = Module(directory=".")
    return session.workspace.stores.use_encryption(module).plan


def save_plan(session: Session, plan: Plan, path: Path) -> None:
    with reporting("Failed to write plan file"):
        # A slip such as -out=main.tf or -out=terraform.tfstate must not cost the user that file.
        held = path.read_bytes() if path.is_file() else None
        named = path.name.endswith((".tf", ".tfvars", ".tfstate", ".tofu", ".tf.json"))
        precious = held is not None and (named or b'"lineage"' in held) and not is_plan(held)
        if path.resolve() == session.state_path or precious:
            raise failure("Failed to write plan file", f"{path.name} is not a plan, so it is left alone.")
        replace_file(path, session.workspace.stores.encryption.plan.seal(format_plan(plan), {"berm_plan": __version__}))
