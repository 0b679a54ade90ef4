"""The signatures of functions, as JSON for editors."""

from pathlib import Path
from typing import Any

from berm.functions import Functions
from berm.functions.declare import NULLS, Builtin, Takes
from berm.hcl import Function
from berm.values import DYNAMIC, Type, type_to_json

Json = dict[str, Any]

# These take their arguments unevaluated, so they are part of the syntax and not of the catalog.
_GUARDS: Json = {
    "can": {"return_type": "bool", "parameters": [{"name": "expression", "type": "dynamic"}]},
    "try": {"return_type": "dynamic", "variadic_parameter": {"name": "expressions", "type": "dynamic"}},
}
_RETIRED = ("list", "map")  # a call only says what replaces them


def functions_json() -> Json:
    functions = Functions(Path(), {}, plan_time=None, applying=False)
    names = [name for name in functions.names() if "::" not in name and name not in _RETIRED]
    plain = signatures_json({name: functions.get(name) for name in names}) | _GUARDS
    signatures = {prefix + name: signature for name, signature in plain.items() for prefix in ("", "core::")}
    return {"format_version": "1.0", "function_signatures": dict(sorted(signatures.items()))}


def signatures_json(functions: dict[str, Function | None]) -> Json:
    return {name: _signature(function) for name, function in functions.items() if isinstance(function, Builtin)}


def _signature(function: Builtin) -> Json:
    signature: Json = {"return_type": type_to_json(function.returns if isinstance(function.returns, Type) else DYNAMIC)}
    if function.parameter_names:
        signature["parameters"] = list(map(_parameter, function.parameter_names, function.parameters))
    if function.variadic_name:
        signature["variadic_parameter"] = _parameter(function.variadic_name, function.parameters[-1])
    return signature


def _parameter(name: str, takes: Takes) -> Json:
    return {"name": name, **({"is_nullable": True} if takes.flags & NULLS else {}), "type": type_to_json(takes.type)}
