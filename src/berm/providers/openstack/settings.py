"""The provider block, and how it combines with clouds.yaml and the OS_* variables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from berm.diagnostics import failure
from berm.provider import checks, wire
from berm.provider.fields import OPTIONAL, SENSITIVE, Data, Field, Fields, boolean, integer, string, string_map
from berm.provider.transport import Proxies, Transport, read_pem


def _text(*variables: str, flags: int = OPTIONAL, wire: str = "", default: str = "") -> Field:
    return string(flags, env=variables, wire=wire, default=default)


def _not_swauth(enabled: bool) -> str | None:
    return "is not supported: berm logs in through Keystone. Remove it, or use the Go provider." if enabled else None


# Wire names are those of clouds.yaml and keystoneauth.
FIELDS: Fields = {
    "auth_url": _text("OS_AUTH_URL"),
    "cloud": _text("OS_CLOUD"),
    "region": _text("OS_REGION_NAME", wire="region_name"),
    "user_id": _text("OS_USER_ID"),
    "user_name": _text("OS_USERNAME", wire="username"),
    "password": _text("OS_PASSWORD", flags=OPTIONAL | SENSITIVE),
    "token": _text("OS_TOKEN", "OS_AUTH_TOKEN"),
    "application_credential_id": _text("OS_APPLICATION_CREDENTIAL_ID"),
    "application_credential_name": _text("OS_APPLICATION_CREDENTIAL_NAME"),
    "application_credential_secret": _text("OS_APPLICATION_CREDENTIAL_SECRET"),
    "tenant_id": _text("OS_TENANT_ID", "OS_PROJECT_ID", wire="project_id"),
    "tenant_name": _text("OS_TENANT_NAME", "OS_PROJECT_NAME", wire="project_name"),
    "system_scope": boolean(env=("OS_SYSTEM_SCOPE",), default=False),
    "domain_id": _text("OS_DOMAIN_ID"),
    "domain_name": _text("OS_DOMAIN_NAME"),
    "user_domain_id": _text("OS_USER_DOMAIN_ID"),
    "user_domain_name": _text("OS_USER_DOMAIN_NAME"),
    "project_domain_id": _text("OS_PROJECT_DOMAIN_ID"),
    "project_domain_name": _text("OS_PROJECT_DOMAIN_NAME"),
    "default_domain": _text("OS_DEFAULT_DOMAIN", default="default"),
    "cacert_file": _text("OS_CACERT", wire="cacert"),
    "cert": _text("OS_CERT"),
    "key": _text("OS_KEY"),
    "insecure": boolean(env=("OS_INSECURE",)),
    "endpoint_type": _text("OS_ENDPOINT_TYPE", wire="interface"),
    "endpoint_overrides": string_map(),
    "allow_reauth": boolean(env=("OS_ALLOW_REAUTH",), default=True),
    "delayed_auth": boolean(env=("OS_DELAYED_AUTH",), default=True),
    "max_retries": integer(default=0, check=checks.between(0)),
    "disable_no_cache_header": boolean(default=False),
    "enable_logging": boolean(default=False),
    "swauth": boolean(env=("OS_SWAUTH",), default=False, check=_not_swauth),
    "use_octavia": boolean(retired="Remove it: Octavia is the only load balancer service that OpenStack still has."),
}
_BY_WIRE_NAME = {field.wire or name: field for name, field in FIELDS.items()}

# Ways of saying one thing. The first source to use any of them decides, or an ID in the environment would beat a
# name in the provider block.
_ALTERNATIVES = (
    ("project_id", "project_name", "system_scope", "trust_id"),
    ("user_id", "username"),
    ("application_credential_id", "application_credential_name"),
    ("domain_id", "domain_name"),
    ("user_domain_id", "user_domain_name"),
    ("project_domain_id", "project_domain_name"),
)
_METHODS = {
    "password": "password",
    "token": "token",
    "application_credential_id": "v3applicationcredential",
    "application_credential_name": "v3applicationcredential",
}
_SAME_METHOD = {"v3password": "password", "v3token": "token"}


class Access(Struct, frozen=True):
    """Provider blocks that agree on this share one login."""

    method: str
    options: dict[str, Any]  # everything that was given, under keystoneauth's names
    transport: Transport
    interface: str
    overrides: dict[str, str]
    renew: bool
    allow_caches: bool


class Settings(Struct, frozen=True):
    access: Access
    region: str
    delayed: bool


def resolve(block: Data, environment: Mapping[str, str], directory: Path) -> Settings:
    sources = [_given({FIELDS[name].wire or name: value for name, value in block.items()}), _variables(environment)]
    if cloud := _merge(sources).get("cloud"):
        from berm.providers.openstack.clouds_file import read_cloud

        regions = [source.get("region_name", "") for source in sources]
        sources.insert(1, _typed(read_cloud(cloud, regions[0], regions[1], environment, directory), "clouds.yaml"))
    given = {name: field.default for name, field in _BY_WIRE_NAME.items()} | _merge(sources)
    if problem := _not_swauth(given["swauth"]):
        raise failure("Unsupported login method", f"OS_SWAUTH {problem}")
    interface = given["interface"].lower().removesuffix("url") or "public"
    if problem := checks.one_of("public", "internal", "admin")(interface):
        raise failure("Invalid endpoint type", f'"endpoint_type" {problem}', path=("endpoint_type",))
    transport = Transport(
        authority=read_pem(given["cacert"], directory, environment, "cacert_file"),
        certificate=read_pem(given["cert"], directory, environment, "cert"),
        key=read_pem(given["key"], directory, environment, "key"),
        insecure=bool(given["insecure"]),
        proxies=Proxies.from_environment(environment),
        retries=given["max_retries"],
        log=given["enable_logging"],
    )
    overrides = {
        key: url for source in sources[::-1] for key, url in source.get("endpoint_overrides", {}).items() if url
    }
    region = given.pop("region_name")
    access = Access(
        _method(sources),
        _given(given),
        transport,
        interface,
        overrides,
        renew=given["allow_reauth"],
        allow_caches=given["disable_no_cache_header"],
    )
    return Settings(access, region, given["delayed_auth"])


def _given(source: Data) -> Data:
    return {
        name: value
        for name, value in source.items()
        if value is not None and value != "" and not (name == "system_scope" and not value)
    }


def _variables(environment: Mapping[str, str]) -> Data:
    # Other login methods of keystoneauth have variables of their own.
    source: Data = {name[3:].lower(): value for name, value in environment.items() if name.startswith("OS_")}
    known = {name: field.from_environment(environment) for name, field in _BY_WIRE_NAME.items()}
    known["interface"] = known["interface"] or source.get("interface")
    return _typed(source | known, "the OS_* variables")


def _typed(source: Data, origin: str) -> Data:
    typed = _given(source)
    if typed.get("system_scope") == "all":
        typed["system_scope"] = True
    for name in typed.keys() & _BY_WIRE_NAME.keys():
        field = _BY_WIRE_NAME[name]
        try:
            typed[name] = str(typed[name]) if field.kind == "string" else wire.coerce(field, typed[name])
        except wire.UNREADABLE:
            wanted = "true or false" if field.kind == "bool" else f"of type {field.kind}"
            raise failure("Invalid OpenStack setting", f'In {origin}, "{name}" must be {wanted}.') from None
    return _given(typed)


def _merge(sources: list[Data]) -> Data:
    merged: Data = {}
    for source in sources:
        decided = {name for group in _ALTERNATIVES if not merged.keys().isdisjoint(group) for name in group}
        merged = {name: value for name, value in source.items() if name not in decided} | merged
    return merged


def _method(sources: list[Data]) -> str:
    """The first source that says who logs in also says how."""
    has_password = any("password" in source for source in sources)
    for source in sources:
        if "auth_type" in source:
            return str(_SAME_METHOD.get(source["auth_type"], source["auth_type"]))
        for name, method in _METHODS.items():
            if name in source:
                return method
        if has_password and ("username" in source or "user_id" in source):
            return "password"
    return "password"
