"""Sorting a dependency graph, and finding what stops that. Nothing here recurses, so a chain may be any length."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
Needs = Callable[[T], Collection[T]]


def dependents(items: Iterable[T], needs: Needs[T]) -> dict[T, list[T]]:
    result: dict[T, list[T]] = {item: [] for item in items}
    for item in result:
        for need in needs(item):
            result[need].append(item)
    return result


def sort_graph(items: Collection[T], needs: Needs[T]) -> list[T]:
    """Each item after all that it needs. Those in a cycle, or behind one, are left out."""
    followers = dependents(items, needs)
    waiting = {item: len(needs(item)) for item in items}
    ordered = [item for item in items if not waiting[item]]
    for item in ordered:
        for follower in followers[item]:
            waiting[follower] -= 1
            if not waiting[follower]:
                ordered.append(follower)
    return ordered


def reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts included."""
    found = set(starts)
    pending = list(found)
    while pending:
        for neighbour in neighbours(pending.pop()):
            if neighbour not in found:
                found.add(neighbour)
                pending.append(neighbour)
    return found


def find_cycle(stuck: dict[T, None], needs: Needs[T]) -> list[T]:
    """A shortest loop among what `sort_graph` left out. Each item needs the next, and the last needs the first."""
    trail: dict[T, None] = {}
    item = next(iter(stuck))
    while item not in trail:
        trail[item] = None
        item = next(need for need in needs(item) if need in stuck)
    loop = list(trail)[list(trail).index(item) :]
    return min((_loop_through(member, stuck, needs) for member in loop[:20]), key=len)


def _loop_through(start: T, stuck: dict[T, None], needs: Needs[T]) -> list[T]:
    came_from: dict[T, T] = {}
    frontier = [start]
    for item in frontier:
        for need in needs(item):
            if need in stuck and need not in came_from:
                came_from[need] = item
                frontier.append(need)
        if start in came_from:
            break
    loop = [came_from[start]]
    while loop[-1] != start:
        loop.append(came_from[loop[-1]])
    return loop[::-1]
