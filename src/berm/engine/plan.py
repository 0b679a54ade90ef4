"""A plan, as data."""

from typing import Literal, get_args

from msgspec import Struct, structs

from berm.addresses import InstanceAddress, Mode, ModuleInstance, ModulePath, ProviderAddress, ProviderSource, Target
from berm.config import parse_instance_address, parse_target
from berm.config.model import LoadedConfig
from berm.diagnostics import Diagnostic, failure
from berm.provider.review import Tie
from berm.provider.texts import TextChange
from berm.schema import BlockSchema, Schema
from berm.state.model import CheckResult, Slot, State
from berm.values import Path, Value

PlanMode = Literal["normal", "destroy", "refresh-only"]

# The two replacements name their steps in order.
Action = Literal["no-op", "create", "read", "update", "delete", "delete-create", "create-delete", "forget"]

# As `action_reason` in the JSON plan.
Reason = Literal[
    "",
    "replace_because_cannot_update",
    "replace_because_tainted",
    "replace_by_request",
    "replace_by_triggers",
    "delete_because_no_resource_config",
    "delete_because_wrong_repetition",
    "delete_because_count_index",
    "delete_because_each_key",
    "delete_because_enabled_false",
    "delete_because_no_module",
    "delete_because_no_move_target",
    "read_because_config_unknown",
    "read_because_dependency_pending",
    "read_because_check_nested",
]


class PlanOptions(Struct, frozen=True, kw_only=True):
    """Addresses may be given as text, or as the slot of a change."""

    mode: PlanMode = "normal"
    refresh: bool = True
    targets: tuple[Target, ...] = ()
    excludes: tuple[Target, ...] = ()
    replace: tuple[InstanceAddress, ...] = ()
    generate_config: bool = False  # for import blocks whose resource is not written yet
    checks: bool = True  # whether providers check the plan against the cloud

    def __post_init__(self) -> None:
        for name, parse in (("targets", parse_target), ("excludes", parse_target), ("replace", parse_instance_address)):
            given = getattr(self, name)
            addresses = [given] if isinstance(given, (str, Slot)) else given
            parsed = tuple(parse(str(each)) if isinstance(each, (str, Slot)) else each for each in addresses)
            structs.force_setattr(self, name, parsed)
        if self.mode not in get_args(PlanMode):
            raise failure("Invalid plan mode", f"The modes are {', '.join(get_args(PlanMode))}, not {self.mode!r}.")
        if self.targets and self.excludes:
            raise failure("Invalid combination of arguments", "Use either -target or -exclude, not both.")
        if self.replace and self.mode != "normal":
            raise failure("Unsupported plan mode", "-replace works only in a normal plan.")
        if any(address.resource.mode != "managed" for address in self.replace):
            raise failure("Invalid force-replace address", "Only a managed resource can be replaced.")


class Change(Struct, kw_only=True):
    slot: Slot
    provider: ProviderAddress
    action: Action
    # Marked wherever the configuration, the state or the schema says sensitive. Null where there is no object.
    before: Value
    after: Value
    reason: Reason = ""
    replace_paths: tuple[Path, ...] = ()
    moved_from: InstanceAddress | None = None
    import_id: str | None = None
    generated_config: str = ""  # the whole `resource` block
    tentative: bool = False  # a replacement that apply skips if its unknown values turn out unchanged
    losses: tuple[str, ...] = ()  # each a sentence on what is lost for good
    # Order that the provider knows of and the configuration may have left out.
    provides: tuple[Tie, ...] = ()
    needs: tuple[Tie, ...] = ()
    origins: tuple[tuple[Path, str], ...] = ()  # for an unknown argument, the "ADDRESS.attribute" that it will equal
    texts: tuple[TextChange, ...] = ()  # behind attributes that hold only a hash
    texts_due: bool = False  # a no-op whose provider has yet to keep such a text, which apply lets it do
    earlier_create: bytes = b""  # for `ApplyRequest`

    # The results of the Python API show no values in their `repr`, which ends up in logs and in pytest's reports.
    def __repr__(self) -> str:
        return f"<Change: {self.action} {self.slot}>"

    @property
    def replaces(self) -> bool:
        return self.action in ("delete-create", "create-delete")

    @property
    def is_empty(self) -> bool:
        return self.action == "no-op" and self.moved_from is None and self.import_id is None


class OutputChange(Struct, frozen=True):
    action: Literal["no-op", "create", "update", "delete"]
    before: Value  # marked as a whole if the output is sensitive
    after: Value


class Schemas(Struct):
    """Of all that a configuration or state uses, under every source address by which it is named there."""

    providers: dict[ProviderSource, BlockSchema] = {}
    resources: dict[tuple[ProviderSource, Mode, str], Schema] = {}

    def of(self, provider: ProviderAddress, address: InstanceAddress) -> Schema:
        return self.resources[provider.source, address.resource.mode, address.resource.type]


class DecodedState(Struct):
    """State with its objects read against their schemas, and marked like the values of a `Change`."""

    state: State
    values: dict[Slot, Value]  # in address order
    schemas: Schemas


class Plan(Struct, kw_only=True):
    options: PlanOptions
    config: LoadedConfig
    schemas: Schemas
    variables: dict[str, Value]  # of the root module, as given or defaulted, before conversion; none is ephemeral
    timestamp: str
    base: str = ""  # the digest of the state file that this was planned against
    workspace: str = "default"
    sandbox: bool = False
    prior_state: State  # after moves, imports and refresh
    # In address order. No-ops of managed resources are included; data sources only if they are read during apply.
    changes: list[Change] = []
    drift: list[Change] = []  # "update", "delete", or a "no-op" that only moved
    outputs: dict[str, OutputChange] = {}
    # The attributes that the changes refer to, directly or not. Drift elsewhere is not worth showing.
    relevant: list[tuple[InstanceAddress, Path]] = []
    checks: list[CheckResult] = []
    modules: list[ModuleInstance] = []  # every instance, parents first
    # The provider block behind each resource block, by `InstanceAddress.block`: its module, and its "name.alias".
    providers: dict[str, tuple[ModulePath, str]] = {}
    diagnostics: list[Diagnostic] = []
    errored: bool = False  # then the changes are only those planned before the error, and cannot be applied

    def __repr__(self) -> str:
        return f"<Plan: {self.options.mode}, changes={sum(not change.is_empty for change in self.changes)}>"

    @property
    def has_changes(self) -> bool:
        """What `-detailed-exitcode` reports, and whether there is anything to approve."""
        if self.options.mode == "refresh-only" and any(change.action != "no-op" for change in self.drift):
            return True
        if self.options.mode == "destroy" and not (self.options.targets or self.options.excludes):
            return bool(self.prior_state.objects or self.outputs)  # data sources leave the state too
        outputs_change = any(change.action != "no-op" for change in self.outputs.values())
        return outputs_change or not all(change.is_empty for change in self.changes)


class Applied(Struct, kw_only=True):
    """What an apply did. It failed, in whole or in part, if there is an error among the diagnostics."""

    state: State
    added: int = 0
    changed: int = 0
    destroyed: int = 0
    imported: int = 0
    forgotten: int = 0
    diagnostics: list[Diagnostic] = []

    def __repr__(self) -> str:
        counts = ("added", "changed", "destroyed", "imported", "forgotten")
        return f"<Applied: {', '.join(f'{name}={getattr(self, name)}' for name in counts)}>"
