"""Things grouped by the module instance that holds them."""

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from berm.addresses import ModuleInstance, format_module

Item = TypeVar("Item")


class ModuleTree(Generic[Item]):
    def __init__(self, placed: Iterable[tuple[ModuleInstance, Item]] = ()) -> None:
        self.items: list[Item] = []
        self._children: dict[ModuleInstance, ModuleTree[Item]] = {}
        for module, item in placed:
            tree = self
            for depth in range(1, len(module) + 1):
                tree = tree._children.get(module[:depth]) or tree._children.setdefault(module[:depth], ModuleTree())
            tree.items.append(item)

    def children(self) -> list[tuple[str, "ModuleTree[Item]"]]:
        """With their addresses, and ordered by that text."""
        return sorted((format_module(module), child) for module, child in self._children.items())

    def to_json(self, address: str = "") -> dict[str, Any]:
        children = [child.to_json(name) for name, child in self.children()]
        parts = {"resources": self.items, "address": address, "child_modules": children}
        return {key: part for key, part in parts.items() if part}
