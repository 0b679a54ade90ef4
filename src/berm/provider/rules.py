"""The rules that a type lists in its `review`. Any function of an `Item`, async or not, is a rule too."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from berm.diagnostics import BermError
from berm.provider.errors import CallError, Refusal
from berm.provider.fields import Data
from berm.provider.review import Tie
from berm.provider.survey import Item, Rule, UntoldError, values_at
from berm.provider.wire import UNREADABLE
from berm.values import Path

# The API works, but will not tell this to this user, or lacks the feature.
_WITHHELD = (400, 403, 404, 405, 406, 410, 501)

# Raises a `failure` if the value, given at this path, names nothing that can be used.
LookUp = Callable[[Item[Any], Any, Path], Awaitable[object]]


def loses(what: str) -> Rule:
    """What goes with the object, as a clause that may hold its attributes: "The address {address} is released"."""

    def rule(item: Item[Any]) -> None:
        if item.deletes:
            shown = {name: item.show(name) for name in item.before if f"{{{name}}}" in what}
            item.lose(f"{what.format_map(shown)}, because {item.fate}.")

    return rule


def provides(kind: str, pattern: str = "id") -> Rule:
    """The object is made before, and deleted after, those that need this kind of thing with the same value."""
    return lambda item: item.subject.provides.extend(Tie(kind, key) for key in item.keys(pattern))


def needs(kind: str, pattern: str) -> Rule:
    return lambda item: item.subject.needs.extend(Tie(kind, key) for key in item.keys(pattern))


def let_go_first(items: Sequence[Item[Any]]) -> None:
    """For all types: an update that drops an object's ID comes before that object's delete."""
    updated = [item for item in items if item.writes and not item.creates]
    removed = [item for item in items if updated and item.subject.action == "delete" and item.before.get("id")]
    ids = {item.before["id"] for item in removed}
    for item in removed:
        item.subject.provides.append(Tie("ID", item.before["id"]))
    for item in updated if ids else ():
        for name, value in item.after.items():
            dropped = ids.intersection(_texts(item.before[name])).difference(_texts(value))
            item.subject.needs += [Tie("ID", id) for id in sorted(dropped)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def holds(kind: str, *patterns: str) -> Rule:
    """No two objects can have the same value at once, so one that gives it up goes before one that takes it."""

    def rule(item: Item[Any]) -> None:
        for values, ties in (item.before, item.subject.provides), (item.wanted, item.subject.needs):
            held = [value for pattern in patterns for _, value in values_at(values, pattern)]
            ties += [Tie(kind, value, handover=True) for value in held if isinstance(value, str)]

    return rule


def unique(what: str, identity: Callable[[Data], tuple[object, ...]], argument: str = "") -> Rule:
    """Like `holds`, for several values together. Given an `argument` to blame, it refuses two that would share them."""

    def key(item: Item[Any], values: Data) -> str | None:
        parts = [item.survey.key(part) for part in identity(values)] if values else [None]
        return None if None in parts else repr(parts)

    async def takers(item: Item[Any]) -> dict[str | None, Item[Any]]:
        """Those that stay as they are come last, and so prevail."""
        peers = sorted(item.survey.by_type[item.subject.type], key=lambda peer: not peer.creates)
        return {key(peer, peer.wanted): peer for peer in peers if peer.own}

    async def rule(item: Item[Any]) -> None:
        held, wanted = key(item, item.before), key(item, item.wanted)
        item.subject.provides += [Tie(what, held, handover=True)] if held else []
        item.subject.needs += [Tie(what, wanted, handover=True)] if wanted else []
        if argument and wanted and item.creates and item.survey.checks:
            other = (await item.survey.once((item.subject.type, what), lambda: takers(item)))[wanted]
            if other is not item:
                detail = f"{other.subject.address} has the same {what}, and the cloud allows only one."
                item.fail("Duplicate resource", detail, (argument,))

    return rule


def check(examine: Rule) -> Rule:
    """Runs for an object that is created or updated, unless checks are off. It may raise a `failure`."""

    async def run(item: Item[Any]) -> None:
        with examining(item):
            if pending := examine(item):
                await pending

    return lambda item: run(item) if item.writes and item.survey.checks else None


def fixed(name: str) -> Rule:
    """For an argument that the API cannot change, of an object that is not to be replaced unasked."""

    def examine(item: Item[Any]) -> None:
        if not item.replaces and not item.creates and item.changes(name):
            detail = f'The cloud cannot change "{name}". Put the old value back, or make a new object with -replace.'
            item.fail("The argument cannot be changed", detail, (name,))

    return check(examine)


def names(pattern: str, look_up: LookUp) -> Rule:
    """The values at the pattern must name things that exist."""

    async def examine(item: Item[Any], path: Path, value: Any) -> None:
        with examining(item, path):
            await look_up(item, value, path)

    async def examine_all(item: Item[Any]) -> None:
        if not item.subject.behind_foreign_change:
            await asyncio.gather(*(examine(item, path, value) for path, value in item.given(pattern)))

    return check(examine_all)


@contextmanager
def examining(item: Item[Any], path: Path = ()) -> Iterator[None]:
    """A `failure` becomes a finding. A call that fails, or an odd reply, proves nothing."""
    try:
        yield
    except UntoldError:
        pass
    except CallError as problem:
        withheld = isinstance(problem, Refusal) and problem.status in _WITHHELD
        if not withheld and not item.subject.behind_foreign_change:
            item.survey.unanswered.append(problem.detail)
    except BermError as problem:
        for each in problem.diagnostics:
            item.fail(each.summary, each.detail, each.path or path)
    except UNREADABLE:
        import logging

        logging.getLogger("berm").debug("a check was skipped", exc_info=True)
        item.survey.unanswered.append("A check could not make sense of what it read. TF_LOG=debug shows the details.")
