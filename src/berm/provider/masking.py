"""Requests and replies as a log may show them.

Any text may be a secret that the user put there, so text is shown only under keys that are known to hold none.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from berm.provider.errors import redact

MASK = "***"
# Set around requests whose bodies are the user's own documents, such as state, in which no key is known to be harmless.
OPAQUE_BODIES: ContextVar[bool] = ContextVar("opaque_bodies", default=False)
# Set around a request whose ID is the key to a kept text. The history of a server repeats it as a `request_id`.
SECRET_REQUEST_ID: ContextVar[bool] = ContextVar("secret_request_id", default=False)

_SECRET_KEY = re.compile(
    r"pass(word|code|phrase)|secret|private|payload|credentials?$|token$|key$|^sig|^request_id$", re.I
)
# Maps whose keys the user chooses.
_FREE_FORM = re.compile(r"metadata|properties|specs|labels|annotations|parameters|profile|config", re.I)
_HARMLESS_KEY = re.compile(
    r"(^|[_:-])(ids?|uuid|name|status|state|type|at|created|updated|version|region|interface|zone|ref|rel|href|url|"
    r"message|title|cidr|addr|address|ip|prefix|start|end|protocol|direction|ethertype|format|visibility|device|"
    r"owner|methods|networks|subnets|groups)$|^(flavor|image)Ref$|ID$",
    re.I,
)
_HARMLESS_HEADER = re.compile(
    r"accept|content-(type|length)|cache-control|date|retry-after|user-agent|server|.*-(api-version|request-id)", re.I
)
_LONGEST = 20_000
_DEEPEST = 20
_SHORTEST_ECHO = 4


def safe_url(url: str) -> str:
    bare = re.sub(r"(?<=://)[^/]*@", "", url)
    return re.sub(r"(?i)([?&][^=&]*(sig|signature|token|secret|password|credential)=)[^&]*", rf"\1{MASK}", bare)


class Transcript:
    """One exchange. What is masked in the request is also masked where the reply repeats it."""

    def __init__(self) -> None:
        self._hidden: set[str] = set()

    def lines(self, lead: str, headers: Mapping[str, str], body: object) -> Iterator[str]:
        for name, value in headers.items():
            is_key = SECRET_REQUEST_ID.get() and name.lower().endswith("request-id")
            yield f"{lead} {name}: {value if _HARMLESS_HEADER.fullmatch(name) and not is_key else self._hide(value)}"
        if isinstance(body, bytes) and body:
            # A secret's payload comes as plain text, and may look like JSON all the same.
            is_text = headers.get("Content-Type", "").startswith("text/plain")
            text = f"({len(body)} bytes)" if is_text or OPAQUE_BODIES.get() else self._body(body)
            yield f"{lead} {text[:_LONGEST]}{f' ... ({len(body)} bytes in all)' * (len(text) > _LONGEST)}"

    def _body(self, body: bytes) -> str:
        try:
            document = json.loads(body)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, (dict, list)):
            return f"({len(body)} bytes)"
        return json.dumps(self._masked(document, (), secret=False))

    def _masked(self, value: Any, keys: tuple[str, ...], *, secret: bool) -> Any:
        key = keys[-1] if keys else ""
        if len(keys) > _DEEPEST:
            return MASK
        if isinstance(value, list):
            return [self._masked(item, (*keys, key), secret=secret) for item in value]
        if isinstance(value, dict):
            secret = secret or bool(_FREE_FORM.search(key))
            return {name: self._masked(item, (*keys, name), secret=secret) for name, item in value.items()}
        if value is None or value == "" or isinstance(value, bool):
            return value
        if secret or _SECRET_KEY.search(key) or keys[-2:] == ("token", "id"):
            return self._hide(str(value))
        if not isinstance(value, str):
            return value
        if not _HARMLESS_KEY.search(key):
            return self._hide(value)
        return safe_url(redact(value, self._hidden) if key == "message" else value)

    def _hide(self, text: str) -> str:
        if len(text) >= _SHORTEST_ECHO:
            self._hidden.update((text, repr(text)[1:-1], text.rpartition(" ")[2] if text.startswith("Bearer ") else ""))
        return MASK
