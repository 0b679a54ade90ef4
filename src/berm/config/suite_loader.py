"""Reads test files, and the modules that their runs name."""

from collections.abc import Callable, Iterable
from pathlib import Path

from berm.addresses import ModulePath
from berm.config.files import Files, parse
from berm.config.model import LoadedConfig
from berm.config.module_sources import ModuleFinder
from berm.config.reader import Reader
from berm.config.suite_model import Run, SuiteFile
from berm.config.suite_reader import read_suite_file
from berm.diagnostics import Diagnostic, raise_errors


def installed_path(file: SuiteFile, run: Run) -> ModulePath:
    """The name under which `init` lists a module that it has downloaded for this run."""
    return ("test", *file.name.removesuffix(".tftest.hcl").split("/"), run.name)


def load_suite(
    directory: Path, names: Iterable[str], data_dir: str, load: Callable[..., LoadedConfig]
) -> tuple[list[SuiteFile], list[Diagnostic]]:
    """The files and the warnings about them. Raises `BermError` with every problem."""
    files, reader = Files(directory, None), Reader()
    suite = []
    for name in names:
        with reader.collecting():
            suite.append(read_suite_file(reader, name, parse(files.read(name))))
    raise_errors(reader.diagnostics)
    finder = ModuleFinder(files, data_dir)
    loaded: dict[str, LoadedConfig] = {}
    for file in suite:
        for position, run in enumerate(file.runs):
            if run.call is None:
                continue
            path = installed_path(file, run)
            with reader.collecting(run.call.range):
                folder = finder.folder(run.call, ".", path)
                if folder not in loaded:
                    loaded[folder] = load(folder, installed_as=path)
                file.modules[position] = loaded[folder]
    raise_errors(reader.diagnostics)
    return suite, reader.diagnostics
