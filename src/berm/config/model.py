"""A configuration as typed objects. Expressions are kept unevaluated, and provider-defined bodies undecoded."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from berm.addresses import ModulePath, ProviderSource, ResourceName, Target
from berm.diagnostics import Diagnostic, Range, Source
from berm.hcl import Attribute, Body, Expression, Traversal
from berm.hcl.constraints import Constraint
from berm.values import EPHEMERAL, SENSITIVE, ConversionError, Path, Value, mark


class Condition(Struct):
    """A `validation`, `precondition`, `postcondition` or `assert` block."""

    condition: Expression
    message: Expression
    range: Range


class Variable(Struct, kw_only=True):
    name: str
    range: Range
    constraint: Constraint
    # Whether `-var` and `TF_VAR_` text is the value itself (no type, or a primitive one) rather than an expression.
    takes_text: bool = True
    default: Value | None = None  # converted already; None if the variable is required
    description: str = ""
    sensitive: bool = False
    ephemeral: bool = False
    nullable: bool = True
    deprecated: str = ""
    validations: tuple[Condition, ...] = ()

    @property
    def secret(self) -> bool:
        return self.sensitive or self.ephemeral

    def marked(self, value: Value) -> Value:
        value = mark(value, SENSITIVE) if self.sensitive else value
        return mark(value, EPHEMERAL) if self.ephemeral else value

    def converted(self, value: Value) -> Value:
        """With the variable's type and marks. Raises a `ConversionError` that names no key of a secret."""
        try:
            return self.marked(self.constraint.apply(value))
        except ConversionError:
            # Marking first would give each instance of a module a value of its own to convert, so only now.
            return self.constraint.apply(self.marked(value))


class Output(Struct, kw_only=True):
    name: str
    range: Range
    expression: Expression
    description: str = ""
    sensitive: bool = False
    ephemeral: bool = False
    deprecated: str = ""
    depends_on: tuple[Traversal, ...] = ()
    preconditions: tuple[Condition, ...] = ()


class Repetition(Struct):
    kind: Literal["count", "for_each", "enabled"]
    expression: Expression


class ProviderName(Struct, frozen=True):
    """A provider configuration, as one module calls it."""

    name: str
    alias: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.alias}" if self.alias else self.name


class ProviderChoice(Struct):
    """`provider = name.alias[key]`, or the right side of an entry in `providers`."""

    provider: ProviderName
    range: Range
    key: Expression | None = None


class ProviderBlock(Struct, kw_only=True):
    name: ProviderName
    range: Range
    body: Body  # without the meta-arguments
    version: str = ""
    for_each: Expression | None = None
    mocked: bool = False  # by a test: the provider is then never configured


class ProviderRequirement(Struct, kw_only=True):
    source: ProviderSource
    range: Range
    version: str = ""
    aliases: tuple[str, ...] = ()  # `configuration_aliases`


class Provisioner(Struct, kw_only=True):
    type: str
    range: Range
    body: Body  # without the meta-arguments
    connection: Body | None = None
    when: Literal["create", "destroy"] = "create"
    on_failure: Literal["fail", "continue"] = "fail"


class Resource(Struct, kw_only=True):
    """A `resource`, `data` or `ephemeral` block."""

    name: ResourceName
    range: Range
    body: Body  # without the meta-arguments
    provider: ProviderChoice  # implied by the type if not written
    repetition: Repetition | None = None
    depends_on: tuple[Traversal, ...] = ()
    preconditions: tuple[Condition, ...] = ()
    postconditions: tuple[Condition, ...] = ()
    create_before_destroy: bool = False
    prevent_destroy: bool = False
    ignore_all_changes: bool = False
    ignore_changes: tuple[tuple[Path, Range], ...] = ()
    replace_triggered_by: tuple[Expression, ...] = ()
    provisioners: tuple[Provisioner, ...] = ()
    connection: Body | None = None
    check: str = ""  # the `check` block that this data source is scoped to


class ModuleCall(Struct, kw_only=True):
    name: str
    range: Range
    source: str
    version: str = ""
    source_expression: Expression
    version_expression: Expression | None = None
    arguments: dict[str, Attribute] = {}  # checked against the child's variables
    repetition: Repetition | None = None
    depends_on: tuple[Traversal, ...] = ()
    providers: dict[ProviderName, ProviderChoice] = {}  # by the child's name for each


class Check(Struct):
    name: str
    range: Range
    assertions: tuple[Condition, ...]


class Moved(Struct):
    """Both ends are relative to the module that holds the block."""

    source: Target
    destination: Target
    range: Range


class Removed(Struct, kw_only=True):
    target: Target  # relative, and without keys
    range: Range
    destroy: bool = False
    provisioners: tuple[Provisioner, ...] = ()


class ImportAddress(Struct):
    """The `to` of an import block, whose keys may be expressions."""

    module: tuple[tuple[str, Expression | None], ...]
    resource: ResourceName
    key: Expression | None
    range: Range


class Import(Struct, kw_only=True):
    to: ImportAddress
    id: Expression
    range: Range
    for_each: Expression | None = None
    provider: ProviderChoice | None = None


class Backend(Struct):
    type: str  # "cloud" for a `cloud` block
    body: Body
    range: Range


class Module(Struct, kw_only=True):
    """The files of one folder. Several calls may share it."""

    directory: str  # relative to the working directory, as `path.module` gives it
    variables: dict[str, Variable] = {}
    locals: dict[str, Attribute] = {}
    outputs: dict[str, Output] = {}
    resources: dict[ResourceName, Resource] = {}
    calls: dict[str, ModuleCall] = {}
    providers: dict[ProviderName, ProviderBlock] = {}
    requirements: dict[str, ProviderRequirement] = {}
    provider_metas: dict[str, Body] = {}
    checks: dict[str, Check] = {}
    moved: list[Moved] = []
    removed: list[Removed] = []
    imports: list[Import] = []
    backend: Backend | None = None
    encryption: Body | None = None


class Config(Struct, kw_only=True):
    """A module at one place in the call tree."""

    module: Module
    path: ModulePath = ()
    children: dict[str, "Config"] = {}

    def walk(self) -> Iterator["Config"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def descendant(self, path: ModulePath) -> "Config | None":
        config = self
        for name in path:
            if name not in config.children:
                return None
            config = config.children[name]
        return config


class LoadedConfig(Struct):
    root: Config
    sources: dict[str, Source]  # every file read, by its name relative to the working directory
    warnings: list[Diagnostic]
