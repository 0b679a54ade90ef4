"""The built-in provisioners."""

from collections.abc import Callable, Mapping
from pathlib import Path

from berm.diagnostics import did_you_mean, failure
from berm.provider.provisioner import Provisioner
from berm.provisioners.base import Local
from berm.provisioners.local_exec import LocalExec
from berm.provisioners.remote import File, RemoteExec

_PROVISIONERS: dict[str, Callable[[Local], Provisioner]] = {
    "file": File,
    "local-exec": LocalExec,
    "remote-exec": RemoteExec,
}


def create_provisioner(type: str, directory: Path, environment: Mapping[str, str]) -> Provisioner:
    if type not in _PROVISIONERS:
        detail = f'There is no provisioner "{type}", only {", ".join(_PROVISIONERS)}.'
        raise failure("Unknown provisioner", detail + did_you_mean(type, _PROVISIONERS))
    return _PROVISIONERS[type](Local(directory, environment))
