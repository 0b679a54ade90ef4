"""Paths as users write them. `~` follows the run's environment, which need not be that of the process."""

import os
from collections.abc import Mapping
from pathlib import Path


def home_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def local_path(text: str, directory: Path, environment: Mapping[str, str]) -> Path:
    first, _, rest = text.partition("/")
    return home_folder(environment) / rest.lstrip("/") if first == "~" else directory / os.path.expanduser(text)
