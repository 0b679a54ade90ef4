"""CSV, as strictly as Go reads it. Python's reader accepts stray quotes and ends a line at a lone CR."""

import re
from collections.abc import Iterator

from berm.functions.declare import QuotingError, builtin
from berm.hcl.interface import FunctionError
from berm.values import DYNAMIC, STRING, List, Object, Value, object_of, quote

_FIELD = re.compile(r'(?:"((?>[^"]++|"")*+)"|([^",\n]*+))(,|\n|\Z)')


def _malformed(document: str, offset: int, reason: str) -> FunctionError:
    line = document.count("\n", 0, offset) + 1
    return FunctionError(f"CSV parse error on line {line}: {reason}")


def _records(document: str) -> Iterator[list[str]]:
    offset = width = 0
    while offset < len(document):
        if document[offset] == "\n":
            offset += 1
            continue
        start, fields, separator = offset, [], ","
        while separator == ",":
            if not (match := _FIELD.match(document, offset)):
                quoted = document[offset] == '"'
                reason = 'extraneous or missing " in quoted-field' if quoted else 'bare " in non-quoted-field'
                raise _malformed(document, offset, reason)
            fields.append(match[2] if match[1] is None else match[1].replace('""', '"'))
            offset, separator = match.end(), match[3]
        width = width or len(fields)
        if len(fields) != width:
            raise _malformed(document, start, "wrong number of fields")
        yield fields


@builtin(DYNAMIC, str=STRING)
def csvdecode(document: str) -> Value:
    records = _records(document.replace("\r\n", "\n").removesuffix("\r"))
    if not (header := next(records, None)):
        raise FunctionError("missing header line")
    columns = {}
    for name in header:
        if name in columns:
            raise QuotingError("duplicate column name {}", quote(name))
        columns[name] = STRING
    return List([Object(zip(header, record, strict=True)) for record in records], object_of(columns))
