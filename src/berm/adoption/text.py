"""Blocks as the text of files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from berm.addresses import ResourceName
from berm.adoption.names import Names, block_name
from berm.diagnostics import Source
from berm.engine.block_text import Code, body_text
from berm.hcl.formatting import format_source
from berm.provider.discovery import Block, Key, Link
from berm.schema import BlockSchema
from berm.values import Object, Tuple, Value, from_plain, quote, quote_hcl

IMPORTS = "imports"


class Draft:
    """`addresses` holds the managed objects that the root module can refer to, and `taken` the names in use."""

    def __init__(
        self, resources: list[Block], addresses: Mapping[Key, str], taken: Iterable[ResourceName], provider: str
    ) -> None:
        self._addresses = addresses
        self._provider = provider
        searches = sorted(dict.fromkeys(_searches(resources)), key=lambda block: (block.type, block.label))
        self.blocks = [*searches, *resources]
        in_use = defaultdict(list)
        for name in taken:
            in_use[name.mode, name.type].append(name.name)
        pools = {kind: Names(in_use[kind]) for kind in {(block.mode, block.type) for block in self.blocks}}
        self._names = {
            block: ResourceName(
                block.mode, block.type, pools[block.mode, block.type].take(block_name(block.label, block.type))
            )
            for block in self.blocks
        }

    def files(self, schemas: Mapping[tuple[str, str], BlockSchema]) -> dict[str, str]:
        """The texts, by the names that their files should have."""
        parts: dict[str, list[str]] = defaultdict(list)
        for block in self.blocks:
            name = self._names[block]
            chosen = "" if self._provider == block.type.partition("_")[0] else f"provider = {self._provider}\n"
            if block.mode == "managed":
                parts[IMPORTS].append(f"import {{\nto = {name}\nid = {quote_hcl(block.import_id)}\n}}\n")
            arguments = Object({key: self._value(item) for key, item in block.arguments.items()})
            body = body_text(schemas[block.mode, block.type], arguments, by_hand=True)
            if block.ignored:
                body += f"\nlifecycle {{\nignore_changes = [{', '.join(block.ignored)}]\n}}\n"
            keyword = "resource" if block.mode == "managed" else "data"
            parts[block.service].append(f'{keyword} "{name.type}" "{name.name}" {{\n{chosen}{body}}}\n')
        return {stem: format_source(Source(f"{stem}.tf", "\n".join(texts))) for stem, texts in parts.items()}

    def _value(self, data: Any, in_list: bool = False) -> Value:
        if isinstance(data, dict):
            return Object({key: self._value(item) for key, item in data.items()})
        if isinstance(data, list):
            return Tuple([self._value(item, in_list=True) for item in data])
        if not isinstance(data, Link):
            return from_plain(data)
        address = self._names[data.block] if data.block else data.key and self._addresses.get(data.key)
        if address:
            return Code(f"{address}.{data.attribute}")
        if data.remark in ("", data.value) or in_list:
            return data.value
        return Code(f"{quote_hcl(data.value)} # {quote(data.remark)[1:-1]}")


def _searches(data: Any) -> Iterator[Block]:
    """The data sources that these blocks lead to."""
    if isinstance(data, Link) and data.block and data.block.mode == "data":
        yield data.block
        data = data.block
    if isinstance(data, Block):
        data = data.arguments
    if isinstance(data, (dict, list)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _searches(item)


def requirement(local_name: str, source: str) -> str:
    text = f'terraform {{\nrequired_providers {{\n{local_name} = {{\nsource = "{source}"\n}}\n}}\n}}\n'
    return format_source(Source("versions.tf", text))
