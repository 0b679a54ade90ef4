"""Plan files, read as far as each use needs."""

from pathlib import Path
from typing import Literal

from berm.api.session import Session
from berm.config import Config, LoadedConfig, Module, provider_source
from berm.diagnostics import BermError, failure, raise_errors
from berm.engine.blueprint import unmet_versions
from berm.engine.objects import add_schema
from berm.engine.plan import Plan
from berm.engine.planfile import format_plan, is_plan, parse_plan
from berm.engine.runtime import ProviderPool
from berm.state.cipher import Cipher, contents_of
from berm.state.files import replace_file, reporting
from berm.version import __version__

# Each takes far longer to load than the last. With only "changes", the plan's configuration is empty.
Extent = Literal["changes", "configuration", "blueprint"]


def load_plan(session: Session, path: Path, extent: Extent = "blueprint") -> Plan:
    """Only a plan with its blueprint can be applied."""
    with reporting(f'Failed to load "{path.name}" as a plan file'):
        document = path.read_bytes()
    try:
        contents = contents_of(document)
        # The rule that a plan must be encrypted guards its apply, and learning of it means parsing the folder.
        if extent == "blueprint" or not isinstance(contents, bytes):
            document = _plan_cipher(session).open(contents).text
    except ValueError as problem:
        raise failure(f'Failed to load "{path.name}" as a plan file', f"It cannot be read: {problem}.") from None
    plan = parse_plan(document, path.name, _no_config if extent == "changes" else session.workspace.load_snapshot)
    session.check_world(plan)
    if extent == "blueprint":
        plan.schemas = session.blueprint(plan).schemas
    else:
        session.run(_find_schemas(plan, session.runtime.providers))
    return plan


def _no_config(*_: object) -> LoadedConfig:
    return LoadedConfig(Config(module=Module(directory="."), path=()), {}, [])


async def _find_schemas(plan: Plan, providers: ProviderPool) -> None:
    """The configuration comes first: a plugin is installed under its address there, which the state's may not be."""
    for module in (config.module for config in plan.config.root.walk()):
        for name, resource in module.resources.items():
            await add_schema(plan.schemas, providers, provider_source(module, resource.provider.provider.name), name)
        for source in (provider_source(module, block.name) for block in module.providers):
            plan.schemas.providers[source] = await providers.unconfigured(source).config_schema()
    for change in (*plan.changes, *plan.drift):
        await add_schema(plan.schemas, providers, change.provider.source, change.slot.address.resource)
    raise_errors(list(unmet_versions(plan.config.root, providers.catalog)))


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
