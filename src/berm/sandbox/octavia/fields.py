"""The attributes of a request's body, checked with Octavia's messages."""

import ipaddress
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from ..api import is_uuid
from ..errors import ApiError, NotServed
from ..store import Json

Check = Callable[[Any], str | None]  # says what is wrong with a value


class Field(msgspec.Struct, frozen=True):
    check: Check
    default: Any = None  # also what a null stands for
    required: bool = False
    fixed: bool = False


def _of_type(kind: type, check: Check = lambda _: None) -> Check:
    return lambda value: check(value) if type(value) is kind else f"Wrong type. Expected '{kind}', got '{type(value)}'"


def text(longest: int = 255) -> Check:
    too_long = f"Value should have a maximum character requirement of {longest}"
    return _of_type(str, lambda value: too_long if len(value) > longest else None)


def between(least: int, most: int = 2**31 - 1) -> Check:
    def check(value: int) -> str | None:
        if value < least:
            return f"Value should be greater or equal to {least}"
        return f"Value should be lower or equal to {most}" if value > most else None

    return _of_type(int, check)


def one_of(*choices: object) -> Check:
    return lambda value: None if value in choices else f"Value should be one of: {', '.join(map(str, choices))}"


def list_of(check: Check) -> Check:
    return _of_type(list, lambda values: next(filter(None, map(check, values)), None))


def uuid(value: Any) -> str | None:
    return None if is_uuid(value) else "Value should be UUID format"


def _parsed_by(parse: Callable[[str], object], complaint: str) -> Check:
    def check(value: str) -> str | None:
        try:
            parse(value)
        except ValueError:
            return complaint
        return None

    return _of_type(str, check)


def unserved(what: str) -> Field:
    def check(value: Any) -> None:
        if value:
            raise NotServed(what)

    return Field(check, fixed=True)


address = _parsed_by(ipaddress.ip_address, "Value should be IPv4 or IPv6 format")
cidr = _parsed_by(ipaddress.ip_network, "Value should be IPv4 or IPv6 CIDR format")
boolean = _of_type(bool)
dictionary = _of_type(dict)
port_number = between(1, 65535)

TEXT = Field(text(), "")
REFERENCE = Field(text())
OFF = Field(boolean, False)
PARENT = Field(uuid, required=True, fixed=True)
PLACE = Field(uuid, fixed=True)
NESTED = unserved("a load balancer's parts in the request that makes their parent")
COMMON = {
    "admin_state_up": Field(boolean, True),
    "project_id": Field(text(36), fixed=True),
    "tenant_id": Field(text(36), fixed=True),
    "tags": Field(list_of(text()), []),
}
TLS = {
    "tls_ciphers": Field(text(2048)),
    "tls_versions": Field(list_of(text(32))),
    "alpn_protocols": Field(list_of(text())),
}
_CIPHERS = (
    *("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"),
    *(
        f"ECDHE-{signature}-{cipher}"
        for cipher in ("AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305")
        for signature in ("ECDSA", "RSA")
    ),
    *("DHE-RSA-AES128-GCM-SHA256", "DHE-RSA-AES256-GCM-SHA384", "DHE-RSA-CHACHA20-POLY1305"),
)
_TLS_DEFAULTS = {
    "tls_ciphers": ":".join(_CIPHERS),
    "tls_versions": ["TLSv1.2", "TLSv1.3"],
    "alpn_protocols": ["h2", "http/1.1", "http/1.0"],
}


def tls_settings(document: Json, in_use: bool) -> Json:
    """Octavia shows none while TLS is off."""
    return {name: document[name] or default if in_use else None for name, default in _TLS_DEFAULTS.items()}


def check_tls_lists(changes: Json) -> None:
    for name, noun in ("tls_versions", "TLS version"), ("alpn_protocols", "ALPN protocol"):
        if changes.get(name) == []:
            raise failed(
                f"Empty {noun} list. Either specify at least one {noun} or remove this parameter to use the default."
            )


def invalid(name: str, value: Any, reason: str) -> ApiError:
    return ApiError(400, f"Invalid input for field/attribute {name}. Value: '{value}'. {reason}")


def failed(detail: str) -> ApiError:
    return ApiError(400, f"Validation failure: {detail}")


def bad_option(value: object, option: str) -> ApiError:
    return ApiError(400, f"{value} is not a valid option for {option}")


def checked(fields: Mapping[str, Field], body: Any, place: str, *, creating: bool) -> Json:
    if not isinstance(body, dict):
        raise invalid(place.rpartition(".")[2], body, "Value should be an object")
    if unknown := [name for name in body if name not in fields or (fields[name].fixed and not creating)]:
        raise ApiError(400, f"Unknown attribute for argument {place}: {', '.join(unknown)}")
    for name, field in fields.items():
        value = body.get(name)
        if value is None and field.required and (creating or name in body):
            raise invalid(name, None, "Mandatory field missing.")
        if value is not None and (reason := field.check(value)):
            raise invalid(name, value, reason)
    names = fields if creating else body
    return {name: fields[name].default if body.get(name) is None else body[name] for name in names}
