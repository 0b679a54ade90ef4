"""What a provider may add to the plugin protocol: finding the objects that exist, so that they can be adopted."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Protocol, runtime_checkable

from msgspec import Struct

from berm.addresses import Mode
from berm.diagnostics import Diagnostic
from berm.provider.fields import Data

Key = tuple[str, str]  # a type of resource, and an ID


class Block(Struct, eq=False):
    """A resource or data source to write."""

    mode: Mode
    type: str
    label: str  # any text; the block's name is made from it
    service: str  # the blocks of one service share a file
    arguments: Data = {}  # only those worth writing, in order; a `Link` may stand for any string
    import_id: str = ""
    ignored: tuple[str, ...] = ()  # arguments that cannot say what the object has, and so go in `ignore_changes`


class Link(Struct, frozen=True):
    """A value that comes from another object. It is written as a reference if the configuration can make one."""

    value: str
    attribute: str = "id"
    key: Key | None = None  # what the object is managed as, if it is already
    block: Block | None = None  # else its new block, or a data source that finds it
    remark: str = ""  # says what the value stands for, where it has to be written out


class Selection(Struct, frozen=True):
    """An empty filter lets everything pass."""

    types: Collection[str] = ()
    names: Collection[str] = ()  # patterns, of which one must match
    tags: Collection[str] = ()  # all must be there

    def has_type(self, type: str) -> bool:
        return not self.types or type in self.types

    def has(self, type: str, names: Collection[str], tags: Collection[str]) -> bool:
        named = any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in self.names)
        return self.has_type(type) and (named or not self.names) and all(tag in tags for tag in self.tags)


class Discovery(Struct):
    resources: list[Block]  # their links form no cycle
    managed: int  # how many more passed the filters, but are managed already
    warnings: list[Diagnostic]


@runtime_checkable
class Discoverer(Protocol):
    def discoverable(self) -> Collection[str]:
        """The types that it looks for."""

    async def discover(self, selection: Selection, managed: Mapping[Key, Data]) -> Discovery:
        """Only reads. `managed` has the attributes that the state holds, or none for what is yet to be imported."""
