"""The values that a user gives for the root module's variables.

Which variables are sensitive is not known while the files are read, so no message here quotes a file as it stands.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from berm.config.excerpts import Excerpt, without_snippet
from berm.config.files import join, parse
from berm.config.model import Module, Variable
from berm.config.reader import Reader
from berm.diagnostics import BermError, Diagnostic, Range, Source, did_you_mean, error, failure, raise_errors, warning
from berm.hcl import Attribute, constant, just_attributes, parse_expression, read_source
from berm.values import Value, quote, text

Origin = Literal["environment", "file", "argument", "prompt", "python"]

_PREFIX = "TF_VAR_"
_DEFAULT_FILES = ("terraform.tfvars", "terraform.tfvars.json")
_AUTOMATIC = (".auto.tfvars", ".auto.tfvars.json")
_UNDECLARED_SHOWN = 2


class _Typed(Struct):
    """Text whose meaning depends on the variable's type."""

    text: str


class _Assignment(Struct):
    filename: str
    attribute: Attribute

    def excerpt(self, value: str) -> Range:
        """On the right line of the right file, but without the other assignments that a line of JSON may hold."""
        return Excerpt(self.filename, self.attribute.name_range.line, f"{self.attribute.name} = ", value).range


class Input:
    def __init__(self, origin: Origin, given: Value | _Typed | _Assignment) -> None:
        self.origin = origin
        self._given = given

    @classmethod
    def of(cls, value: Value) -> "Input":
        return cls("python", value)

    @classmethod
    def typed(cls, text: str) -> "Input":
        return cls("prompt", _Typed(text))

    @property
    def range(self) -> Range | None:
        """Where a file sets the variable. Its snippet never shows the value."""
        return self._given.excerpt("...") if isinstance(self._given, _Assignment) else None

    def locate(self, variable: Variable) -> Range | None:
        """Like `range`, but the snippet shows the value unless it is a secret."""
        if variable.secret or not isinstance(self._given, _Assignment):
            return self.range
        return self._given.excerpt(self._given.attribute.expression.range.text)

    def value(self, variable: Variable) -> Value:
        """Not yet converted to the variable's type. Raises `BermError`."""
        try:
            if isinstance(self._given, _Assignment):
                return constant(self._given.attribute.expression)
            return _read_text(self._given.text, variable) if isinstance(self._given, _Typed) else self._given
        except BermError as problem:
            place, diagnostics = self.locate(variable), problem.diagnostics
            if variable.secret:
                detail = f"The value given for var.{variable.name} is not a valid constant. Strings need quotes."
                raise failure(diagnostics[0].summary, detail, place) from None
            raise BermError(*[structs.replace(each, range=place or each.range) for each in diagnostics]) from None


def _read_text(typed: str, variable: Variable) -> Value:
    try:
        typed.encode()
    except UnicodeEncodeError:
        raise failure("Invalid character encoding", f"The value given for var.{variable.name} is not UTF-8.") from None
    if variable.takes_text:
        return text(typed)
    return constant(parse_expression(Source(f"<value for var.{variable.name}>", typed)))


def gather_inputs(
    directory: Path, environment: Mapping[str, str], arguments: Sequence[tuple[Literal["var", "var-file"], str]]
) -> dict[str, Input]:
    """A later source wins: the environment, then the automatic files, then the arguments. Raises `BermError`."""
    inputs = {
        name.removeprefix(_PREFIX): Input("environment", _Typed(value))
        for name, value in environment.items()
        if name.startswith(_PREFIX)
    }
    reader = Reader()
    for kind, argument in (*[("var-file", name) for name in _automatic_files(directory)], *arguments):
        with reader.collecting():
            inputs |= _read_file(directory, argument) if kind == "var-file" else _read_argument(argument)
    raise_errors(reader.diagnostics)
    return inputs


def automatic_files_in(directory: Path, folder: str) -> list[str]:
    """The automatic files of another folder, such as that of the tests. Raises `BermError`."""
    names = _automatic_files(directory / folder) if (directory / folder).is_dir() else []
    return [join(folder, name) for name in names]


def _automatic_files(directory: Path) -> list[str]:
    try:
        names = sorted(os.listdir(directory))
    except OSError as problem:
        raise failure("Unreadable module directory", f"{directory} cannot be read: {problem.strerror}.") from None
    return [name for name in _DEFAULT_FILES if name in names] + [name for name in names if name.endswith(_AUTOMATIC)]


def _read_argument(argument: str) -> dict[str, Input]:
    name, equals, value = argument.partition("=")
    if not equals:
        raise failure("Invalid -var option", 'It needs a name, an equals sign and a value, as in -var="size=3".')
    if name.endswith(" "):
        raise failure("Invalid -var option", f"Remove the space between {quote(name.rstrip())} and the equals sign.")
    return {name: Input("argument", _Typed(value))}


def _read_file(directory: Path, filename: str) -> dict[str, Input]:
    try:
        source = read_source(directory / filename, filename)
        # A pipe's name says nothing of its syntax.
        if not filename.endswith((".tfvars", ".json")) and source.text.lstrip().startswith("{"):
            source = Source(f"{filename}.json", source.text)
        body = parse(source)
        for block in () if source.filename.endswith(".json") else body.content({}).blocks:
            if block.type == "variable":
                detail = "Variables are declared in .tf files. This file only sets them, as in name = value."
                raise failure("Variable declaration in .tfvars file", detail, block.range)
        attributes = just_attributes(body)
    except BermError as problem:
        raise BermError(*[without_snippet(each, filename) for each in problem.diagnostics]) from None
    return {name: Input("file", _Assignment(filename, attribute)) for name, attribute in attributes.items()}


def undeclared(inputs: Mapping[str, Input], module: Module) -> list[Diagnostic]:
    """The environment and files are often shared between configurations, so only an explicit value is an error."""
    strays = [name for name, given in inputs.items() if name not in module.variables and given.origin != "environment"]
    in_files = [name for name in strays if inputs[name].origin == "file"]

    def detail(name: str) -> str:
        return f"The root module declares no variable named {quote(name)}.{did_you_mean(name, module.variables)}"

    summary = "Value for undeclared variable"
    diagnostics = [error(summary, detail(name)) for name in strays if inputs[name].origin != "file"]
    diagnostics += [warning(summary, detail(name), inputs[name].range) for name in in_files[:_UNDECLARED_SHOWN]]
    if more := len(in_files[_UNDECLARED_SHOWN:]):
        diagnostics.append(warning("Values for undeclared variables", f"Files set {more} more that are not declared."))
    return diagnostics
