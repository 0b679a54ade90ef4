"""Decides how far each file may be rewritten, and gathers the result."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from berm.config.excerpts import without_snippet
from berm.diagnostics import BermError, Diagnostic, Source, error, warning
from berm.hcl import parse_file
from berm.upgrade.blocks import Blocks
from berm.upgrade.kinds import Inference, Schemas
from berm.upgrade.modules import File, Module, load_modules
from berm.upgrade.page import Depth, Page


class Rewrite(Struct, frozen=True):
    filename: str
    before: str
    after: str
    is_values: bool  # such a file may hold secrets


class Proposal(Struct, frozen=True):
    directory: Path
    rewrites: list[Rewrite]
    questions: list[Diagnostic]  # what a person must decide, placed in the files as they were


def propose(directory: Path, schemas: Schemas, value_files: Sequence[str] = ()) -> Proposal:
    """Writes nothing."""
    modules, inference = load_modules(directory, value_files), Inference(schemas)
    results: dict[str, Rewrite] = {}  # by real path, since modules share files through links
    questions: list[Diagnostic] = []
    depths = _depths(modules, inference)
    for file, depth in depths.items():
        page = Page(file, inference, depth)
        rewrite = Rewrite(file.source.filename, file.source.text, Blocks(page).file(), file.is_values)
        first = results.setdefault(os.path.realpath(directory / rewrite.filename), rewrite)
        if first is rewrite:
            _check(rewrite)
            questions += [question for _, question in sorted(page.questions.items())]
        elif first.after != rewrite.after:
            detail = f"{rewrite.filename} is the same file as {first.filename}, and was upgraded for that module."
            questions.append(warning("File shared between modules", detail))
    for module in modules:
        if any(depths[file] == Depth.MEANING for file in module.files):
            questions += [warning("JSON is not upgraded", f"Check {name} by hand.") for name in module.json_files]
    return Proposal(directory, [rewrite for rewrite in results.values() if rewrite.after != rewrite.before], questions)


def _depths(modules: list[Module], inference: Inference) -> dict[File, Depth]:
    """Much of 0.11 is valid today and means something else, so its rules apply only on evidence."""

    def changes(file: File, depth: Depth) -> bool:
        return Blocks(Page(file, inference, depth)).file() != file.source.text

    code = [file for module in modules for file in module.files if not file.is_values]
    refused = [file for file in code if changes(file, Depth.ERRORS)]
    modern = {file.module for file in code if file.modern}
    # A file in which each reference is interpolated loads today. It counts as 0.11 if the root module looks so too.
    dated = {file.module for file in code if file.module not in modern and changes(file, Depth.STYLE)}
    root_is_old = modules[0] in dated and not any(file.has_newer_blocks for file in modules[0].files)
    old = {file.module for file in refused if not file.modern}
    if old or root_is_old:
        old |= dated if modern else set(modules)
    mixed = {file.module for file in refused}
    return {
        file: Depth.MEANING if module in old and not file.modern else Depth(module in mixed)
        for module in modules
        for file in module.files
    }


def _check(rewrite: Rewrite) -> None:
    try:
        parse_file(Source(f"{rewrite.filename} (upgraded)", rewrite.after))
    except BermError as problem:
        detail = f"{rewrite.filename} would still not parse. Mend the following by hand, and run this again."
        causes = [
            without_snippet(each, rewrite.filename) if rewrite.is_values else each for each in problem.diagnostics
        ]
        raise BermError(error("Nothing was upgraded", detail), *causes) from None
