"""Puts upgraded files in place, and keeps the old ones."""

import codecs
import os
import shutil
from itertools import count
from pathlib import Path

from berm.diagnostics import failure
from berm.state.files import replace_file, reporting, swap_in
from berm.upgrade.proposal import Proposal


def write(proposal: Proposal) -> list[Path]:
    """Returns the backups. All are made before any file changes, and a failure restores what was changed."""
    with reporting("Nothing was upgraded"):
        files = []
        for rewrite in proposal.rewrites:
            path = (proposal.directory / rewrite.filename).resolve()
            old = path.read_bytes()
            if old.removeprefix(codecs.BOM_UTF8) != rewrite.before.encode():
                raise failure("Nothing was upgraded", f"{rewrite.filename} has changed meanwhile. Run this again.")
            files.append((path, old, codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + rewrite.after.encode()))
        backups = [_back_up(path, old) for path, old, _ in files]
        done = []
        try:
            for path, old, new in files:
                _replace(path, new)
                done.append((path, old))
        except BaseException:  # half an upgrade would hide the evidence that the other half is 0.11
            for path, old in done:
                _replace(path, old)
            raise
    return backups


def _back_up(path: Path, data: bytes) -> Path:
    names = (path.with_name(f"{path.name}{f'.{number}' * bool(number)}.backup") for number in count())
    backup = next(name for name in names if not os.path.lexists(name))
    replace_file(backup, data)
    shutil.copymode(path, backup)
    return backup


def _replace(path: Path, data: bytes) -> None:
    mode = path.stat().st_mode
    os.close(swap_in(path, data, lambda descriptor: os.fchmod(descriptor, mode)))
