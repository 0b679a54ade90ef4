"""The `connection` block: its checks and defaults."""

from typing import Any

from msgspec import Struct

from berm.diagnostics import Diagnostic, error, warning
from berm.durations import seconds
from berm.provisioners.base import given
from berm.values import Null, Object, is_number

_CHOICES = {
    "type": ("ssh", "winrm"),
    "target_platform": ("unix", "windows"),
    "proxy_scheme": ("http", "https", "socks5", "socks5h"),
}
_SCRIPT_PATHS = {"unix": "/tmp/terraform_%RAND%.sh", "windows": "C:/windows/temp/terraform_%RAND%.cmd"}
_DEFAULT_TIMEOUT = 300.0


class Login(Struct, frozen=True):
    """One SSH server, and how to get in."""

    host: str
    port: int
    user: str
    password: str
    private_key: str
    certificate: str
    host_key: str
    prefix: str = ""  # of its arguments' names

    def __str__(self) -> str:
        return f"{self.user}@{self.host} port {self.port}"


class Proxy(Struct, frozen=True):
    scheme: str
    host: str
    port: int
    user_name: str
    user_password: str


class Connection(Struct, frozen=True):
    target: Login
    bastion: Login | None
    proxy: Proxy | None
    agent: bool | None  # None uses an agent if there is one
    agent_identity: str
    timeout: float
    script_path: str
    platform: str


def obstacle(block: Object | None) -> str:
    """Why this block can never connect, if that shows already."""
    if block is None:
        return "Missing connection configuration for provisioner. Add a connection block."
    if block["type"] == "winrm":
        return 'berm cannot connect over WinRM. Use OpenSSH, with type = "ssh" and target_platform = "windows".'
    if block["host"] == "":
        return "The connection's host is empty."
    for name, choices in _CHOICES.items():
        if isinstance(block[name], str) and block[name] not in ("", *choices):
            return f"The connection's {name} must be one of: {', '.join(choices)}."
    for name in ("port", "bastion_port", "proxy_port"):
        if is_number(port := block[name]) and not (isinstance(port, int) and 0 <= port <= 65535):
            return f"The connection's {name} must be a whole number, at most 65535."
    if block["proxy_host"] and isinstance(block["proxy_host"], str) and isinstance(block["proxy_port"], Null):
        return "The connection has a proxy_host but no proxy_port."
    return ""


def check_connection(block: Object | None) -> list[Diagnostic]:
    """An obstacle is only a warning here, since a resource that exists already never needs its connection."""
    if block and isinstance(block["host"], Null):
        return [error("Missing required argument", 'The connection block needs a "host".')]
    if reason := obstacle(block):
        return [warning("This provisioner will fail if it runs", reason)]
    if block and isinstance(timeout := block["timeout"], str) and timeout and seconds(timeout) is None:
        return [warning("Invalid connection timeout", 'It needs a unit, as in "30s" or "10m". 5 minutes apply.')]
    return []


def read_connection(block: Object) -> Connection:
    """An empty string or a zero is the same as an argument left out."""
    values: dict[str, Any] = {"user": "root", "port": 22, "target_platform": "unix", "proxy_scheme": "http"}
    values |= {name: value for name, value in given(block).items() if value}
    names = [name for name in Login.__struct_fields__ if name != "prefix"]
    target = {name: values.get(name, "") for name in names}
    bastion = {name: values.get(f"bastion_{name}", target[name]) for name in names}
    proxy = {name: values.get(f"proxy_{name}", "") for name in Proxy.__struct_fields__}
    timeout = seconds(values["timeout"]) if "timeout" in values else None
    return Connection(
        target=Login(**target),
        bastion=Login(**bastion, prefix="bastion_") if "bastion_host" in values else None,
        proxy=Proxy(**proxy) if "proxy_host" in values else None,
        agent=given(block).get("agent"),
        agent_identity=values.get("agent_identity", ""),
        timeout=_DEFAULT_TIMEOUT if timeout is None else timeout,
        script_path=values.get("script_path", _SCRIPT_PATHS[values["target_platform"]]),
        platform=values["target_platform"],
    )
