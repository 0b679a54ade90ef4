"""The provider block, and the environment variables that stand in for its arguments."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from berm.paths import local_path
from berm.provider.errors import CallError
from berm.provider.fields import OPTIONAL, SENSITIVE, Data, Fields, boolean, string
from berm.provider.transport import Proxies, Transport, read_pem

FIELDS: Fields = {
    "host": string(env=("KUBERMATIC_HOST",), default="https://localhost"),
    "token": string(OPTIONAL | SENSITIVE, env=("KUBERMATIC_TOKEN",), default=""),
    "token_path": string(env=("KUBERMATIC_TOKEN_PATH",), default="~/.kubermatic/auth"),
    "cacert_file": string(env=("KUBERMATIC_CACERT",), default=""),
    "debug": boolean(env=("KUBERMATIC_DEBUG",), default=False),
    "development": boolean(env=("KUBERMATIC_DEV",), default=False),
    "log_path": string(env=("KUBERMATIC_LOG_PATH",), default=""),
}


class Settings(Struct, frozen=True):
    host: str
    token: str
    transport: Transport


def resolve(block: Data, environment: Mapping[str, str], directory: Path) -> Settings:
    given = {
        name: block[name] if block.get(name) not in (None, "") else field.from_environment(environment) or field.default
        for name, field in FIELDS.items()
    }

    transport = Transport(
        authority=read_pem(given["cacert_file"], directory, environment, "cacert_file"),
        proxies=Proxies.from_environment(environment),
        log=any(str(given[name]).lower() in ("1", "t", "true") for name in ("debug", "development")),
        log_file=_writable(local_path(given["log_path"], directory, environment)) if given["log_path"] else None,
    )
    token = given["token"].strip() or _read_token(local_path(given["token_path"], directory, environment))
    if not (token.isascii() and token.isprintable() and token):
        raise CallError("The Kubermatic token must be one line of ASCII text, and nothing else.")
    return Settings(_host(given["host"].strip()), token, transport)


def _host(text: str) -> str:
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise CallError('"host" or KUBERMATIC_HOST must be a URL with no password, such as https://kkp.example.com.')


def _read_token(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace").strip()
    except (OSError, ValueError) as problem:
        # A token that was given as the path must not be printed.
        shown = str(path) if len(path.name) < 64 else 'the file at "token_path"'
        raise CallError(
            f"There is no Kubermatic token, as berm cannot read {shown}: {getattr(problem, 'strerror', problem)}. "
            'Set KUBERMATIC_TOKEN, or "token" or "token_path" in the provider block.'
        ) from None


def _writable(path: Path) -> Path:
    try:
        path.open("a").close()
    except (OSError, ValueError) as problem:
        raise CallError(f'Cannot write to "log_path" ({path}): {getattr(problem, "strerror", problem)}.') from None
    return path
