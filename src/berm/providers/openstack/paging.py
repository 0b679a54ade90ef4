"""Reads a list page by page, while others go on changing it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data

Query = Sequence[tuple[str, Any]]

_STEPS_BACK = 20


class CutShortError(Refusal):
    """Keystone lists only so many objects, and older releases have no way to the rest."""

    def __init__(self, detail: str) -> None:
        super().__init__(detail, 200, detail, "", missing=False)


async def read_pages(
    ask: Callable[[Query], Awaitable[Data]], api: str, key: str, query: Query, by_offset: bool = False
) -> AsyncIterator[list[Data]]:
    """Gives each object once. Where a delete has moved the start of a page, it reads the page before that again."""
    trail: list[dict[str, str]] = [{}]  # where each page so far starts
    given: set[str] = set()
    total, steps_back = 0, 0
    while True:
        start = trail[-1]
        try:
            document = await ask([*((name, value) for name, value in query if name not in start), *start.items()])
        except Refusal as refusal:
            if "marker" not in start or refusal.status not in (400, 404):
                raise
            if (steps_back := steps_back + 1) > _STEPS_BACK:
                refusal.missing = False  # a 404 for the marker says nothing of the list's owner
                raise
            trail.pop()
            continue
        if not isinstance(document.get(key), list):
            raise CallError(f'The {api} API answered a request for a list without "{key}".')
        page = [item for item in document[key] if isinstance(item, dict)]
        yield (new := [item for item in page if _identity(item) not in given])
        given.update(map(_identity, page))

        before, total = total, document["total"] if isinstance(document.get("total"), int) else 0
        if "offset" in start and total < before and (steps_back := steps_back + 1) <= _STEPS_BACK:
            trail.pop()
            continue
        following = _next_start(document, key)
        if by_offset and new:  # nothing tells that a page is the last
            following = {"offset": str(int(start.get("offset", 0)) + len(page))}
        if document.get("truncated") and not following:
            raise CutShortError(f"The {api} API cut its list of {key} short. Make the search more specific.")
        # A page can be empty and not the last: Neutron and Glance apply their policy after they have cut it.
        if not following or following in trail or not (page or "marker" in following):
            return
        trail.append(following)


def _identity(item: Data) -> str:
    return str(item.get("id") or item)


def _next_start(document: Data, key: str) -> dict[str, str]:
    """Only this is taken from the link: Octavia's lacks the filters, and behind a proxy many name the wrong host."""
    # Cinder's volume types and Octavia's flavor profiles have their links under the singular.
    listed = document.get(f"{key}_links") or document.get(f"{key.removesuffix('s')}_links") or ()
    links = {link.get("rel"): link.get("href") for link in listed}
    following = document.get("next") or links.get("next") or (document.get("links") or {}).get("next")
    # An Octavia with no page size writes "limit=None", which it would refuse.
    return {
        name: value
        for name, value in parse_qsl(urlsplit(following or "").query)
        if name == "marker" or (name in ("limit", "offset") and value.isdigit())
    }
