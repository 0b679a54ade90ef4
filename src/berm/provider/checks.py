"""Checks on a configuration that need no API."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from berm import durations
from berm.diagnostics import Diagnostic, did_you_mean, error
from berm.provider.comparison import is_known
from berm.provider.fields import Data, Field, Fields
from berm.values import Path, Unknown, load_json

Check = Callable[[Any], str | None]


def one_of(*choices: str | int, ignore_case: bool = False) -> Check:
    def check(value: Any) -> str | None:
        if (value.lower() if ignore_case else value) in choices:
            return None
        listed = ", ".join(f'"{choice}"' if isinstance(choice, str) else str(choice) for choice in choices)
        return f"must be one of {listed}.{did_you_mean(str(value), map(str, choices))}"

    return check


def between(least: int, most: int | None = None) -> Check:
    wanted = f"must be at least {least}." if most is None else f"must be from {least} to {most}."
    return lambda value: wanted if value < least or (most is not None and value > most) else None


def matching(pattern: str, wanted: str) -> Check:
    return lambda value: None if re.fullmatch(pattern, value) else f"must be {wanted}."


def json_object(text: str) -> str | None:
    try:
        return None if not text or isinstance(load_json(text), dict) else "must be a JSON object."
    except ValueError as problem:
        return f"must be a JSON object: {problem}."


def compiled(pattern: str) -> Any:
    """None if it is no regular expression in Go's dialect."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


def regex(pattern: str) -> str | None:
    return None if compiled(pattern) else "must be a regular expression in RE2 syntax."


def duration(text: str) -> str | None:
    return 'must be a duration such as "90s", "10m" or "1h30m".' if durations.seconds(text) is None else None


def seconds(text: str) -> float:
    """The length of a valid duration."""
    return durations.seconds(text) or 0


def invalid(path: Path, problem: str) -> Diagnostic:
    """The message leaves the value out, because a provider cannot tell whether it is sensitive."""
    name = next(step for step in reversed(path) if isinstance(step, str))
    return error("Invalid value", f'"{name}" {problem}', path=path)


def exactly_one(config: Data, first: str, second: str) -> Iterator[Diagnostic]:
    if is_known([config[first], config[second]]) and bool(config[first]) == bool(config[second]):
        yield error("Invalid combination of arguments", f'Exactly one of "{first}" and "{second}" must be set.')


def at_least_one(config: Data, *names: str) -> Iterator[Diagnostic]:
    if all(config[name] in (None, "") for name in names):
        listed = ", ".join(f'"{name}"' for name in names)
        yield error("Missing required argument", f"At least one of {listed} must be set.")


def check_block(fields: Fields, config: Data, path: Path = ()) -> Iterator[Diagnostic]:
    for name, field in fields.items():
        if not _is_set(field, config[name]):
            continue
        here = (*path, name)
        for other in field.conflicts_with:
            if _is_set(fields[other], config[other]):
                yield error("Conflicting configuration arguments", f'"{name}": conflicts with {other}', path=here)
        for other in field.required_with:
            if config[other] is None:
                yield error("Missing required argument", f'"{name}": {other} must be specified too', path=here)
        yield from _check_value(field, config[name], here)


def _is_set(field: Field, value: Any) -> bool:
    return value is not None and not isinstance(value, Unknown) and not (field.is_block and value == [])


def _check_value(field: Field, value: Any, path: Path) -> Iterator[Diagnostic]:
    if field.kind == "int" and not isinstance(value, int):
        yield invalid(path, "must be a whole number.")
    elif field.check and is_known(value) and (problem := field.check(value)):
        yield invalid(path, problem)
    elif field.kind == "single":
        yield from check_block(field.fields, value, path)
    elif field.fields:
        for index, block in enumerate(value):
            if isinstance(block, dict):
                yield from check_block(field.fields, block, (*path, index))
    elif field.kind in ("list", "set"):
        if None in value:
            yield invalid(path, "must not contain null.")
        elif len(value) < field.min_items:
            yield invalid(path, f"must have at least {field.min_items} item(s).")
        elif 0 < field.max_items < len(value):
            yield invalid(path, f"must have at most {field.max_items} item(s).")
