"""The one-line totals of a plan and of an apply, which read the same in text and in JSON."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from berm.engine.plan import Applied, Change, Plan


class Totals(Struct, frozen=True):
    add: int
    change: int
    remove: int
    imported: int
    forget: int

    @staticmethod
    def of_plan(plan: Plan) -> Totals:
        count = Counter(change.action for change in plan.changes)
        replaced = count["delete-create"] + count["create-delete"]
        imported = sum(change.import_id is not None for change in plan.changes)
        return Totals(
            count["create"] + replaced, count["update"], count["delete"] + replaced, imported, count["forget"]
        )

    @staticmethod
    def of_apply(result: Applied) -> Totals:
        return Totals(result.added, result.changed, result.destroyed, result.imported, result.forgotten)

    def planned(self) -> str:
        """What follows "Plan: "."""
        return self._sentence("to import", "to add", "to change", "to destroy", "to forget")

    def applied(self, *, destroy: bool) -> str:
        if destroy:
            return f"Destroy complete! Resources: {self.remove} destroyed."
        return "Apply complete! Resources: " + self._sentence("imported", "added", "changed", "destroyed", "forgotten")

    def _sentence(self, imported: str, add: str, change: str, remove: str, forget: str) -> str:
        first = f"{self.imported} {imported}, " if self.imported else ""
        last = f", {self.forget} {forget}" if self.forget else ""
        return f"{first}{self.add} {add}, {self.change} {change}, {self.remove} {remove}{last}."


def reported_drift(plan: Plan) -> list[Change]:
    """A bare move is listed with the changes, unless the plan only refreshes and so has none."""
    return [change for change in plan.drift if change.action != "no-op" or plan.options.mode == "refresh-only"]
