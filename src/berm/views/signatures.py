"""The signatures of the built-in functions, as JSON for editors."""

from pathlib import Path
from typing import Any

from berm.functions import Functions
from berm.functions.declare import NULLS, Builtin, Takes
from berm.values import DYNAMIC, Type, type_to_json

Json = dict[str, Any]

# These take their arguments unevaluated, so they are part of the syntax and not of the catalog.
_GUARDS: Json = {
    "can": {"return_type": "bool", "parameters": [{"name": "expression", "type": "dynamic"}]},
    "try": {"return_type": "dynamic", "variadic_parameter": {"name": "expressions", "type": "dynamic"}},
}


def functions_json() -> Json:
    signatures = {name: signature for name, signature in _signatures().items() if not name.startswith("provider::")}
    signatures |= {prefix + name: signature for name, signature in _GUARDS.items() for prefix in ("", "core::")}
    return {"format_version": "1.0", "function_signatures": dict(sorted(signatures.items()))}


def provider_functions_json(provider: str) -> Json:
    prefix = f"provider::{provider}::"
    return {name.removeprefix(prefix): each for name, each in _signatures().items() if name.startswith(prefix)}


def _signatures() -> Json:
    functions = Functions(Path(), plan_time=None, applying=False)
    declared = {name: functions.get(name) for name in functions.names()}
    return {name: _signature(function) for name, function in declared.items() if isinstance(function, Builtin)}


def _signature(function: Builtin) -> Json:
    signature: Json = {"return_type": type_to_json(function.returns if isinstance(function.returns, Type) else DYNAMIC)}
    if function.parameter_names:
        signature["parameters"] = list(map(_parameter, function.parameter_names, function.parameters))
    if function.variadic_name:
        signature["variadic_parameter"] = _parameter(function.variadic_name, function.parameters[-1])
    return signature


def _parameter(name: str, takes: Takes) -> Json:
    return {"name": name, **({"is_nullable": True} if takes.flags & NULLS else {}), "type": type_to_json(takes.type)}
