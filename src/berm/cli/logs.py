"""`TF_LOG`, `OS_DEBUG` and `TF_LOG_PATH`."""

import logging
import os
from collections.abc import Mapping

from berm.version import __version__

_LEVELS = {"INFO": logging.INFO, "WARN": logging.WARNING, "ERROR": logging.ERROR, "OFF": logging.CRITICAL}


def start_logging(environment: Mapping[str, str]) -> None:
    """Only berm's own loggers: those of its libraries print tokens and passwords."""
    handler = logging.StreamHandler()
    if path := environment.get("TF_LOG_PATH"):
        handler.setStream(os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "a"))
    handler.setFormatter(logging.Formatter("%(asctime)s [%(levelname)s] %(name)s: %(message)s"))
    level = environment.get("TF_LOG")
    logger = logging.getLogger("berm" if level else "berm.provider.http")
    logger.addHandler(handler)
    logger.setLevel(_LEVELS.get((level or "").upper(), logging.DEBUG))
    logger.info("berm %s", __version__)
