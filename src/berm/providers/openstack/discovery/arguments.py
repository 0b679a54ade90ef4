"""From what an import reads to the arguments that a person would write."""

import re
from collections.abc import Awaitable, Callable

from berm.diagnostics import BermError, warning
from berm.provider import wire
from berm.provider.discovery import Block
from berm.provider.fields import REQUIRED, SENSITIVE, Data, Field, Fields
from berm.provider.redaction import SECRET_NAME
from berm.providers.openstack.discovery.conventions import CONVENTIONS
from berm.providers.openstack.discovery.project import Found, Project

# From a type and an import ID to the type's fields, and to the values that a plan would start from, if any.
Reader = Callable[[str, str], Awaitable[tuple[Fields, Data | None]]]

_IMPLICIT = ("id", "region", "tenant_id", "project_id")
_FIRST = ("name", "description")
_SECRET_TEXT = re.compile(r"PRIVATE KEY-----|://[^/\s:@]*:[^/\s@]+@")


async def describe(project: Project, read: Reader, found: Found) -> None:
    """Gives it its block, unless it is gone or cannot be read."""
    try:
        arguments = found.arguments or await _arguments(read, found)
    except (BermError, *wire.UNREADABLE) as problem:
        why = problem.diagnostics[0].detail if isinstance(problem, BermError) else "The cloud shows too little of it."
        project.warnings.append(warning("An object was left out", f"{found.type} {found.import_id}: {why}"))
        return
    if arguments is not None:
        service = CONVENTIONS[found.type].service
        found.block = Block("managed", found.type, found.label, service, arguments, found.import_id, found.ignored)


async def _arguments(read: Reader, found: Found) -> Data | None:
    convention = CONVENTIONS[found.type]
    fields, values = await read(found.type, found.import_id)
    if values is None:
        return None
    for name in convention.implied:
        if implied := fields[name].implied:
            value = implied(found.body)
            values[name] = sorted(value or ()) if fields[name].kind == "set" else value
    for name in convention.usual:
        try:
            wire.shown(name, fields[name], found.body)
        except wire.UNREADABLE:
            values[name] = None  # the cloud lacks that extension, or hides the value
    values |= dict.fromkeys((*_IMPLICIT, *convention.unwritten, *found.ignored))
    if found.shape:
        found.shape(values)
    return _worth_writing(fields, values, convention.usual)


def _worth_writing(fields: Fields, values: Data, usual: Data) -> Data:
    kept: Data = {}
    order = sorted(fields, key=lambda name: _place(name, fields[name]))
    for name in order:
        field, value = fields[name], values.get(name)
        if value is None or not field.configurable or field.retired or field.flags & SENSITIVE:
            continue
        if field.is_block:
            value = [block for each in value if (block := _worth_writing(field.fields, each, {}))]
        default = usual.get(name, wire.zero(field) if field.default is None else field.default)
        says_something = value not in (default, "", [], {})
        if (field.flags & REQUIRED or says_something) and kept.keys().isdisjoint(field.conflicts_with):
            kept[name] = value
    for name in list(kept):
        for other in fields[name].required_with:
            if other not in kept and fields[other].kind == "int":
                kept[other] = 0  # such as the code that goes with an ICMP type
            elif other not in kept:
                kept.pop(name, None)
    return {name: kept[name] for name in order if name in kept}


def _place(name: str, field: Field) -> tuple[bool, bool, bool]:
    return name not in _FIRST, field.kind == "map" or name == "tags", not field.flags & REQUIRED


def without_secrets(project: Project, body: Data, metadata: Data) -> Data:
    """People and agents such as cloudbase-init keep passwords in metadata."""
    secret = sorted(key for key, text in metadata.items() if SECRET_NAME.search(key) or _SECRET_TEXT.search(text))
    if secret:
        detail = f"{body.get('name') or body['id']} keeps {', '.join(secret)}, but the configuration does not say so."
        project.warnings.append(warning("Metadata that may be secret was left out", detail))
    return {key: text for key, text in metadata.items() if key not in secret}
