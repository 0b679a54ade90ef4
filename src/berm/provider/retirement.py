"""Arguments that newer providers dropped or renamed, and that configurations still use."""

from collections.abc import Iterator
from typing import Any

from berm.diagnostics import Diagnostic, error, warning
from berm.provider.fields import Data, Fields
from berm.provider.planning import describes
from berm.values import Path, Unknown


def _is_given(value: Any) -> bool:
    return value is not None and value != []


def check_retired(fields: Fields, config: Data, path: Path = ()) -> Iterator[Diagnostic]:
    for name, field in fields.items():
        value = config[name]
        if field.retired and _is_given(value):
            yield warning("Deprecated argument", f'"{name}" is retired. {field.retired}', path=(*path, name))
        if field.formerly in fields and all(
            each and not isinstance(each, Unknown) for each in (value, config[field.formerly])
        ):
            detail = f'"{field.formerly}": conflicts with {name}'
            yield error("Conflicting configuration arguments", detail, path=(*path, field.formerly))
        if field.is_block and isinstance(value, list):
            for index, block in enumerate(value):
                if isinstance(block, dict):
                    yield from check_retired(field.fields, block, (*path, name, index))


class Spellings:
    """A type's code sees only an argument's present name, and the user sees its value under both."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._former = {name: field.formerly for name, field in fields.items() if field.formerly in fields}

    def is_former(self, name: str) -> bool:
        return name in self._former.values()

    def modern(self, config: Data) -> Data:
        given = {name: config[old] for name, old in self._former.items() if config[old] and not config[name]}
        return config | given

    def mirrored(self, values: Data) -> Data:
        """The former name may be a list where the present one is a set, and then keeps its order."""
        return values | {
            old: values.get(name)
            for name, old in self._former.items()
            if not (
                isinstance(values.get(name), list)
                and isinstance(values.get(old), list)
                and describes(self._fields[name], values[old], values[name])
            )
        }
