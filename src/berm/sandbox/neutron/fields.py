"""How a Neutron attribute is declared and checked, with Neutron's messages."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

import msgspec

from ..api import is_count, is_uuid, truthy
from ..errors import ApiError
from ..store import Json

Check = Callable[[Any], Any]  # returns the value in its stored form
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

REQUIRED: Any = object()
UNSET: Any = object()  # the kind works out a value when none is given


class Field(msgspec.Struct, frozen=True):
    check: Check | None = None  # None if only the service writes it
    default: Any = UNSET
    create: bool = True
    update: bool = True
    admin: bool = False  # only an administrator sets it
    secret: bool = False  # only an administrator sees it


def computed(default: Any = UNSET, *, secret: bool = False) -> Field:
    return Field(default=default, create=False, update=False, secret=secret)


class Invalid(Exception):
    """The reason why a value is refused."""


def malformed(message: str) -> ApiError:
    return ApiError(400, message, "HTTPBadRequest")


def invalid_input(reason: str) -> ApiError:
    return ApiError(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def bad_request(resource: str, reason: str) -> ApiError:
    return ApiError(400, f"Bad {resource} request: {reason}.", "BadRequest")


def forbidden(action: str, *attributes: str) -> ApiError:
    rules = " and ".join([f"rule:{action}", *(f"rule:{action}:{attribute}" for attribute in attributes)])
    return ApiError(403, f"{f'({rules})' if attributes else rules} is disallowed by policy", "PolicyNotAuthorized")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise Invalid(f"'{value}' is not a valid string")
    if len(value) > 255:
        raise Invalid(f"'{value}' exceeds maximum length of 255")
    return value


def boolean(value: Any) -> bool:
    if not (truthy(value) or str(value).lower() in ("0", "f", "false", "off", "n", "no")):
        raise invalid_input(f"'{value}' cannot be converted to boolean")
    return truthy(value)


def integer(value: Any) -> int:
    if not is_count(str(value).removeprefix("-")):
        raise invalid_input(f"'{value}' is not an integer")
    return int(value)


def natural(value: Any) -> int:
    if (number := integer(value)) < 0:
        raise Invalid(f"'{value}' should be non-negative")
    return number


def uuid(value: Any) -> str:
    if not is_uuid(value):
        raise Invalid(f"'{value}' is not a valid UUID")
    return str(value)


def ip_address(value: Any) -> str:
    try:
        return str(ipaddress.ip_address(str(value).replace("%", " ")))  # no zone IDs
    except ValueError:
        raise Invalid(f"'{value}' is not a valid IP address") from None


def parse_cidr(value: Any) -> Network:
    try:
        return ipaddress.ip_network(str(value).replace("%", " "), strict=False)
    except ValueError:
        raise Invalid(f"'{value}' is not a valid IP subnet") from None


def cidr(value: Any) -> str:
    network = parse_cidr(value)
    if "/" not in str(value):
        raise Invalid(f"'{value}' isn't a recognized IP subnet cidr, '{network}' is recommended")
    return str(network)


def ip_version(value: Any) -> Any:
    return one_of(4, 6)(integer(value))


def mac_address(value: Any) -> str:
    if not re.fullmatch("[0-9a-f]{2}([:-][0-9a-f]{2}){5}", str(value).lower()):
        raise Invalid(f"'{value}' is not a valid MAC address")
    return str(value).lower().replace("-", ":")


def dns_name(value: Any) -> str:
    name = text(value).lower()
    for label in name.removesuffix(".").split(".") if name else ():
        if not re.fullmatch("[a-z0-9-]{1,63}", label):
            reason = f"Name '{label}' must be 1-63 characters long, each of which can only be alphanumeric or a hyphen"
        elif label != label.strip("-"):
            reason = f"Name '{label}' must not start or end with a hyphen"
        else:
            continue
        raise Invalid(f"'{name}' not a valid PQDN or FQDN. Reason: {reason}")
    return name


def dns_domain(value: Any) -> str:
    if text(value) and not value.endswith("."):
        raise Invalid(f"'{value}' is not a FQDN")
    return dns_name(value)


def dictionary(value: Any) -> Json:
    if not isinstance(value, dict):
        raise Invalid(f"'{value}' is not a dictionary")
    return value


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def one_of(*choices: Any) -> Check:
    def check(value: Any) -> Any:
        if value not in choices:
            raise Invalid(f"{value} is not in valid_values")
        return value

    return check


def list_of(check: Check, duplicate: str = "Duplicate items in the list: '{}'") -> Check:
    """Null is an empty list. With no message for them, duplicates are let through."""

    def check_list(value: Any) -> list[Any]:
        if not isinstance(value, list | None):
            raise Invalid(f"'{value}' is not a list")
        items, seen = [check(item) for item in value or ()], set()
        for item in map(str, items if duplicate else ()):
            if item in seen:
                raise Invalid(duplicate.format(item))
            seen.add(item)
        return items

    return check_list


def shaped(*required: str, **checks: Check) -> Check:
    def check(value: Any) -> Json:
        if missing := set(required) - set(dictionary(value)):
            raise Invalid(
                f"Validation of dictionary's keys failed. Expected keys: {missing} Provided keys: {set(value)}"
            )
        if unexpected := set(value) - set(checks):
            raise Invalid(f"Unexpected keys supplied: {', '.join(sorted(unexpected))}")
        return {name: checks[name](item) for name, item in value.items()}

    return check


def _zones(value: Any) -> list[str]:
    if zones := list_of(text)(value):  # zones come from network agents, and there are none
        raise ApiError(404, f"AvailabilityZone {zones[0]} could not be found.", "AvailabilityZoneNotFound")
    return []


NAME = Field(text, "")
ENABLED = Field(boolean, True)
PARENT = Field(uuid, REQUIRED, update=False)
QOS_POLICY = Field(optional(uuid), None)
FIXED_IPS = list_of(shaped(subnet_id=uuid, ip_address=ip_address), "")
ROUTES = list_of(shaped("destination", "nexthop", destination=cidr, nexthop=ip_address), "Duplicate hostroute '{}'")
ZONE_FIELDS = {"availability_zone_hints": Field(_zones, [], update=False), "availability_zones": computed([])}
