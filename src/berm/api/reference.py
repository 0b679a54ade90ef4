"""What the declarations of berm's own types say of them, for `berm docs`."""

import inspect
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Literal

from msgspec import Struct

from berm.addresses import Mode
from berm.diagnostics import failure
from berm.hcl.constraints import format_type
from berm.provider.fields import COMPUTED, REPLACE, REQUIRED, SENSITIVE, Field, Fields
from berm.provider.resource import Declaration, Resource
from berm.providers.builtin import data_resource, remote_state
from berm.providers.kubermatic import KubermaticProvider
from berm.providers.openstack import OpenStackProvider
from berm.providers.openstack.plugin_types import PLUGIN_TYPES
from berm.schema import Schema
from berm.values import dump_json

Home = Literal["native", "plugin", "gone"]

_PROVIDERS = (OpenStackProvider, KubermaticProvider)
_BUILTIN: dict[tuple[Mode, str], tuple[str, Schema]] = {
    ("managed", "terraform_data"): ("value kept in the state", data_resource.SCHEMA),
    ("data", "terraform_remote_state"): ("outputs of another configuration", remote_state.SCHEMA),
}
_PLUGIN = 'berm hands this type to the Go plugin, which "berm init" installs. Its reference is that provider\'s.'


class Entry(Struct):
    """An argument or an attribute."""

    name: str
    type: str
    facts: list[str]
    members: list["Entry"] = []


class Reference(Struct):
    mode: Mode
    type: str
    noun: str = ""
    remarks: list[str] = []
    arguments: list[Entry] = []
    attributes: list[Entry] = []
    timeouts: dict[str, int] = {}  # in seconds
    import_form: str | None = None  # empty if it cannot be imported


def type_homes() -> dict[tuple[Mode, str], Home]:
    """Every type that berm has heard of, and where it runs."""
    homes: dict[tuple[Mode, str], Home] = {}
    homes |= {(mode, type): "plugin" for mode, types in PLUGIN_TYPES.items() for type in types}
    for provider in _PROVIDERS:
        homes |= {(mode, type): "gone" for mode, types in provider.gone.items() for type in types}
        homes |= {(mode, type): "native" for mode, types in provider.types.items() for type in types}
    return homes | dict.fromkeys(_BUILTIN, "native")


def references(name: str) -> list[Reference]:
    """The resource and the data source of this name. "data." asks for the latter, and "openstack_" may be left out."""
    homes, bare = type_homes(), name.removeprefix("data.")
    spellings = (bare, f"openstack_{bare}")
    modes: tuple[Mode, ...] = ("managed", "data") if bare == name else ("data",)
    found = [(mode, type) for type in spellings for mode in modes if (mode, type) in homes]
    if not found:
        known = {type for mode, type in homes if mode in modes}
        # All the types of a provider would look alike with their prefix.
        short = {type.removeprefix("openstack_"): type for type in known}
        close = get_close_matches(bare.removeprefix("openstack_"), short, n=1, cutoff=0.7)
        hint = f' Did you mean "{short[close[0]]}"?' if close else ' "berm docs" lists those that it has.'
        raise failure("No such type", f'berm has no {"type" if bare == name else "data source"} "{bare}".{hint}')
    return [_reference(mode, type) for mode, type in found]


def _reference(mode: Mode, type: str) -> Reference:
    for provider in _PROVIDERS:
        if place := provider.types[mode].get(type):
            return _declared(mode, type, resolve_name(place)())
        if reason := provider.gone.get(mode, {}).get(type):
            return Reference(mode, type, remarks=["This type no longer exists.", *reason.split("\n\n")])
    return _builtin(mode, type) if (mode, type) in _BUILTIN else Reference(mode, type, remarks=[_PLUGIN])


def _declared(mode: Mode, type: str, declaration: Declaration) -> Reference:
    page = Reference(mode, type, declaration.noun, timeouts=declaration.timeouts)
    page.remarks = inspect.cleandoc(declaration.__doc__).split("\n\n") if declaration.__doc__ else []
    if declaration.successor:
        page.remarks.append(
            f"This type is retired, though berm still runs it. Its successor is {declaration.successor}."
        )
    fields = {"id": Field("string", COMPUTED), **declaration.fields}
    page.arguments = _entries({name: field for name, field in fields.items() if field.configurable}, mode)
    page.attributes = _entries({name: field for name, field in fields.items() if not field.configurable}, mode)
    if isinstance(declaration, Resource):
        page.import_form = re.sub(r"{(\w+)}", lambda part: part[1].upper(), declaration.id_form)
    return page


def _entries(fields: Fields, mode: Mode, computed: bool = False) -> list[Entry]:
    """What is required comes first, and what is retired last."""
    entries = []
    for name in sorted(fields, key=lambda name: (not fields[name].flags & REQUIRED, bool(fields[name].retired), name)):
        field = fields[name]
        facts = [] if computed or not field.configurable else list(_argument_facts(field, mode))
        if not (field.configurable or computed) and any(each.configurable for each in fields.values()):
            facts.append("read-only")
        facts += ["sensitive"] * bool(field.flags & SENSITIVE) + [f"retired: {field.retired}"] * bool(field.retired)
        members = _entries(field.fields, mode, computed or not field.configurable)
        entries.append(Entry(name, _type_of(field), facts, members))
    return entries


def _type_of(field: Field) -> str:
    if field.is_block:
        return "block" if field.max_items == 1 or field.kind == "single" else f"{field.kind} of blocks"
    if field.fields:
        return "object" if field.kind == "single" else f"{field.kind}(object)"
    return format_type(field.type)


def _argument_facts(field: Field, mode: Mode) -> Iterator[str]:
    if field.flags & REQUIRED:
        yield "required"
    elif field.default is not None:
        yield f"default {dump_json(field.default).decode()}"
    else:
        yield "computed if unset" if field.flags & COMPUTED else "optional"
    if field.env:
        yield f"or set {' or '.join(field.env)}"
    if field.flags & REPLACE and mode == "managed":
        yield "forces replacement"
    if field.conflicts_with:
        yield f"not with {', '.join(field.conflicts_with)}"
    if field.required_with:
        yield f"needs {', '.join(field.required_with)}"


def _builtin(mode: Mode, type: str) -> Reference:
    noun, schema = _BUILTIN[mode, type]
    page = Reference(mode, type, noun, import_form="ID" if mode == "managed" else None)
    for name, attribute in sorted(schema.block.attributes.items()):
        facts = ["required"] * attribute.required + ["optional"] * attribute.optional
        entry = Entry(name, format_type(attribute.type), facts + ["forces replacement"] * (name == "triggers_replace"))
        (page.arguments if facts else page.attributes).append(entry)
    return page
