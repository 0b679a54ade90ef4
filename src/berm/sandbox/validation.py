"""Request bodies checked by JSON Schema, as Nova and Cinder check them and with their messages."""

import base64
import functools
import ipaddress
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .api import Call, is_uuid
from .errors import ApiError
from .store import Json

if TYPE_CHECKING:
    from jsonschema import FormatChecker, ValidationError

MAX_INTEGER = 2**31 - 1

TEXT: Json = {"type": "string", "maxLength": 255}
OPTIONAL_TEXT: Json = {"type": ["string", "null"], "maxLength": 255}
NAME: Json = {"type": "string", "minLength": 1, "maxLength": 255}
UUID: Json = {"type": "string", "format": "uuid"}
OPTIONAL_UUID: Json = {"type": ["string", "null"], "format": "uuid"}
BASE64: Json = {"type": "string", "format": "base64"}
IP_ADDRESS: Json = {"type": "string", "oneOf": [{"format": "ipv4"}, {"format": "ipv6"}]}
_WORDS = [word for base in ("true", "on", "yes", "false", "off", "no") for word in (base, base.title(), base.upper())]
BOOLEAN: Json = {"type": ["boolean", "string"], "enum": [True, False, "1", "0", *_WORDS]}


def integer(minimum: int) -> Json:
    """A whole number, which may come as a string."""
    pattern = "^[0-9]+$" if minimum >= 0 else "^-?[0-9]+$"
    return {"type": ["integer", "string"], "pattern": pattern, "minimum": minimum, "maximum": MAX_INTEGER}


def array(items: Json, **limits: Any) -> Json:
    return {"type": "array", "items": items, **limits}


def mapping(values: Json = TEXT, keys: str = "^[a-zA-Z0-9-_:. ]{1,255}$") -> Json:
    return {"type": "object", "patternProperties": {keys: values}, "additionalProperties": False}


def record(properties: Json, *required: str, open: bool = False) -> Json:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": open}


def since(call: Call, version: int, **entries: Any) -> Json:
    return entries if call.version >= version else {}


def before(call: Call, version: int, **entries: Any) -> Json:
    return entries if call.version < version else {}


def body(call: Call, key: str, schema: Json) -> Any:
    """The checked value of the request body's one key."""
    return checked(call.json(), record({key: schema}, key))[key]


def checked(value: Any, schema: Json) -> Any:
    if error := first_error(value, schema):
        where = f"Invalid input for field/attribute {error.path[-1]}. Value: {error.instance}. " if error.path else ""
        raise ApiError(400, where + error.message)
    return value


def first_error(value: Any, schema: Json) -> "ValidationError | None":
    return next(iter(_validator()(schema, format_checker=_formats()).iter_errors(value)), None)


@functools.cache
def _validator() -> Any:
    import jsonschema  # slow to import, and a plan only reads

    def also_in_strings(keyword: str) -> Callable[..., Any]:
        check = jsonschema.Draft4Validator.VALIDATORS[keyword]

        def bound(validator: Any, limit: int, instance: Any, schema: Json) -> Any:
            digits = isinstance(instance, str) and instance.removeprefix("-").isdecimal()
            return check(validator, limit, int(instance[:20]) if digits else instance, schema)

        return bound

    bounds = {keyword: also_in_strings(keyword) for keyword in ("minimum", "maximum")}
    return jsonschema.validators.extend(jsonschema.Draft4Validator, bounds)  # type: ignore[no-untyped-call]


@functools.cache
def _formats() -> "FormatChecker":
    from jsonschema import FormatChecker

    formats = FormatChecker(())
    tests: dict[str, Callable[[str], object]] = {
        "uuid": is_uuid,
        "base64": lambda text: base64.b64decode(text) is not None,
        "ipv4": ipaddress.IPv4Address,
        "ipv6": ipaddress.IPv6Address,
    }
    for name, test in tests.items():
        formats.checks(name, ValueError)(functools.partial(_if_text, test))
    return formats


def _if_text(test: Callable[[str], object], value: object) -> bool:
    return not isinstance(value, str) or bool(test(value))
