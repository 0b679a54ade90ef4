"""The files of a configuration, on disk or in a saved plan."""

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from berm.diagnostics import Source, failure
from berm.hcl import Body, parse_file, read_source

_CONFIGURATION = re.compile(r"([^.].*)\.(tf|tofu)(\.json)?", re.DOTALL)
_TEST = re.compile(r"([^.].*)\.(tf|tofu)(test\.(?:hcl|json))", re.DOTALL)
_OVERRIDE = re.compile(r"(^|[/_])override\.(tf|tofu)(\.json)?$")
_LINK = ".link"  # a snapshot's record of where a symbolic link to a folder led


def is_override(filename: str) -> bool:
    return bool(_OVERRIDE.search(filename))


def parse(source: Source) -> Body:
    """With bare carriage returns for line ends, a first comment would swallow the file, and all would be destroyed."""
    text = source.text.strip()
    if "\r" in text and "\n" not in text and not source.filename.endswith(".json"):
        detail = f'The lines of "{source.filename}" end in a bare carriage return. Save it with LF or CRLF line ends.'
        raise failure("Invalid line endings", detail)
    return parse_file(source)


# The latest text of each file and its tree, so that several loads of a configuration parse it once.
Trees = dict[str, tuple[Source, Body]]


class Files:
    """Names are relative to `directory`. `used` is a snapshot from which the same configuration loads again."""

    def __init__(self, directory: Path, snapshot: Mapping[str, Source] | None, trees: Trees | None = None) -> None:
        self.used: dict[str, Source] = {}
        self._directory = directory
        self._snapshot = snapshot
        self._trees = {} if trees is None else trees
        self._saved_folders: dict[str, list[str]] = {}
        for filename in snapshot or ():
            folder, name = posixpath.split(filename)
            self._saved_folders.setdefault(folder or ".", []).append(name)

    def configuration_files(self, folder: str) -> list[str]:
        return self._matching(folder, _CONFIGURATION)

    def test_files(self, test_directory: str) -> list[str]:
        """Those beside the root module and those in the test folder, if there is one, in name order."""
        folders = {".", join(".", test_directory)} if self.exists(test_directory) else {"."}
        return sorted(name for folder in folders for name in self._matching(folder, _TEST))

    def _matching(self, folder: str, pattern: re.Pattern[str]) -> list[str]:
        """In name order. Hidden files are left out, and so is `x.tf` where there is an `x.tofu`."""
        names = set(self._list(folder))
        matches = filter(None, map(pattern.fullmatch, sorted(names)))
        return [
            join(folder, match[0])
            for match in matches
            if match[2] == "tofu" or f"{match[1]}.tofu{match[3] or ''}" not in names
        ]

    def _list(self, folder: str) -> list[str]:
        if self._snapshot is not None:
            return self._saved_folders.get(folder, [])
        try:
            with os.scandir(self._directory / folder) as entries:
                return [entry.name for entry in entries if not entry.is_dir()]
        except (OSError, ValueError) as problem:
            reason = problem.strerror if isinstance(problem, OSError) else problem
            shown = self._directory if folder == "." else folder
            raise failure("Unreadable module directory", f"The folder {shown} cannot be read: {reason}.") from None

    def exists(self, filename: str) -> bool:
        return (self._directory / filename).exists() if self._snapshot is None else filename in self._snapshot

    def has_folder(self, folder: str) -> bool:
        """A snapshot keeps no trace of an empty folder, and was only made if every folder was there."""
        return self._snapshot is not None or os.path.isdir(self._directory / folder)

    def read(self, filename: str) -> Source:
        saved = self._snapshot
        self.used[filename] = read_source(self._directory / filename, filename) if saved is None else saved[filename]
        return self.used[filename]

    def tree(self, filename: str) -> Body:
        source, known = self.read(filename), self._trees.get(filename)
        if not known or known[0].text != source.text:
            known = self._trees[filename] = source, parse(source)
        self.used[filename], body = known
        return body

    def follow_links(self, folder: str) -> str:
        """A linked module's own `../` sources start from where it really is."""
        record = join(folder, _LINK)
        if self._snapshot is not None:
            return self.read(record).text if record in self._snapshot else folder
        if "\0" in folder:
            return folder
        root = os.path.realpath(self._directory)
        real = os.path.realpath(os.path.join(root, folder))
        if real == os.path.normpath(os.path.join(root, folder)):
            return folder
        self.used[record] = Source(record, os.path.relpath(real, root))
        return self.used[record].text


def join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))
