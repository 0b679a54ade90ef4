"""Secrets that come back without their marks: in an attribute that mirrors another, or in a provider's words."""

import json
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from urllib.parse import quote, quote_plus

from berm.values.marks import SENSITIVE, mark_paths, unmark_paths
from berm.values.model import HAS_MARKS, Keyed, Sequence, Value, traits
from berm.values.paths import Path, value_at

# Shorter text turns up by chance, and hiding it would only tell what the secret is.
_SHORTEST = 6
_FEW = 200


class Pool:
    """Secrets to look for in texts. A search takes no longer with more of them, unless they start alike."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self._by_start: dict[str, list[str]] = {}

    def add(self, secrets: set[str]) -> None:
        for secret in secrets - self.secrets:
            self.secrets.add(secret)
            if len(secret) >= _SHORTEST:
                self._by_start.setdefault(secret[:_SHORTEST], []).append(secret)

    def found_in(self, text: str) -> Iterator[str]:
        few = len(self._by_start) <= _FEW
        starts = self._by_start if few else {text[at : at + _SHORTEST] for at in range(len(text))}
        return (secret for start in starts for secret in self._by_start.get(start, ()) if secret in text)

    def occurs_in(self, text: str) -> bool:
        return any(self.found_in(text))


# The secrets that a run has met. They are pooled, since one request or reply may speak of many objects.
RUN_SECRETS: ContextVar[Pool | None] = ContextVar("run_secrets", default=None)


def texts_in(value: Value | None, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, (Keyed, Sequence)):
        for step, item in value.items() if isinstance(value, Keyed) else enumerate(value):
            yield from texts_in(item, (*path, step))


def secrets_of(value: Value) -> set[str]:
    if not traits(value) & HAS_MARKS:
        return set()
    plain, marks = unmark_paths(value)
    return {text for path, _ in marks for _, text in texts_in(value_at(plain, path)) if len(text) >= _SHORTEST}


def with_echoes_marked(value: Value) -> Value:
    """For display: any other part of the value that equals one of its secrets is sensitive too."""
    if not (secrets := secrets_of(value)):
        return value
    plain, marks = unmark_paths(value)
    marked = {path for path, _ in marks}
    echoes = [
        (path, SENSITIVE)
        for path, text in texts_in(plain)
        if text in secrets and not any(path[:length] in marked for length in range(len(path) + 1))
    ]
    return mark_paths(plain, marks + echoes) if echoes else value


def censored(text: str, value: Value) -> str:
    """The text without the value's secrets, also where it has them escaped."""
    return _without(text, _spelt(value))


def keep_out_of_logs(value: Value) -> None:
    if (pool := RUN_SECRETS.get()) is not None:
        pool.add(_spelt(value))


def loggable(text: str) -> str:
    pool = RUN_SECRETS.get()
    return _without(text, tuple(pool.secrets)) if pool else text


def holds_secret(text: str) -> bool:
    pool = RUN_SECRETS.get()
    return pool is not None and pool.occurs_in(text)


def shown_id(id: str) -> str:
    """Some objects go by their name, alone or in a path. This takes no longer with more secrets."""
    pool = RUN_SECRETS.get()
    return "(sensitive value)" if pool and not pool.secrets.isdisjoint((id, *id.split("/"))) else id


def _without(text: str, secrets: Iterable[str]) -> str:
    forms = [form for form in secrets if form in text]
    pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.sub(pattern, "(sensitive value)", text) if forms else text


def _spelt(value: Value) -> set[str]:
    return {form for secret in secrets_of(value) for form in spellings(secret) if form}


def spellings(secret: str) -> tuple[str, ...]:
    """As it is, and as a message, a JSON body or a URL has it."""
    in_urls = quote(secret), quote(secret, safe=""), quote_plus(secret)
    return secret, secret.strip(), repr(secret)[1:-1], json.dumps(secret)[1:-1], *in_urls
