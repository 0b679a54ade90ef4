"""One declaration per argument: its schema, its checks, how it is planned, and how it travels to and from an API.

Declarations deal in plain data: dicts, lists (for sets too), None, and `Unknown` while planning.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct, structs

from berm.schema import AttributeSchema, BlockSchema, Nested
from berm.values import BOOL, NUMBER, STRING, Object, Type, from_stored, list_of, map_of, set_of

Data = dict[str, Any]
Kind = Literal["string", "int", "float", "bool", "list", "set", "map", "single"]

REQUIRED = 1
OPTIONAL = 2
COMPUTED = 4
REPLACE = 8  # a change replaces the object; on blocks, a change in their number does
SENSITIVE = 16
UNSENT = 32  # no request carries it, unless the resource's own code adds it
UNREAD = 64  # no reply shows it
SPARSE = 128  # false is left out of a create, as the API may not know the field
NULLABLE = 256  # the API clears it with null, not with an empty value
KEPT = 512  # it cannot change, so the user's spelling outlasts the API's
OMITTED = 1024  # replies leave it out when it is empty
TRUSTED = 2048  # an import cannot learn it, so the configuration's value counts as applied

DEFAULTED = OPTIONAL | COMPUTED  # unless it is set, the API chooses
LOCAL = UNSENT | UNREAD

# As a wire name: the field is spread over the enclosing body.
WHOLE_BODY = "*"


class Field(Struct, frozen=True):
    kind: Kind
    flags: int = 0
    element: "Field | None" = None
    fields: "Fields" = {}  # for blocks
    default: Any = None
    env: tuple[str, ...] = ()  # variables that stand in for an unset argument
    formerly: str = ""  # its name in older providers. A `retired` field of that name is another spelling of this one.
    retired: str = ""  # for one that newer providers dropped: a sentence on what to use instead
    concealed: str = ""  # as in `AttributeSchema`

    min_items: int = 0
    max_items: int = 0
    conflicts_with: tuple[str, ...] = ()
    required_with: tuple[str, ...] = ()
    check: Callable[[Any], str | None] | None = None  # says what is wrong with a known value

    stored: Callable[[Any], Any] | None = None  # the form that state keeps, such as a hash
    canonical: Callable[[Any], Any] | None = None  # values with one canonical form are equal
    suppress: Callable[[Any, Any], bool] | None = None  # whether going from one value to another is no change
    follows: tuple[str, ...] = ()  # unless set, it is unknown when one of these neighbours changes

    wire: str = ""  # its name in the API, if that differs; a dot steps into an object
    encode: Callable[[Any], Any] | None = None
    decode: Callable[[Any], Any] | None = None
    # For a field that reads leave empty: what a reply implies for it. After an import, setting that is no change.
    implied: Callable[[Data], Any] | None = None

    @property
    def configurable(self) -> bool:
        return bool(self.flags & (REQUIRED | OPTIONAL))

    @property
    def is_block(self) -> bool:
        return bool(self.fields) and self.configurable

    @property
    def type(self) -> Type:
        if self.kind in _PRIMITIVES:
            return _PRIMITIVES[self.kind]
        inner = self.element.type if self.element else block_schema(self.fields, {}).type
        return inner if self.kind == "single" else _COLLECTIONS[self.kind](inner)

    def from_environment(self, environment: Mapping[str, str]) -> str | None:
        return next(filter(None, map(environment.get, self.env)), None)


Fields = dict[str, Field]


class _NoFields(dict[str, Field]):
    def __bool__(self) -> bool:
        return True


NO_FIELDS: Fields = _NoFields()  # for a block that takes no arguments, but is a block all the same

_PRIMITIVES: dict[str, Type] = {"string": STRING, "int": NUMBER, "float": NUMBER, "bool": BOOL}
_COLLECTIONS: dict[str, Callable[[Type], Type]] = {"list": list_of, "set": set_of, "map": map_of}


def _declarer(kind: Kind, element: Field | None = None) -> Callable[..., Field]:
    def declare(flags: int = OPTIONAL, **options: Any) -> Field:
        return Field(kind, flags, element, **options)

    return declare


string = _declarer("string")
integer = _declarer("int")
number = _declarer("float")
boolean = _declarer("bool")
string_list = _declarer("list", string())
string_set = _declarer("set", string())
string_map = _declarer("map", string())
block_list = _declarer("list")
block_set = _declarer("set")


def block(flags: int, fields: Fields, **options: Any) -> Field:
    """A block that appears at most once, and is one object in the API."""
    options = {"encode": lambda bodies: bodies[0], "decode": lambda body: [body], **options}
    return block_list(flags, fields=fields, min_items=int(bool(flags & REQUIRED)), max_items=1, **options)


def secrets_in(fields: Fields, values: Data) -> Iterator[Any]:
    for name, field in fields.items():
        if field.flags & SENSITIVE or (field.concealed and field.kind == "string"):
            yield values.get(name)
        elif field.fields and isinstance(values.get(name), list):
            for each in values[name]:
                yield from secrets_in(field.fields, each)


def block_schema(fields: Fields, environment: Mapping[str, str]) -> BlockSchema:
    attributes, blocks = {}, {}
    for name, field in fields.items():
        if field.is_block:
            nesting: Any = field.kind
            fewest = field.min_items if field.flags & REQUIRED else 0
            inner = structs.replace(block_schema(field.fields, environment), deprecated=bool(field.retired))
            blocks[name] = Nested(nesting, inner, fewest, field.max_items)
            continue
        required = bool(field.flags & REQUIRED) and not field.from_environment(environment)
        attributes[name] = AttributeSchema(
            field.type,
            required=required,
            optional=field.configurable and not required,
            computed=bool(field.flags & COMPUTED),
            sensitive=bool(field.flags & SENSITIVE),
            deprecated=bool(field.retired),
            concealed=field.concealed,
        )
    return BlockSchema(attributes, blocks)


def to_object(fields: Fields, schema: BlockSchema, data: Data) -> Object:
    value = from_stored(_with_blocks(fields, data), schema.type)
    assert isinstance(value, Object)
    return value


def _with_blocks(fields: Fields, data: Data) -> Data:
    """A collection of blocks may be empty, but is never null."""
    whole = dict(data)
    for name, field in fields.items():
        if field.is_block and field.kind != "single":
            blocks = data.get(name) or []
            whole[name] = [_with_blocks(field.fields, each) for each in blocks] if isinstance(blocks, list) else blocks
    return whole
