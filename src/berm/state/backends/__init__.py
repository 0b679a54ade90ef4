"""The backends for shared state. Each module is imported only when it is used, and its libraries with it."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from berm.state.backends.settings import Settings
from berm.state.local import LocalBackend
from berm.state.storage import Backend

if TYPE_CHECKING:
    from ssl import SSLContext


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class ObjectStore(Protocol):
    """An account in Swift, logged in."""

    url: str

    def send(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> Reply: ...


class Surroundings(NamedTuple):
    """What backends share with providers, which are a layer above."""

    directory: Path
    environment: Mapping[str, str]
    tls: Callable[[str, str, str, bool], "SSLContext"]  # from a CA, a certificate, its key, and whether to trust all
    proxy: Callable[[str, Mapping[str, str]], str | None]  # for a URL, given variables such as HTTPS_PROXY
    object_store: Callable[[Settings], ObjectStore]  # from the OpenStack provider's settings


def open_backend(type: str, settings: Settings, surroundings: Surroundings) -> Backend:
    """`settings` have been checked against the type's schema."""
    if type == "local":
        return LocalBackend(surroundings.directory, **settings)
    given = {name: value for name, value in settings.items() if value != "" or name == "workspace_key_prefix"}
    backend: Backend = import_module(f"{__name__}.{type}").connect(given, surroundings)
    return backend
