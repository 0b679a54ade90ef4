"""`.terraform.lock.hcl`: the version chosen for each provider, and the checksums that its packages may have."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from berm.addresses import ProviderSource
from berm.config import parse_provider_source
from berm.config.files import parse
from berm.config.reader import Reader
from berm.diagnostics import failure, raise_errors
from berm.hcl import Block, Expression, as_list, constant, read_source
from berm.install.provider_versions import is_release
from berm.values import quote_hcl

LOCK_FILE = ".terraform.lock.hcl"

# The peers' own first lines, so that the file does not change with the tool that wrote it last.
_HEADER = '# This file is maintained automatically by "tofu init".\n# Manual edits may be lost in future updates.\n'


class Lock(Struct, frozen=True):
    version: str
    constraints: str = ""
    hashes: frozenset[str] = frozenset()


Locks = dict[ProviderSource, Lock]


def read_locks(directory: Path) -> Locks:
    if not (directory / LOCK_FILE).exists():
        return {}
    reader = Reader()
    locks: Locks = {}
    for block in reader.content(parse(read_source(directory / LOCK_FILE, LOCK_FILE)), (), {"provider": 1}).blocks:
        with reader.collecting(block.range):
            source = parse_provider_source(block.labels[0])
            if source in locks:
                raise failure("Duplicate provider lock", f"The lock file has two entries for {source}.")
            locks[source] = _read_lock(reader, block)
    raise_errors(reader.diagnostics)
    return locks


def _read_lock(reader: Reader, block: Block) -> Lock:
    content = reader.content(block.body, ("version", "constraints", "hashes"))
    given = {name: attribute.expression for name, attribute in content.attributes.items()}
    version = _text(given["version"]) if "version" in given else ""
    if not is_release(version):
        raise failure("Invalid provider version number", 'A lock needs a whole version, as in version = "1.2.0".')
    listed = as_list(given["hashes"]) if "hashes" in given else []
    hashes = frozenset(map(_text, listed or ()))
    if listed is None or not all(re.match(r"\w+:", hash) for hash in hashes):
        raise failure("Invalid provider hash set", '"hashes" must be a list of checksums such as "h1:...".')
    return Lock(version, _text(given["constraints"]) if "constraints" in given else "", hashes)


def _text(expression: Expression) -> str:
    value = constant(expression)
    if not isinstance(value, str):
        raise failure("Invalid provider lock", "This must be text in quotes.", expression.range)
    return value


def format_locks(locks: Mapping[ProviderSource, Lock]) -> str:
    lines = []
    for source, lock in sorted(locks.items()):
        lines += ["", f'provider "{source}" {{']
        if lock.constraints:
            lines += [f'  version     = "{lock.version}"', f"  constraints = {quote_hcl(lock.constraints)}"]
        else:
            lines.append(f'  version = "{lock.version}"')
        if lock.hashes:
            lines += ["  hashes = [", *(f"    {quote_hcl(hash)}," for hash in sorted(lock.hashes)), "  ]"]
        lines.append("}")
    return _HEADER + "".join(f"{line}\n" for line in lines)
