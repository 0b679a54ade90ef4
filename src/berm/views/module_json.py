"""One module as `show -module` prints it: the JSON of a configuration, without what takes schemas or other modules."""

from typing import Any

from msgspec import structs

from berm.config import Config, Module
from berm.diagnostics import BermError
from berm.engine.plan import Schemas
from berm.hcl import Expression, constant
from berm.views.config_json import config_json

_LEFT_OUT = ("expression", "expressions", "count_expression", "for_each_expression", "schema_version", "module")


def module_json(module: Module) -> dict[str, Any]:
    children = {name: Config(module=Module(directory=""), path=(name,)) for name in module.calls}
    calls = {
        name: structs.replace(call, source=_written(call.source_expression), version=_written(call.version_expression))
        for name, call in module.calls.items()
    }
    described = config_json(Config(module=structs.replace(module, calls=calls), children=children), Schemas())
    root = described["root_module"]
    blocks = [*described.get("provider_config", {}).values(), *root.get("resources", ())]
    blocks += [*root.get("outputs", {}).values(), *root.get("module_calls", {}).values()]
    blocks += [
        provisioner for resource in root.get("resources", ()) for provisioner in resource.get("provisioners", ())
    ]
    for block in blocks:
        for name in _LEFT_OUT:
            block.pop(name, None)
    return described


def _written(expression: Expression | None) -> str:
    """Empty for one that is computed from variables."""
    try:
        value = expression and constant(expression)
    except BermError:
        return ""
    return value if isinstance(value, str) else ""
