"""Gives the backends what they share with the providers: TLS, proxies and the OpenStack login."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from berm.state.backends import ObjectStore, Surroundings
from berm.state.backends.settings import Settings

if TYPE_CHECKING:
    from ssl import SSLContext


def surroundings(directory: Path, environment: Mapping[str, str]) -> Surroundings:
    def object_store(settings: Settings) -> ObjectStore:
        from berm.api.object_store import SwiftAccount

        return SwiftAccount(settings, environment, directory)

    return Surroundings(directory, environment, _tls, _proxy, object_store)


def _tls(authority: str, certificate: str, key: str, insecure: bool) -> "SSLContext":
    from berm.provider.transport import Transport

    return Transport(authority, certificate, key, insecure).tls()


def _proxy(url: str, environment: Mapping[str, str]) -> str | None:
    from berm.provider.transport import Proxies

    return Proxies.from_environment(environment).for_url(url)
