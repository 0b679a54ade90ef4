"""The files of one folder, read into one module."""

from collections.abc import Hashable, Iterable

from msgspec import Struct

from berm.config.calls import read_call
from berm.config.files import Files, is_override
from berm.config.model import Module
from berm.config.named_values import read_locals, read_output, read_variable
from berm.config.overrides import override
from berm.config.providers import provider_name, read_provider
from berm.config.reader import Reader
from berm.config.refactoring import check_duplicate_imports, read_import, read_moved, read_removed
from berm.config.resources import MODES, read_check, read_resource
from berm.config.settings import read_settings
from berm.diagnostics import Diagnostic, Range, has_errors
from berm.hcl import Block

_BLOCKS = {
    **dict.fromkeys(("terraform", "required_providers", "locals", "moved", "import", "removed"), 0),
    **dict.fromkeys(("provider", "variable", "output", "module", "check"), 1),
    **dict.fromkeys(MODES, 2),
}
# For each kind of named block: the summary when it is declared twice, and when an override finds no such block.
_NAMED = {
    "provider": ("Duplicate provider configuration", "Missing base provider configuration for override"),
    "variable": ("Duplicate variable declaration", "Missing base variable declaration to override"),
    "output": ("Duplicate output definition", "Missing base output definition to override"),
    "module": ("Duplicate module call", "Missing module call to override"),
    "resource": ('Duplicate resource "{}" configuration', "Missing resource to override"),
    "data": ('Duplicate data "{}" configuration', "Missing data resource to override"),
    "ephemeral": ('Duplicate ephemeral resource "{}" configuration', "Missing ephemeral resource to override"),
    "check": ('Duplicate check "{}" configuration', ""),
}
_NEVER_OVERRIDDEN = {
    "check": "Can't override check blocks",
    "moved": "Cannot override 'moved' blocks",
    "import": "Cannot override 'import' blocks",
    "removed": "Cannot override 'Removed' blocks",
}


class Folder(Struct):
    module: Module
    diagnostics: list[Diagnostic]
    version_problems: list[Diagnostic]
    # With errors, parts of the module may be missing: a check against it would report their absence as well.
    sound: bool


def read_folder(files: Files, directory: str) -> Folder:
    """Raises `BermError` only if the folder cannot be listed."""
    reader = Reader()
    primary: list[Block] = []
    overrides: list[list[Block]] = []
    for filename in files.configuration_files(directory):
        with reader.collecting():
            blocks = reader.content(files.tree(filename), (), _BLOCKS).blocks
            if is_override(filename):
                overrides.append(blocks)
            else:
                primary += blocks
    assembly = _Assembly(reader, Module(directory=directory))
    version_problems = read_settings(reader, assembly.module, _settings(primary), list(map(_settings, overrides)))
    for block in primary:
        assembly.declare(block)
    for blocks in overrides:
        for block in blocks:
            assembly.override(block)
    assembly.finish()
    diagnostics = sorted(reader.diagnostics, key=_place)
    return Folder(assembly.module, diagnostics, version_problems, not has_errors(diagnostics))


def _settings(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if block.type == "terraform"]


def _place(diagnostic: Diagnostic) -> tuple[str, int]:
    return (diagnostic.range.source.filename, diagnostic.range.line) if diagnostic.range else ("", 0)


class _Assembly:
    """Named blocks are only read at the end, when the overrides have been merged into them."""

    def __init__(self, reader: Reader, module: Module) -> None:
        self.module = module
        self._reader = reader
        self._all_parsed = not has_errors(reader.diagnostics)
        self._named: dict[Hashable, Block] = {}

    def declare(self, block: Block) -> None:
        reader, module = self._reader, self.module
        if block.type in _NAMED:
            first = self._named.setdefault(_identity(block), block)
            if first is not block:
                self._duplicate(_NAMED[block.type][0].format(block.labels[0]), first.range, block.range)
        elif block.type == "locals":
            for name, local in read_locals(reader, block).items():
                if (earlier := module.locals.setdefault(name, local)) is not local:
                    self._duplicate("Duplicate local value definition", earlier.name_range, local.name_range)
        elif block.type == "moved" and (moved := read_moved(reader, block)):
            module.moved.append(moved)
        elif block.type == "removed" and (removed := read_removed(reader, block)):
            module.removed.append(removed)
        elif block.type == "import" and (imported := read_import(reader, block)):
            module.imports.append(imported)
        elif block.type == "required_providers":
            reader.error("Invalid required_providers block", 'It belongs inside a "terraform" block.', block.range)

    def override(self, block: Block) -> None:
        if block.type in _NEVER_OVERRIDDEN:
            self._reader.error(_NEVER_OVERRIDDEN[block.type], "It cannot be in an override file.", block.range)
        elif block.type == "locals":
            for name, local in read_locals(self._reader, block).items():
                if name not in self.module.locals:
                    self._nothing_to_override("Missing base local value definition to override", local.name_range)
                self.module.locals[name] = local
        elif block.type not in _NAMED:
            self.declare(block)
        elif base := self._named.get(identity := _identity(block)):
            self._named[identity] = override(self._reader, base, block)
        elif block.type == "provider" and not provider_name(block).alias:
            self.declare(block)  # the default configuration always exists, even if it is not written
        else:
            self._nothing_to_override(_NAMED[block.type][1], block.range)

    def finish(self) -> None:
        reader, module = self._reader, self.module
        for block in self._named.values():
            if block.type in MODES:
                resource = read_resource(reader, block)
                module.resources[resource.name] = resource
            elif block.type == "variable":
                module.variables[block.labels[0]] = read_variable(reader, block)
            elif block.type == "output" and (output := read_output(reader, block)):
                module.outputs[output.name] = output
            elif block.type == "module" and (call := read_call(reader, block)):
                module.calls[call.name] = call
            elif block.type == "provider":
                provider = read_provider(reader, block)
                module.providers[provider.name] = provider
        for block in self._named.values():
            if block.type == "check":
                module.checks[block.labels[0]], data = read_check(reader, block)
                if data and (first := module.resources.setdefault(data.name, data)) is not data:
                    self._duplicate(_NAMED["data"][0].format(data.name.type), first.range, data.range)
        check_duplicate_imports(reader, module.imports)

    def _duplicate(self, summary: str, first: Range, second: Range) -> None:
        self._reader.error(
            summary, f"This name was already declared at {first}. A module can have it only once.", second
        )

    def _nothing_to_override(self, summary: str, range: Range) -> None:
        if self._all_parsed:
            self._reader.error(summary, "An override file can only change what an ordinary file declares.", range)


def _identity(block: Block) -> Hashable:
    return provider_name(block) if block.type == "provider" else (block.type, block.labels)
