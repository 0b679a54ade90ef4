"""A project's block storage quotas."""

import re
from typing import Any

from berm.provider.fields import COMPUTED, WHOLE_BODY, Data, string_map
from berm.providers.openstack.cloud import Op
from berm.providers.openstack.collection import Kind
from berm.providers.openstack.quota_sets import LIMIT, PROJECT, SHOWN_LIMIT, QuotaSet, QuotaSetSearch, quota_kind

_QUOTA_SETS = quota_kind(Kind("block-storage", "os-quota-sets", "quota_set"))
_LIMITS = ("volumes", "snapshots", "gigabytes", "per_volume_gigabytes", "backups", "backup_gigabytes", "groups")


def _by_type(body: Data) -> Data:
    return {key: limit for key, limit in body.items() if key not in ("id", *_LIMITS)}


def _check_numbers(limits: Data) -> str | None:
    valid = all(limit is None or re.fullmatch(r"-1|[0-9]{1,10}", limit) for limit in limits.values())
    return None if valid else "must hold whole numbers, with -1 for no limit."


def _already_set(present: Any, wanted: Any) -> bool:
    """State has the limits of every volume type, and those that the configuration leaves out stay as they are."""
    return all((present or {}).get(key) == limit for key, limit in (wanted or {}).items())


class StorageQuotas(QuotaSet):
    """A project's limits in Cinder. Destroying the resource leaves them as they are."""

    noun = "block storage quotas"
    kind = _QUOTA_SETS
    fields = {
        **PROJECT,
        **dict.fromkeys(_LIMITS, LIMIT),
        "volume_type_quota": string_map(
            wire=WHOLE_BODY,
            encode=lambda limits: {key: int(limit) for key, limit in limits.items()},
            decode=_by_type,
            check=_check_numbers,
            suppress=_already_set,
        ),
    }

    def observe(self, op: Op, body: Data) -> None:
        by_type = op["volume_type_quota"] or op.importing
        op.absorb(body if by_type else {key: body[key] for key in _LIMITS if key in body})


class StorageQuotaSearch(QuotaSetSearch):
    """A project's limits in Cinder."""

    noun = "block storage quotas"
    kind = _QUOTA_SETS
    fields = {
        **PROJECT,
        **dict.fromkeys(_LIMITS, SHOWN_LIMIT),
        "volume_type_quota": string_map(COMPUTED, wire=WHOLE_BODY, decode=_by_type),
    }
