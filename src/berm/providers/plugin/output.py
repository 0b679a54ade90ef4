"""What a plugin prints, kept so that a crash can be explained."""

import logging
import re
from collections import deque
from contextvars import copy_context
from typing import IO

from berm.values.secrecy import loggable

_KEPT_LINES = 40
_LONGEST_LINE = 4096
# Routine logging may quote requests and their secrets, so it goes only to the log that TF_LOG asks for.
_ROUTINE = re.compile(rb'\{"@|.{0,40}\[(TRACE|DEBUG|INFO)\]')
_CRASH = (b"panic: ", b"fatal error: ")

_log = logging.getLogger("berm.plugin")


class Output:
    def __init__(self, name: str) -> None:
        self._name = name
        self._lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._crashed = False
        self._context = copy_context()  # for the threads, which would not know the run's secrets

    def drain(self, stream: IO[bytes]) -> None:
        """Runs in a thread, since a plugin blocks when its pipe is full."""
        with stream:
            for line in stream:
                self.add(line)

    def add(self, line: bytes) -> None:
        if _log.isEnabledFor(logging.DEBUG):
            text = self._context.copy().run(loggable, line.decode(errors="replace").rstrip())
            _log.debug("%s: %s", self._name, text)
        if not self._crashed and line.startswith(_CRASH):
            self._crashed = True
            self._lines.clear()
        # Go prints the cause first, and then every goroutine's stack.
        if len(self._lines) < _KEPT_LINES if self._crashed else not _ROUTINE.match(line):
            self._lines.append(line[:_LONGEST_LINE].rstrip())

    def ending(self) -> str:
        """A paragraph to append to a message."""
        lines = [f"  {line.decode(errors='replace').expandtabs(4)}" for line in list(self._lines) if line]
        return "\n\nIts last output:\n" + "\n".join(lines) if lines else ""
