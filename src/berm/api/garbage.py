"""Nearly all that a run allocates lives to its end, so frequent collections would only scan it again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLDS = (1_000_000, 2, 100)


@contextmanager
def rarely_collected() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(*THRESHOLDS)
    try:
        yield
    finally:
        if before != THRESHOLDS:  # otherwise it is for an overlapping run to restore
            gc.set_threshold(*before)
