"""The files of a module and of the local modules that it calls, and what they declare."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from berm.config.excerpts import without_snippet
from berm.config.files import Files, join, parse
from berm.diagnostics import BermError, Diagnostic, Source, failure
from berm.hcl import read_source
from berm.state.format3 import valid_name
from berm.upgrade.prototype import TYPES
from berm.upgrade.reader import Reader
from berm.upgrade.syntax import Item, Node, Object, plain_text

RESERVED_VARIABLES = ("count", "depends_on", "for_each", "lifecycle", "locals", "providers", "source", "version")
# Of those, the ones that a module block passed to a variable in 0.11.
_ONCE_PASSED = ("count", "depends_on", "for_each", "lifecycle", "locals")
_SINCE_0_12 = {"required_providers", "for_each", "dynamic", "validation", "moved", "removed", "import", "check"}

Address = tuple[str, ...]  # as a reference starts: ("var", "a"), ("data", "type", "a"), ("type", "a")
_ROOTS = {"variable": ("var",), "module": ("module",), "output": ("output",), "data": ("data",), "resource": ()}


class File:
    def __init__(self, source: Source, module: "Module", is_values: bool) -> None:
        self.source = source
        self.module = module
        self.is_values = is_values
        if "\n" not in source.text.strip() and "\r" in source.text.strip():
            parse(source)  # refuses bare carriage returns
        reader = Reader(source, is_values)
        try:
            self.body = reader.file()
            self.modern = reader.modern or source.filename.endswith(".tofu")
        except BermError as unreadable:
            try:
                parse(source)
            except BermError:
                raise unreadable from None
            self.body, self.modern = Object(0, len(source.text), []), True

    @property
    def has_newer_blocks(self) -> bool:
        return any(each.name in _SINCE_0_12 for item in self.body.items for each in (item, *item.descendants()))


def address_of(item: Item) -> Address | None:
    if item.name in _ROOTS and len(item.labels) == 1 + (item.name in ("resource", "data")):
        return (*_ROOTS[item.name], *item.labels)
    return None


class Module:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.files: list[File] = []
        self.json_files: list[str] = []
        self.declared: dict[Address, list[Item]] = defaultdict(list)  # more than one with override files
        self.children: dict[str, Module] = {}
        self.callers: list[tuple[Module, Item]] = []
        self.given: dict[str, list[Node]] = defaultdict(list)  # by .tfvars files

    def add(self, source: Source, is_values: bool) -> None:
        file = File(source, self, is_values)
        self.files.append(file)
        for item in file.body.items:
            if file.is_values:
                self.given[item.name].append(item.value)
            elif address := address_of(item):
                self.declared[address].append(item)
            elif item.name == "locals":
                for local in item.items:
                    self.declared["local", local.name].append(local)

    def setting(self, address: Address, name: str) -> Node | None:
        return next(filter(None, (item.get(name) for item in reversed(self.declared.get(address, ())))), None)

    def values_of(self, variable: str) -> list[tuple["Module", Node]]:
        """All that a variable is known to be set to, each with the module in which it is written."""
        found = [(self, value) for value in self.given.get(variable, ())]
        found += [(caller, value) for caller, call in self.callers if (value := call.get(variable))]
        default = self.setting(("var", variable), "default")
        return [*found, (self, default)] if default else found

    def wanted_address(self, address: Address) -> Address:
        *kind, name = address
        if kind == ["var"] and name in RESERVED_VARIABLES:
            return "var", f"{name}_value"
        return *([TYPES.get(kind[0], kind[0]), *kind[1:]]), valid_name(name)

    def new_address(self, address: Address) -> Address:
        """What a declared thing is called today, unless that name is taken."""
        wanted = self.wanted_address(address)
        return wanted if address in self.declared and wanted not in self.declared else address

    def takes(self, argument: str) -> bool:
        """Whether this argument of a call sets a variable."""
        return ("var", argument) in self.declared and (argument not in RESERVED_VARIABLES or argument in _ONCE_PASSED)


def local_folder(directory: Path, module: Module, call: Item) -> str | None:
    """0.11 took any source that named a folder as local, even without `./`."""
    source = (plain_text(call.get("source")) or "").replace("\\\\", "/")
    folder = join(module.folder, source)
    return folder if source and not source.startswith("/") and os.path.isdir(directory / folder) else None


def load_modules(directory: Path, value_files: Sequence[str]) -> list[Module]:
    """The root module comes first."""
    files = Files(directory, None)
    modules = {".": Module(".")}
    pending = [modules["."]]
    problems: list[Diagnostic] = []
    while pending:
        module = pending.pop()
        names = dict.fromkeys(files.configuration_files(module.folder), False)
        if module.folder == ".":
            if not names:
                raise failure("No configuration files", f"There is no .tf file in {directory}.")
            beside = sorted(path.name for path in directory.glob("[!.]*.tfvars") if path.is_file())
            names |= dict.fromkeys([*beside, *(join(".", name) for name in value_files)], True)
        for name, is_values in names.items():
            try:
                if name.endswith(".json"):
                    module.json_files.append(name)
                else:
                    module.add(read_source(directory / name, name), is_values)
            except BermError as problem:
                problems += [without_snippet(each, name) if is_values else each for each in problem.diagnostics]
        for call in (item for address, items in module.declared.items() if address[0] == "module" for item in items):
            if folder := local_folder(directory, module, call):
                folder = files.follow_links(folder)
                if folder not in modules:
                    pending.append(modules.setdefault(folder, Module(folder)))
                module.children[call.labels[0]] = modules[folder]
                modules[folder].callers.append((module, call))
    if problems:
        raise BermError(*problems)
    return list(modules.values())
