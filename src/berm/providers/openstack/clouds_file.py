"""Reads a named cloud from clouds.yaml, as the `openstack` command does."""

import json
from collections.abc import Mapping
from pathlib import Path

import yaml
from keystoneauth1.exceptions import ClientException
from openstack.config import OpenStackConfig
from openstack.exceptions import SDKException

from berm.diagnostics import did_you_mean, failure
from berm.provider.fields import Data
from berm.provider.wire import UNREADABLE

_OVERRIDE = "_endpoint_override"
_OLD_NAMES = {"tenant_id": "project_id", "tenant_name": "project_name", "auth_token": "token"}


def read_cloud(name: str, region: str, fallback_region: str, environment: Mapping[str, str], directory: Path) -> Data:
    """Only what the files say, without the library's defaults, which would hide the OS_* variables."""
    folders = _folders(environment, directory)
    clouds = _find("clouds", folders, directory, environment.get("OS_CLIENT_CONFIG_FILE"))
    secure = _find("secure", folders, directory, environment.get("OS_CLIENT_SECURE_FILE"))
    if not clouds and not secure:
        places = ", ".join(map(str, folders))
        detail = f'The cloud "{name}" was asked for, but there is no clouds.yaml in {places}.'
        raise failure("No clouds.yaml found", f"{detail} Put one there, or set OS_CLIENT_CONFIG_FILE.", path=("cloud",))
    path = (clouds or secure)[0]
    try:
        loader = OpenStackConfig(
            config_files=clouds,
            secure_files=secure,
            vendor_files=_find("clouds-public", folders, directory, None),
            load_envvars=False,
        )
        names = [str(each) for each in loader.get_cloud_names()]
        if name not in names:
            # The library makes up the cloud "defaults" where the files have none.
            listed = ", ".join(each for each in names if each != "defaults") or "none"
            detail = f'{path} has no cloud "{name}". It has: {listed}.{did_you_mean(name, names)}'
            raise failure("Unknown cloud", detail, path=("cloud",))
        entry = loader.cloud_config["clouds"][name]
        for key in [key for key, value in entry.items() if value is None]:
            del entry[key]  # left blank
        loader.defaults["interface"] = None
        if "regions" in entry:
            regions = [each["name"] if isinstance(each, dict) else each for each in entry["regions"]]
            region = region or (fallback_region if fallback_region in regions else "")
        elif region:
            entry["region_name"] = region
        config: Data = dict(loader.get_one(name, validate=False, region_name=region).config)
    except (SDKException, ClientException) as problem:
        raise failure("Invalid clouds.yaml", f"{path}: {problem}", path=("cloud",)) from None
    except UNREADABLE:
        detail = f'{path} must hold "clouds", and under it "{name}" with an "auth" mapping.'
        raise failure("Invalid clouds.yaml", detail, path=("cloud",)) from None

    settings = {_OLD_NAMES.get(key, key): value for key, value in (config | config["auth"]).items()}
    del settings["auth"]
    if settings.get("auth_type") == "password" and "auth_type" not in entry:
        del settings["auth_type"]
    if settings.get("verify") is False or "verify" in entry:
        settings["insecure"] = not settings["verify"]
    settings["endpoint_overrides"] = {
        key.removesuffix(_OVERRIDE).replace("_", "-"): url for key, url in config.items() if key.endswith(_OVERRIDE)
    }
    return settings


def _folders(environment: Mapping[str, str], directory: Path) -> list[Path]:
    folders = [directory]
    if settings := environment.get("XDG_CONFIG_HOME"):
        folders.append(Path(settings, "openstack"))
    if home := environment.get("HOME"):
        folders += [Path(home, ".config/openstack"), Path(home, "Library/Application Support/openstack")]
    return [*folders, Path("/etc/xdg/openstack"), Path("/etc/openstack")]


def _find(stem: str, folders: list[Path], directory: Path, chosen: str | None) -> list[str]:
    """The first such file, if any. The library would pass over a broken one, and so use other credentials."""
    candidates = (folder / f"{stem}.{suffix}" for folder in folders for suffix in ("yaml", "yml", "json"))
    path = directory / chosen if chosen else next((each for each in candidates if each.is_file()), None)
    if path is None:
        return []
    try:
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".json":
            json.loads(text)
        else:
            yaml.safe_load(text)
    except OSError as problem:
        raise failure(f"Cannot read {path.name}", f"{path}: {problem.strerror}.") from None
    except UnicodeError:
        raise failure(f"Invalid {path.name}", f"{path} must be saved as UTF-8.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as problem:
        # The parser's message quotes the line, which may hold a password.
        mark = getattr(problem, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise failure(f"Invalid {path.name}", f"{path} has a syntax error{place}.") from None
    return [str(path)]
