"""What berm remembers between runs."""

from typing import Any, Literal

from msgspec import Struct, structs

from berm.addresses import InstanceAddress, ProviderAddress
from berm.values import Path, Value


class Slot(Struct, frozen=True, cache_hash=True):
    """The place of one object. An instance has a current object, and deposed ones that await deletion."""

    address: InstanceAddress
    deposed: str = ""

    def __str__(self) -> str:
        return f"{self.address} (deposed object {self.deposed})" if self.deposed else str(self.address)

    def order(self) -> tuple[object, ...]:
        return *self.address.order(), self.deposed


class StoredObject(Struct, frozen=True, kw_only=True):
    """An object whose attributes are still JSON, since reading them takes its provider's schema."""

    provider: ProviderAddress
    attributes: dict[str, Any]
    flat: bool = False  # the attributes are in the dotted form of state format 3
    schema_version: int = 0
    sensitive: tuple[Path, ...] = ()
    private: bytes = b""
    dependencies: tuple[str, ...] = ()
    tainted: bool = False
    create_before_destroy: bool = False
    # Terraform's resource identity, which berm only carries along.
    identity: Any = None
    identity_schema_version: int | None = None

    @property
    def id(self) -> str:
        """The `id` attribute, if it has one that may be shown."""
        id = self.attributes.get("id")
        return id if isinstance(id, str) and ("id",) not in self.sensitive else ""


class StoredOutput(Struct, frozen=True):
    value: Value
    sensitive: bool = False
    deprecated: str = ""


CheckStatus = Literal["pass", "fail", "error", "unknown"]


class CheckedObject(Struct, omit_defaults=True):
    object_addr: str
    status: CheckStatus
    failure_messages: list[str] = []


class CheckResult(Struct):
    """The conditions of one block, over all of its instances. `objects` is None if those are not known."""

    object_kind: str  # resource, output, check or var
    config_addr: str
    status: CheckStatus
    objects: list[CheckedObject] | None = None


class State(Struct, kw_only=True):
    lineage: str = ""  # empty until first saved
    serial: int = 0
    objects: dict[Slot, StoredObject] = {}
    outputs: dict[str, StoredOutput] = {}
    checks: list[CheckResult] = []

    def copy(self) -> "State":
        return structs.replace(self, objects=dict(self.objects), outputs=dict(self.outputs))

    def slots(self) -> list[Slot]:
        return sorted(self.objects, key=Slot.order)

    def edit(self, edits: "Edits") -> None:
        for slot, stored in edits.items():
            if stored is None:
                self.objects.pop(slot, None)
            else:
                self.objects[slot] = stored


# Changes to state that happen together or not at all. None removes an object.
Edits = dict[Slot, StoredObject | None]
