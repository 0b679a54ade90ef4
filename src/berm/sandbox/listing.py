"""Filtering, sorting and paging, as all the services do them."""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from .api import Call, instant
from .store import EVERY, Json, Table

Test = Callable[[Json], bool]
Order = Sequence[tuple[str, bool]]  # field, descending
Index = tuple[str, Sequence[str]]
WHOLE_TABLE: Index = (EVERY[0], [EVERY[1]])

COMPARISONS = {
    "gt": operator.gt,
    "gte": operator.ge,
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
}
TAG_FILTERS: dict[str, Callable[[set[str], list[str]], bool]] = {
    "tags": lambda wanted, tags: wanted.issubset(tags),
    "tags-any": lambda wanted, tags: not wanted.isdisjoint(tags),
    "not-tags": lambda wanted, tags: not wanted.issubset(tags),
    "not-tags-any": lambda wanted, tags: wanted.isdisjoint(tags),
}


def page_size(call: Call, asked: int) -> int:
    return min(asked or call.options.page_size, call.options.page_size)


def select(
    call: Call,
    table: Table,
    index: Index,
    tests: Sequence[Test],
    *,
    limit: int,
    marker: Json | None,
    order: Order = (),
    descending: bool = False,
) -> list[Json]:
    """One page. In the table's own order, nothing beyond the page is read."""
    after = marker["_rank"] if marker and not order else None
    candidates = call.store.walk(table, *index, after=after, descending=descending)
    kept = (document for document in candidates if all(test(document) for test in tests))
    if not order:
        return list(islice(kept, limit))

    documents = [document for document in kept if document != marker] + ([marker] if marker else [])
    for field, reverse in reversed([*order, ("_rank", descending)]):
        documents.sort(key=lambda document: _sort_key(document.get(field)), reverse=reverse)
    start = documents.index(marker) + 1 if marker else 0
    return documents[start : start + limit]


def _sort_key(value: Any) -> tuple[bool, Any]:
    return value is not None, value if isinstance(value, int | float) else str(value).lower()


def equals_any(field: str, values: Iterable[object]) -> Test:
    """Compares as MySQL does, ignoring case. A list field matches if any item does."""
    wanted = {str(value).lower() for value in values}

    def test(document: Json) -> bool:
        value = document.get(field)
        items = value if isinstance(value, list) else [value]
        return any(("" if item is None else str(item).lower()) in wanted for item in items)

    return test


def compares_in_time(field: str, comparison: str, moment: str) -> Test:
    """Raises ValueError for a time, and KeyError for a comparison, that makes no sense."""
    compare, bound = COMPARISONS[comparison], instant(moment)
    return lambda document: document[field] is not None and compare(instant(document[field]), bound)


def has_tags(parameter: str, values: list[str]) -> Test:
    wanted = set(",".join(values).split(","))
    return lambda document: TAG_FILTERS[parameter](wanted, document["tags"])


def requested_order(call: Call, default: str = "desc") -> list[tuple[str, str]]:
    """Keys and directions from `sort=key:dir,...` or `sort_key` and `sort_dir`, unchecked."""
    query = call.request.query
    if sort := call.parameter("sort"):
        pairs = (item.strip().partition(":") for item in sort.split(","))
        return [(key, direction or default) for key, _, direction in pairs]
    directions = query.get("sort_dir", [])
    keys = query.get("sort_key", ["created_at"] if directions else [])
    padded = directions + (directions[:1] or [default]) * len(keys)
    return list(zip(keys, padded, strict=False))


def with_next_link(call: Call, plural: str, items: list[Json], limit: int) -> Json:
    """A full page links to the next one, even if that is empty."""
    body: Json = {plural: items}
    if len(items) == limit:
        body[f"{plural}_links"] = [{"rel": "next", "href": call.url(marker=items[-1]["id"])}]
    return body
