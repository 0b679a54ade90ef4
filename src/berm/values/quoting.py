"""Strings in quotes, as addresses, plans and messages show them."""

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_GO_ESCAPES = {**_ESCAPES, "\a": "\\a", "\b": "\\b", "\f": "\\f", "\v": "\\v"}


def quote(string: str) -> str:
    """As Go's `%q` does."""
    return _quoted(string, _GO_ESCAPES, hex_below=0x80)


def quote_hcl(string: str) -> str:
    """As a literal that HCL reads back unchanged."""
    return _quoted(string, _ESCAPES, hex_below=0).replace("${", "$${").replace("%{", "%%{")


def _quoted(string: str, escapes: dict[str, str], hex_below: int) -> str:
    if string.isprintable() and '"' not in string and "\\" not in string:
        return f'"{string}"'

    def escape(character: str) -> str:
        if character.isprintable():
            return character
        code = ord(character)
        if code < hex_below:
            return f"\\x{code:02x}"
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    return '"' + "".join(escapes.get(character) or escape(character) for character in string) + '"'
