"""A project's limits in one service: the defaults, unless an administrator has changed them."""

from collections.abc import Mapping

import msgspec

from .api import Context
from .store import Json
from .tables import QUOTAS

UNLIMITED = -1


class Quotas(msgspec.Struct, frozen=True):
    service: str
    defaults: Mapping[str, int]

    def _changed(self, context: Context, project_id: str) -> Json:
        key = f"{self.service}/{project_id}"
        return context.store.get(QUOTAS, key) or {"id": key, "limits": {}}

    def limits(self, context: Context, project_id: str) -> dict[str, int]:
        return {**self.defaults, **self._changed(context, project_id)["limits"]}

    def update(self, context: Context, project_id: str, limits: Mapping[str, int]) -> None:
        changed = self._changed(context, project_id)
        changed["limits"].update(limits)
        context.store.put(QUOTAS, changed)

    def reset(self, context: Context, project_id: str) -> None:
        context.store.delete(QUOTAS, self._changed(context, project_id)["id"])

    def exceeded(self, context: Context, project_id: str, more: Mapping[str, int]) -> dict[str, tuple[int, int]]:
        """The use and limit of each quota that has no room for that much more."""
        limits = self.limits(context, project_id)
        standing = {name: (context.store.used(project_id, name), limits.get(name, UNLIMITED)) for name in more}
        return {
            name: (used, limit)
            for name, (used, limit) in standing.items()
            if more[name] > 0 and exceeds(used + more[name], limit)
        }


def exceeds(amount: int, limit: int) -> bool:
    return limit != UNLIMITED and amount > limit


def with_usage(context: Context, project_id: str, limits: Mapping[str, int], label: str = "in_use") -> Json:
    return {
        name: {"limit": limit, label: context.store.used(project_id, name), "reserved": 0}
        for name, limit in limits.items()
    }
