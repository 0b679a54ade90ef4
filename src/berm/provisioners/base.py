"""What all provisioners share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from berm.paths import local_path
from berm.schema import AttributeSchema, BlockSchema
from berm.values import BOOL, NUMBER, STRING, Null, Object, Type, to_plain


class Local(Struct, frozen=True):
    """The run's own directory and environment, which need not be those of the process."""

    directory: Path
    environment: Mapping[str, str]

    def path(self, text: str) -> Path:
        return local_path(text, self.directory, self.environment)


def arguments(required: str, /, **types: Type) -> BlockSchema:
    return BlockSchema(
        {name: AttributeSchema(type, name == required, name != required) for name, type in types.items()}
    )


def given(block: Object) -> dict[str, Any]:
    """The arguments that are set, as plain data."""
    return {name: to_plain(value) for name, value in block.items() if not isinstance(value, Null)}


_LOGIN = ("host", "user", "password", "private_key", "certificate", "host_key")
_TEXTS = (
    *_LOGIN,
    *(f"bastion_{name}" for name in _LOGIN),
    *("type", "timeout", "script_path", "target_platform", "agent_identity", "cacert"),
    *("proxy_scheme", "proxy_host", "proxy_user_name", "proxy_user_password"),
)
# Nothing is required, since a provisioner's block may only add to its resource's.
CONNECTION = arguments(
    "",
    **dict.fromkeys(_TEXTS, STRING),
    **dict.fromkeys(("port", "bastion_port", "proxy_port"), NUMBER),
    **dict.fromkeys(("agent", "https", "insecure", "use_ntlm"), BOOL),
)


class RemoteError(Exception):
    """A failure on the way to a host or on it, in words for the user."""
