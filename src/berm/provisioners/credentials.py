"""Keys for an SSH login. They come from the connection block and the agent, never from ~/.ssh."""

from contextlib import AsyncExitStack, suppress
from typing import Any

import asyncssh

from berm.provisioners.base import Local, RemoteError
from berm.provisioners.connection import Connection, Login


def login_options(login: Login, agent_keys: list[asyncssh.SSHKeyPair]) -> dict[str, Any]:
    """Arguments for `asyncssh.connect`. Each None turns off a default that reads the home folder or environment."""
    return {
        "username": login.user,
        "password": login.password or None,
        "client_keys": [*_own_keys(login), *agent_keys] or None,
        "known_hosts": _trusted(login),
        "preferred_auth": "publickey,password,keyboard-interactive",
        "config": None,
        "agent_path": None,
        "gss_host": None,
        "x509_trusted_certs": None,
        "x509_trusted_cert_paths": None,
    }


def _own_keys(login: Login) -> list[asyncssh.SSHKeyPair]:
    if not login.private_key:
        return []
    try:
        key = asyncssh.import_private_key(login.private_key.strip().encode())
    except ValueError:
        raise RemoteError(
            f"{login.prefix}private_key must be the text of a private key with no passphrase, such as file(PATH) gives."
        ) from None
    if not login.certificate:
        return list(asyncssh.load_keypairs([key]))
    try:
        return list(asyncssh.load_keypairs([(key, asyncssh.import_certificate(login.certificate.strip().encode()))]))
    except ValueError:
        raise RemoteError(f"{login.prefix}certificate must be the text of a certificate for the private key.") from None


def _trusted(login: Login) -> tuple[list[asyncssh.SSHKey], ...] | None:
    """The key may be the host's own, or that of the authority which signed it. Without one, nothing is checked."""
    if not login.host_key:
        return None
    try:
        key = asyncssh.import_public_key(login.host_key.strip().encode())
    except ValueError:
        raise RemoteError(f'{login.prefix}host_key must be a public key, such as "ssh-ed25519 AAAA...".') from None
    return [key], [key], []


async def open_agent(
    connection: Connection, local: Local, cleanup: AsyncExitStack
) -> tuple[str, list[asyncssh.SSHKeyPair]]:
    """The agent's socket and keys, with those that `agent_identity` names first. Empty if no agent is used."""
    socket = local.environment.get("SSH_AUTH_SOCK", "")
    if connection.agent and not socket:
        raise RemoteError("The connection asks for an SSH agent, but SSH_AUTH_SOCK is not set.")
    if connection.agent is False or not socket:
        return "", []
    path = str(local.directory / socket)
    try:
        agent = await cleanup.enter_async_context(asyncssh.connect_agent(path))
        keys = list(await agent.get_keys())
    except (OSError, ValueError):
        if connection.agent:
            raise RemoteError(f"No SSH agent answers at {socket}, which SSH_AUTH_SOCK names.") from None
        return "", []
    if identity := connection.agent_identity:
        public = _public_keys(identity, local)

        def rank(key: asyncssh.SSHKeyPair) -> int:
            comment = key.get_comment(errors="replace") or ""
            return 0 if key.public_data in public or comment == identity else 1 if comment.endswith(identity) else 2

        keys.sort(key=rank)
    return path, keys


def _public_keys(identity: str, local: Local) -> list[bytes]:
    """An identity may be the path of either half of a key."""
    found = []
    for path in (identity, f"{identity}.pub"):
        with suppress(OSError, ValueError):
            found.append(asyncssh.read_public_key(local.path(path)).public_data)
    return found
