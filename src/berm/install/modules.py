"""Installs the modules that a configuration calls, a level of nesting at a time, and lists them as the peers do."""

import posixpath
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from berm.addresses import ModulePath
from berm.config import ModuleCall, load_module
from berm.config.files import Files, join
from berm.config.module_addresses import is_local, parse_address, tidy_local, without_secrets
from berm.config.module_sources import (
    FinderFactory,
    InstalledModule,
    Manifest,
    ModuleFinder,
    NotInstalled,
    manifest_name,
)
from berm.diagnostics import BermError, failure
from berm.hcl import constant, is_identifier
from berm.install.archives import require_contained
from berm.install.context import Context, about
from berm.install.module_fetching import Fetched, ModuleFetcher
from berm.install.placing import Scratch, scratch_in, write_shared
from berm.state.files import reporting

T = TypeVar("T")


class ModuleInstaller:
    def __init__(self, context: Context, *, upgrade: bool, download: bool) -> None:
        self._context = context
        self._upgrade = upgrade
        self._may_download = download
        self._base = join(context.data_dir, "modules")
        try:
            self._records = ModuleFinder(Files(context.directory, None), context.data_dir).installed
        except BermError:
            self._records = {}  # a damaged list is made again
        self._saved = dict(self._records)
        self._fetched: set[str] = set()
        self._missing: dict[str, ModuleCall] = {}

    def install(self, load: Callable[[FinderFactory], T]) -> T:
        """Calls `load` until it misses no module, and returns its result."""
        while True:
            try:
                loaded = load(partial(_Finder, self))
            except BermError:
                if not self._missing:
                    raise
            if not self._missing:
                if self._may_download:
                    self._save()
                return loaded
            missing, self._missing = self._missing, {}
            with reporting("Failed to install modules"), scratch_in(self._context.directory / self._base) as scratch:
                self._download(missing, scratch)

    def folder(self, find: Callable[[], str], call: ModuleCall, caller: str, key: str) -> str:
        """Notes what the loader finds, and what it lacks."""
        if is_local(call.source):
            self._check_confined(call, caller)
            self._records[key] = InstalledModule(key=key, source=tidy_local(call.source), dir=find())
            return self._records[key].dir
        try:
            folder = find()
            if self._upgrade and key not in self._fetched:
                raise NotInstalled("Module not upgraded", "It has yet to be downloaded again.", call)
        except NotInstalled:
            # The name becomes part of a path.
            if self._may_download and key not in self._fetched and is_identifier(call.name):
                self._missing[key] = call
            raise
        return folder

    def _check_confined(self, call: ModuleCall, caller: str) -> None:
        if caller.startswith(f"{self._base}/"):
            package = join(self._base, posixpath.relpath(caller, self._base).split("/")[0])
            if not f"{join(caller, tidy_local(call.source))}/".startswith(f"{package}/"):
                detail = "A downloaded module can call only the folders of its own package by a relative path."
                raise failure("Local module path escapes module package", detail, call.source_expression.range)

    def _download(self, calls: dict[str, ModuleCall], scratch: Scratch) -> None:
        context = self._context
        fetcher = ModuleFetcher(context, scratch)
        ready: dict[str, Fetched] = {}

        async def fetch(key: str, call: ModuleCall) -> None:
            with about(f"module {key}", call.source_expression.range):
                address = parse_address(call.source)
                context.say(f"Downloading {without_secrets(str(address))} for {key}...")
                ready[key] = await fetcher.fetch(address, call.version)

        context.run_all(fetch(key, call) for key, call in calls.items())
        # Unlisted first, so that a crash cannot leave new files under an old entry.
        self._records = {key: record for key, record in self._records.items() if key not in calls}
        self._save()
        last_user = {fetched.package: key for key, fetched in ready.items()}
        for key, fetched in ready.items():
            copy = fetched.package
            if not scratch.holds(copy):
                (copy := scratch.new_path()).symlink_to(fetched.package)
            elif last_user[copy] != key:
                copy = Path(shutil.copytree(copy, scratch.new_path(), symlinks=True))
            scratch.put(copy, context.directory / self._base / key)
            folder, source = (
                join(self._base, posixpath.join(key, fetched.inside)),
                str(parse_address(calls[key].source)),
            )
            self._records[key] = InstalledModule(key=key, source=source, version=fetched.version, dir=folder)
            context.say(f"{' '.join(filter(None, (key, fetched.version)))} is in {folder}")
        self._fetched.update(ready)
        self._save()

    def _save(self) -> None:
        if self._records != self._saved:
            self._records[""] = InstalledModule(key="", source="", dir=".")
            path = self._context.directory / manifest_name(self._context.data_dir)
            with reporting("Failed to write the module manifest"):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_shared(path, msgspec.json.encode(Manifest([each for _, each in sorted(self._records.items())])))
            self._saved = dict(self._records)

    @property
    def records(self) -> dict[str, InstalledModule]:
        return self._records


class _Finder(ModuleFinder):
    def __init__(self, installer: ModuleInstaller, files: Files, data_dir: str, prefix: ModulePath) -> None:
        super().__init__(files, data_dir, prefix)
        self._installer = installer
        self.installed = installer.records

    def folder(self, call: ModuleCall, caller: str, path: ModulePath) -> str:
        return self._installer.folder(partial(super().folder, call, caller, path), call, caller, self.key(path))


def copy_module(context: Context, source: str) -> None:
    """Fills the empty working directory with a module's files."""
    directory = context.directory
    if Files(directory, None).configuration_files("."):
        raise failure("Can't populate non-empty directory", "-from-module needs a folder without configuration files.")
    context.say(f"Copying {without_secrets(source)}...")
    with about("-from-module"), scratch_in(directory / context.data_dir) as scratch:

        async def copy() -> None:
            address = parse_address(str((directory / source).resolve()) if is_local(source) else source)
            fetched = await ModuleFetcher(context, scratch).fetch(address, "")
            origin = fetched.package / fetched.inside
            if directory.resolve().is_relative_to(origin.resolve()):
                raise failure("Invalid module source address", "A folder cannot be copied into itself.")
            names = sorted(path.name for path in origin.iterdir() if path.name not in (".git", ".terraform"))
            if taken := [name for name in names if (directory / name).exists()]:
                raise failure("Can't populate non-empty directory", f"The module would overwrite {', '.join(taken)}.")
            staged = shutil.copytree(
                origin, scratch.new_path(), symlinks=True, ignore=shutil.ignore_patterns(".git", ".terraform")
            )
            require_contained(staged)
            _require_no_calls_upward(staged)
            for name in names:
                shutil.move(staged / name, directory / name)

        context.run_all([copy()])


def _require_no_calls_upward(folder: Path) -> None:
    """In a copy, `../` would name whatever lies around the working directory."""
    for call in load_module(folder).calls.values():
        source = None
        with suppress(BermError):
            source = constant(call.source_expression)
        if isinstance(source, str) and is_local(source) and tidy_local(source).startswith("../"):
            detail = f'It calls "{source}", which the copy would lack. Copy the whole package instead.'
            raise failure("Local module path escapes module package", detail)
