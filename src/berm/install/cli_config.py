"""The user's settings for installing, from the files and variables that the peers read."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from berm.addresses import DEFAULT_REGISTRY, ProviderSource
from berm.config import parse_provider_source
from berm.diagnostics import BermError, Diagnostic, did_you_mean, warning
from berm.hcl import read_source
from berm.install.config_syntax import Items, invalid, parse_items
from berm.paths import home_folder

Pattern = tuple[str, str, str]  # host, namespace and type, each of which may be "*"

_LOCATIONS = {
    "direct": "",
    "filesystem_mirror": "path",
    "network_mirror": "url",
    "oci_mirror": "repository_template",
}
_KINDS = {str: "text", bool: "true or false", list: "a list", Items: "a block"}


class Method(Struct, frozen=True):
    """One way of getting providers."""

    kind: str
    location: str = ""
    include: tuple[Pattern, ...] = ()
    exclude: tuple[Pattern, ...] = ()

    def covers(self, source: ProviderSource) -> bool:
        def matches(pattern: Pattern) -> bool:
            parts = (source.host, source.namespace, source.type)
            return all(wanted in ("*", part) for wanted, part in zip(pattern, parts, strict=True))

        return (not self.include or any(map(matches, self.include))) and not any(map(matches, self.exclude))


class CliConfig(Struct):
    methods: list[Method] | None = None  # None without a `provider_installation` block
    overrides: dict[ProviderSource, Path] = {}
    cache: Path | None = None
    trust_cache: bool = False  # even for a package that the lock file does not vouch for
    services: dict[str, dict[str, Any]] = {}  # by host
    tokens: dict[str, str] = {}  # by host
    helper: tuple[str, list[str]] | None = None  # the name and arguments of a program that has more tokens
    warnings: list[Diagnostic] = []


def normal_host(host: str) -> str:
    host = host.lower().removesuffix(":443")
    try:
        return host.encode().decode("idna") if "xn--" in host else host
    except UnicodeError:
        return host


def load_cli_config(directory: Path, environment: Mapping[str, str]) -> CliConfig:
    """Relative paths start from `directory`."""
    config = CliConfig()
    for path in _files(directory, environment, config):
        _FileReader(config, path, directory, environment).read()
    if cache := environment.get("TF_PLUGIN_CACHE_DIR"):
        config.cache = directory / cache
    if environment.get("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "0") not in ("", "0"):
        config.trust_cache = True
    for name, token in environment.items():
        if name.startswith("TF_TOKEN_") and token:
            config.tokens[normal_host(name.removeprefix("TF_TOKEN_").replace("__", "-").replace("_", "."))] = token
    return config


def _files(directory: Path, environment: Mapping[str, str], config: CliConfig) -> list[Path]:
    if named := environment.get("TF_CLI_CONFIG_FILE") or environment.get("TERRAFORM_CONFIG"):
        if os.path.exists(directory / named):
            return [directory / named]
        config.warnings.append(warning("CLI configuration not found", f"There is no file {named}."))
        return []
    home = home_folder(environment)
    mains, folders = [home / ".tofurc", home / ".terraformrc"], [home / ".terraform.d"]
    if base := environment.get("XDG_CONFIG_HOME"):
        mains.append(Path(base, "opentofu/tofurc"))
        folders.append(Path(base, "opentofu"))
    files = [path for path in mains if os.path.exists(path)][:1]
    for folder in [path for path in folders if os.path.isdir(path)][:1]:
        files += sorted([*folder.glob("*.tfrc"), *folder.glob("*.tfrc.json")])
    return files


class _FileReader:
    def __init__(self, config: CliConfig, path: Path, directory: Path, environment: Mapping[str, str]) -> None:
        self._config = config
        self._path = path
        self._directory = directory
        self._environment = environment

    def read(self) -> None:
        config = self._config
        items = parse_items(read_source(self._path, str(self._path)))
        if cache := self._setting(items, "plugin_cache_dir", str):
            expanded = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda name: self._environment.get(name[1] or name[2], ""), cache)
            config.cache = config.cache or self._directory / expanded
        config.trust_cache |= bool(self._setting(items, "plugin_cache_may_break_dependency_lock_file", bool))
        for host, body in self._labelled(items, "host"):
            config.services[normal_host(host)] = dict(self._setting(body, "services", Items) or ())
        for host, body in self._labelled(items, "credentials"):
            if token := self._setting(body, "token", str):
                config.tokens[normal_host(host)] = token
        for name, body in self._labelled(items, "credentials_helper"):
            config.helper = name, self._texts(body, "args")
        for _, body in self._blocks(items, "provider_installation"):
            if config.methods is not None:
                raise self._invalid("there can be only one provider_installation block")
            config.methods = []
            for kind, settings in self._blocks(body):
                if kind == "dev_overrides":
                    self._read_overrides(settings)
                else:
                    config.methods.append(self._method(kind, settings))

    def _read_overrides(self, items: Items) -> None:
        for name, _ in items:
            try:
                source = parse_provider_source(name)
            except BermError as problem:
                raise self._invalid(f"dev_overrides: {problem.diagnostics[0].detail.rstrip('.')}") from None
            self._config.overrides[source] = self._directory / self._setting(items, name, str)

    def _method(self, kind: str, items: Items) -> Method:
        if kind not in _LOCATIONS:
            hint = did_you_mean(kind, [*_LOCATIONS, "dev_overrides"]).rstrip("?")
            raise self._invalid(f'"{kind}" is not a method of provider_installation{hint and "." + hint}')
        location = self._setting(items, _LOCATIONS[kind], str) or ""
        if _LOCATIONS[kind] and not location:
            raise self._invalid(f'{kind} needs "{_LOCATIONS[kind]}"')
        include, exclude = (tuple(map(self._pattern, self._texts(items, name))) for name in ("include", "exclude"))
        return Method(kind, location, include, exclude)

    def _pattern(self, text: str) -> Pattern:
        parts = text.lower().split("/")
        if len(parts) not in (2, 3) or not all(re.fullmatch(r"\*|[\w.:-]+", part) for part in parts):
            raise self._invalid(f'"{text}" is not a pattern of the form [host/]namespace/type, with * for any')
        return normal_host(parts[0]) if len(parts) == 3 else DEFAULT_REGISTRY, parts[-2], parts[-1]

    def _setting(self, items: Items, name: str, kind: type) -> Any:
        values = [value for key, value in items if key == name]
        if values and type(values[-1]) is not kind:
            raise self._invalid(f'"{name}" must be {_KINDS[kind]}')
        return values[-1] if values else None

    def _texts(self, items: Items, name: str) -> list[str]:
        values: list[str] = self._setting(items, name, list) or []
        if not all(isinstance(value, str) for value in values):
            raise self._invalid(f'"{name}" must be a list of text')
        return values

    def _blocks(self, items: Items, only: str = "") -> Iterator[tuple[str, Items]]:
        for name, value in items:
            if only in ("", name):
                for body in value if type(value) is list else [value]:  # JSON writes repeated blocks as a list
                    if not isinstance(body, Items):
                        raise self._invalid(f'"{name}" must be a block')
                    yield name, body

    def _labelled(self, items: Items, type: str) -> list[tuple[str, Items]]:
        return [pair for _, labels in self._blocks(items, type) for pair in self._blocks(labels)]

    def _invalid(self, cause: str) -> BermError:
        return invalid(str(self._path), cause)
