"""Paths, and the files that come with a configuration."""

import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader

from berm.functions.catalog import Functions
from berm.functions.declare import INNER_MARKS, NEEDS_RUN, Drawn, QuotingError, Takes, builtin
from berm.functions.encodings import to_base64
from berm.hcl.interface import FunctionError
from berm.paths import home_folder
from berm.values import BOOL, MAX_TEXT, STRING, Value, make_set, quote, set_of, text

PATH = Takes(STRING, INNER_MARKS)


def _clean(path: str) -> str:
    cleaned = posixpath.normpath(path)
    return cleaned[1:] if cleaned.startswith("//") else cleaned


def _expand_home(run: Functions, path: str) -> str:
    if path.startswith("~") and path[1:2] not in ("", "/", "\\"):
        raise FunctionError("cannot expand user-specific home dir")
    return _clean(f"{home_folder(run.environment)}/{path[1:]}") if path.startswith("~") else path


def _absolute(run: Functions, path: str) -> str:
    return _clean(posixpath.join(run.base_dir, path))


@contextmanager
def _reporting(path: str, position: int | None = None) -> Iterator[None]:
    shown = quote(path) if position is None else Drawn(quote(path), position)
    try:
        yield
    except FileNotFoundError:
        advice = "only files that come with the configuration can be read, not those that a resource makes"
        raise QuotingError(f"no file exists at {{}}; {advice}", shown, argument=position) from None
    except OSError as problem:
        raise QuotingError(f"cannot read {{}}: {problem.strerror}", shown, argument=position) from None


def _locate(run: Functions, path: str) -> str:
    if "\0" in path:
        raise FunctionError("a path cannot contain a NUL character", 0)
    return _absolute(run, _expand_home(run, path))


@contextmanager
def open_file(run: Functions, path: str, position: int | None = None) -> Iterator[BufferedReader]:
    with _reporting(path, position), open(_locate(run, path), "rb") as stream:
        yield stream


def _read_bytes(run: Functions, path: str) -> bytes:
    data = bytearray()
    with open_file(run, path, 0) as stream:
        while chunk := stream.read(1 << 16):
            data += chunk
            if len(data) > MAX_TEXT:
                message = f"{{}} is larger than the limit of {MAX_TEXT:,} bytes"
                raise QuotingError(message, Drawn(quote(path), 0), argument=0)
    return bytes(data)


def read_text(run: Functions, path: str) -> str:
    """Exactly as saved: a BOM or CRLF is part of what gets hashed."""
    try:
        return text(_read_bytes(run, path).decode())
    except UnicodeDecodeError:
        advice = "use filebase64 for its contents, or a function such as filesha256 for its hash"
        raise QuotingError(f"contents of {{}} are not valid UTF-8; {advice}", Drawn(quote(path), 0)) from None


file = builtin(STRING, NEEDS_RUN, path=PATH)(read_text)


@builtin(STRING, NEEDS_RUN, path=PATH)
def filebase64(run: Functions, path: str) -> Value:
    return to_base64(_read_bytes(run, path))


@builtin(BOOL, NEEDS_RUN, path=PATH)
def fileexists(run: Functions, path: str) -> Value:
    with _reporting(path):
        try:
            mode = os.stat(_locate(run, path)).st_mode
        except FileNotFoundError:
            return False
    if not stat.S_ISREG(mode):
        what = "a directory, not a file" if stat.S_ISDIR(mode) else "not a regular file"
        raise QuotingError(f"{{}} is {what}", quote(path), argument=0)
    return True


@builtin(set_of(STRING), NEEDS_RUN, path=PATH, pattern=PATH)
def fileset(run: Functions, path: str, pattern: str) -> Value:
    from berm.functions.globbing import glob

    # The given path is part of the pattern, but the run's own folder is taken literally.
    matches = glob("/" if path.startswith("/") else str(run.base_dir), _clean(f"{path or '.'}/{pattern}"))
    root = _absolute(run, path)
    names = []
    for match in matches:
        name = text(os.fsencode(posixpath.relpath(match, root)).decode(errors="replace"))
        with _reporting(name):
            if stat.S_ISREG(os.stat(match).st_mode):
                names.append(name)
    return make_set(names, STRING)


abspath = builtin(STRING, NEEDS_RUN, path=STRING)(_absolute)
pathexpand = builtin(STRING, NEEDS_RUN, path=STRING)(_expand_home)


@builtin(STRING, path=STRING)
def basename(path: str) -> Value:
    return posixpath.basename(path.rstrip("/")) or path[:1] or "."


@builtin(STRING, path=STRING)
def dirname(path: str) -> Value:
    return _clean(posixpath.dirname(path))
