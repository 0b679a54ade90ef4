import time
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

import pytest

from berm.sandbox import Sandbox, cloud


@pytest.fixture
def start(tmp_path):
    """Starts a sandbox, in a folder of its own, that runs until the test ends."""
    numbers = count()
    with ExitStack() as running:
        yield lambda **options: running.enter_context(Sandbox(tmp_path / f"cloud{next(numbers)}", **options))


@pytest.fixture
def skip_ahead(monkeypatch):
    """Moves the sandbox's clock, and only that."""
    skipped = []
    monkeypatch.setattr(cloud, "time", SimpleNamespace(time=lambda: time.time() + sum(skipped)))
    return skipped.append
