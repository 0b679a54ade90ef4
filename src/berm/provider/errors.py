"""Failed calls to an API."""

from collections.abc import Awaitable, Iterable
from typing import TypeVar

from berm.diagnostics import BermError, error

T = TypeVar("T")


class CallError(BermError):
    """A request or a wait that failed. The provider gives it a summary that says what it was for."""

    def __init__(self, detail: str, *, uncertain: bool = False) -> None:
        super().__init__(error("A request failed", detail))
        self.uncertain = uncertain  # a request that must not be repeated may have taken effect
        self.detail = detail


class Refusal(CallError):
    """The server answered with an error."""

    def __init__(self, detail: str, status: int, message: str, kind: str, missing: bool) -> None:
        super().__init__(detail)
        self.status = status
        self.message = message
        self.kind = kind  # the API's own name for the error, if it has one
        self.missing = missing  # the service itself, not a proxy, says that there is no such object


async def unless_missing(call: Awaitable[T]) -> T | None:
    """The awaited result, or None if the service says that there is no such object."""
    try:
        return await call
    except Refusal as problem:
        if not problem.missing:
            raise
        return None


def existing(body: T | None, noun: str, id: str) -> T:
    """For an object that must go on existing."""
    if body is None:
        raise CallError(f"The {noun} {id} no longer exists: something else deleted it.")
    return body


def redact(text: str, secrets: Iterable[str | None]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "(sensitive value)")
    return text
