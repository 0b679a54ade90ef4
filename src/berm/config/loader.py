"""Follows module calls from the root, and checks each call against the module that it names."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, structs

from berm.addresses import ModulePath, format_module, unkeyed
from berm.config import provider_passing
from berm.config.early import EarlyEvaluator, RootVariables
from berm.config.files import Files, Trees, join
from berm.config.folder import Folder, read_folder
from berm.config.model import Config, LoadedConfig, Module, ModuleCall
from berm.config.module_sources import FinderFactory, ModuleFinder
from berm.config.reader import Reader
from berm.diagnostics import Diagnostic, Range, Source, failure, raise_errors
from berm.hcl import Content, expect
from berm.values import STRING, ConversionError, Marked, convert

MAX_DEPTH = 64
MAX_MODULES = 50_000


def load_config(
    directory: Path,
    *,
    root_variables: RootVariables,
    environment: Mapping[str, str] = {},
    sources: Mapping[str, Source] | None = None,
    start: str = ".",
    data_dir: str = ".terraform",
    workspace: str = "default",
    installed_as: ModulePath = (),
    finder: FinderFactory = ModuleFinder,
    trees: Trees | None = None,
) -> LoadedConfig:
    """Raises `BermError` with every problem. With `sources`, a saved plan's snapshot, no file is read.

    `installed_as` comes before the paths of this tree's modules in the list of downloaded ones.
    """
    files = Files(directory, sources, trees)
    loader = _Loader(files, finder(files, data_dir, installed_as))
    folder = loader.folder(join(".", start))
    root = loader.visit(
        _Visit(folder, EarlyEvaluator(folder.module, directory, environment, root_variables, workspace))
    )
    return LoadedConfig(root, files.used, loader.conclude())


def load_module(directory: Path, start: str = ".", trees: Trees | None = None) -> Module:
    """The root module alone, for its backend: the modules that it calls need not be there."""
    folder = read_folder(Files(directory, None, trees), join(".", start))
    raise_errors(folder.version_problems or folder.diagnostics)
    return folder.module


class _Visit(Struct):
    folder: Folder
    early: EarlyEvaluator
    path: ModulePath = ()
    # The folders above this one, back to the last call whose source was computed: that one may end a recursion.
    callers: tuple[str, ...] = ()
    # The nearest `count`, `for_each`, `enabled` or `depends_on` on the way here.
    restriction: Range | None = None


class _Loader:
    def __init__(self, files: Files, finder: ModuleFinder) -> None:
        self._files = files
        self._finder = finder
        self._reader = Reader()
        self._folders: dict[str, Folder] = {}
        self._checked_calls: set[tuple[str, str, str]] = set()
        self._modules = 0

    def conclude(self) -> list[Diagnostic]:
        """Raises the errors, or returns the warnings."""
        # A module for another version is likely to have other errors, which would only hide their cause.
        raise_errors([problem for folder in self._folders.values() for problem in folder.version_problems])
        diagnostics = list(dict.fromkeys(self._reader.diagnostics))
        raise_errors(diagnostics)
        return diagnostics

    def folder(self, directory: str) -> Folder:
        if directory not in self._folders:
            folder = self._folders[directory] = read_folder(self._files, directory)
            self._reader.diagnostics += folder.diagnostics
            if folder.sound:
                provider_passing.check_module(self._reader, folder.module)
        return self._folders[directory]

    def visit(self, visit: _Visit) -> Config:
        module = visit.folder.module
        config = Config(module=module, path=visit.path)
        if visit.folder.sound:
            self._check_providers(visit)
        computed = {}
        for name in sorted(module.calls):
            call = module.calls[name]
            if self._too_large(visit.path, call):
                break
            with self._reader.collecting(call.source_expression.range):
                if _is_computed(call):
                    if not visit.folder.sound:
                        continue
                    call = computed[name] = self._resolve(structs.replace(call), visit.early)
                elif not call.source:
                    self._resolve(call, visit.early)
                config.children[name] = self.visit(self._enter(visit, call))
        if computed:
            config.module = structs.replace(module, calls=module.calls | computed)
        return config

    def _too_large(self, path: ModulePath, call: ModuleCall) -> bool:
        """Says so once, and then ends the whole walk."""
        if self._modules > MAX_MODULES:
            return True
        self._modules += 1
        if len(path) >= MAX_DEPTH:
            self._modules = MAX_MODULES + 1
            self._reader.error("Modules are nested too deeply", f"The limit is {MAX_DEPTH} levels.", call.range)
        elif self._modules > MAX_MODULES:
            detail = f"The limit is {MAX_MODULES} calls, counting those of a module once for each call to it."
            self._reader.error("Too many module calls", detail, call.range)
        return self._modules > MAX_MODULES

    def _check_providers(self, visit: _Visit) -> None:
        module = visit.folder.module
        if visit.restriction and module.providers:
            address = format_module(unkeyed(visit.path))
            provider_passing.check_single_instance(self._reader, module, address, visit.restriction)
        for provider in module.providers.values():
            if provider.for_each:
                with self._reader.collecting():
                    visit.early.check(provider.for_each, f"the for_each of provider {provider.name}")

    def _resolve(self, call: ModuleCall, early: EarlyEvaluator) -> ModuleCall:
        """Fills in the source and the version."""
        if expression := call.version_expression:
            version = early.evaluate(expression, f"the version of module.{call.name}")
            call.version = self._reader.version_constraint(version, expression.range)
        try:
            source = convert(early.evaluate(call.source_expression, f"the source of module.{call.name}"), STRING)
        except ConversionError as problem:
            raise failure("Unsuitable value type", f"Unsuitable value for source: {problem}.") from None
        if isinstance(source, Marked):
            kind = max(source.marks)
            raise failure(f"{kind.capitalize()} value not allowed", f"A module's source cannot be {kind}.")
        if not isinstance(source, str):
            raise failure("Unsuitable value type", "A module's source must be known before planning, and not null.")
        call.source = source
        return call

    def _enter(self, visit: _Visit, call: ModuleCall) -> _Visit:
        here, path = visit.folder.module.directory, (*visit.path, call.name)
        directory = self._finder.folder(call, here, path)
        callers = () if _is_computed(call) else (*visit.callers, here)
        if directory in callers:
            loop = " -> ".join([*callers[callers.index(directory) :], directory])
            raise failure("Module calls itself", f"These folders call each other without end: {loop}.")
        folder = self.folder(directory)
        if (here, call.name, directory) not in self._checked_calls:
            self._checked_calls.add((here, call.name, directory))
            self._check_call(visit.folder, call, folder)
        restriction = call.repetition.expression.range if call.repetition else visit.restriction
        if call.depends_on and not call.repetition:
            restriction = call.depends_on[0].range
        return _Visit(folder, visit.early.child(call, folder.module), path, callers, restriction)

    def _check_call(self, parent: Folder, call: ModuleCall, child: Folder) -> None:
        reader, module = self._reader, child.module
        if module.backend and module.backend.type != "cloud":
            reader.warn(
                "Backend configuration ignored", "Only the root module's backend is used.", module.backend.range
            )
        if module.imports:
            detail = "Only the root module can have import blocks."
            reader.error("Invalid import configuration", detail, module.imports[0].range)
        if child.sound:
            required = [name for name, variable in module.variables.items() if variable.default is None]
            given = Content(call.arguments, [])
            reader.diagnostics += expect(
                given, attributes=module.variables, blocks={}, required=required, range=call.range
            )
        if child.sound and parent.sound:
            provider_passing.check_call(reader, parent.module, call, module)


def _is_computed(call: ModuleCall) -> bool:
    return any(any(each.traversals()) for each in (call.source_expression, call.version_expression) if each)
