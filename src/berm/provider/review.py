"""What a provider may add to the plugin protocol: a look at all of its part of a plan at once."""

from collections.abc import Sequence
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from berm.diagnostics import Diagnostic
from berm.provider.protocol import Instance
from berm.values import Object, Path

Action = Literal["no-op", "create", "update", "delete", "delete-create", "create-delete"]


class Tie(Struct, frozen=True):
    """Something that one object provides and others rely on, such as ("subnet", ID of a network)."""

    kind: str
    key: str | None = None  # None where it is not known, which matches every key
    handover: bool = False  # what provides it does so by being deleted, before what needs it is made
    cascade: bool = False  # the cloud deletes what needs it along with what provides it


class Subject(Struct, kw_only=True, eq=False):
    """One object in a plan. Its values carry no marks. The fields from `findings` on are for the provider to fill."""

    address: str
    type: str
    action: Action
    prior: Instance | None  # the provider may give it other private data, which apply then gets
    planned: Object | None
    config: Object | None
    cause: str = ""  # why it is replaced, as a clause
    tentative: bool = False  # a replacement that apply skips if its unknown values turn out unchanged
    # It waits for a change that another provider or a provisioner makes, and that may supply what it names.
    behind_foreign_change: bool = False
    amid_foreign_deletes: bool = False  # the plan deletes an object of another provider, or one with a provisioner
    sensitive: frozenset[str] = frozenset()  # the attributes that hold a sensitive value, which no message may quote

    findings: list[Diagnostic] = []
    losses: list[str] = []  # each a sentence on what is lost for good, and why
    wipes: bool = False  # an update that harms as a replacement does, so that `prevent_destroy` stops it
    # What provides a tie is made before what needs it, and deleted after, unless that would make a cycle.
    provides: list[Tie] = []
    needs: list[Tie] = []
    origins: list[tuple[Path, str]] = []  # for an unknown argument, the "ADDRESS.attribute" whose value it will have


@runtime_checkable
class Reviewer(Protocol):
    async def review(self, own: Sequence[Subject], others: Sequence[Subject], *, checks: bool) -> None:
        """`others` belong to this provider's other configurations, which may share the cloud, and are left as they
        are. Without `checks` there are no findings, but losses and ties are still filled in.
        """
