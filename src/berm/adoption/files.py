"""Adds files to a folder, and leaves those that it has alone."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from berm.adoption.names import Names
from berm.state.files import reporting


def name_files(folder: Path, texts: Mapping[str, str]) -> dict[str, str]:
    """No stem is used twice: x.tofu would hide x.tf, and some file systems ignore case."""
    names = Names(path.name.partition(".")[0].lower() for path in folder.iterdir() if "." in path.name)
    return {f"{names.take(stem)}.tf": text for stem, text in texts.items()}


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """All or none, since a resource block without its import block would plan a second object."""
    with reporting("Failed to write the configuration"), ExitStack() as undo:
        for name, text in files.items():
            with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
                undo.callback((folder / name).unlink)
                file.write(text)
        undo.pop_all()
