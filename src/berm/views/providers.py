"""What `providers` and `providers schema` print."""

from collections.abc import Iterator
from typing import Any

from berm.addresses import ProviderSource
from berm.api.inventory import ProviderSchemas, Requirements
from berm.schema import Schema
from berm.schema.json_form import schema_to_json
from berm.views.signatures import signatures_json
from berm.views.style import printable

_SECTIONS = {"managed": "resource_schemas", "data": "data_source_schemas", "ephemeral": "ephemeral_resource_schemas"}


def format_requirements(root: Requirements, stored: list[ProviderSource]) -> str:
    text = "\nProviders required by configuration:\n" + "".join(f"{line}\n" for line in _tree(root)) + "\n"
    if stored:
        text += "Providers required by state:\n\n" + "".join(f"    provider[{source}]\n\n" for source in stored)
    return printable(text)


def _tree(module: Requirements) -> Iterator[str]:
    yield module.name
    branches = [[f"provider[{source}] {versions}".rstrip()] for source, versions in module.providers.items()]
    branches += [list(_tree(child)) for child in module.children]
    for position, (head, *rest) in enumerate(branches, 1):
        fork, stem = ("└── ", "    ") if position == len(branches) else ("├── ", "│   ")
        yield fork + head
        yield from (stem + line for line in rest)


def schemas_json(providers: dict[ProviderSource, ProviderSchemas]) -> dict[str, Any]:
    described = {str(source): _provider(schemas) for source, schemas in providers.items()}
    return {"format_version": "1.0"} | ({"provider_schemas": described} if described else {})


def _provider(schemas: ProviderSchemas) -> dict[str, Any]:
    result = {"provider": schema_to_json(Schema(schemas.config))}
    for mode, types in schemas.types.items():
        if types:
            result[_SECTIONS[mode]] = {name: schema_to_json(schema) for name, schema in types.items()}
    if schemas.functions:
        result["functions"] = signatures_json(schemas.functions)
    return result
