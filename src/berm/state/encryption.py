"""From the `encryption` block and TF_ENCRYPTION to a cipher for each kind of document."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from berm.config import EarlyEvaluator
from berm.diagnostics import BermError, Range, Source, did_you_mean, failure, raise_errors
from berm.hcl import Attribute, Body, as_traversal, expect, parse_file
from berm.state.cipher import MOST_ITERATIONS, AesGcm, Cipher, Pbkdf2
from berm.values import BOOL, NUMBER, STRING, ConversionError, Type, convert, list_of, to_plain

_INVALID = "Invalid encryption configuration"
_PBKDF2 = ("passphrase", "chain", "key_length", "iterations", "hash_function", "salt_length")
_SHORTEST_SECRET = 16

# The arguments and the blocks, with their number of labels, that each kind of block may hold.
_SHAPES: dict[str, tuple[Collection[str], dict[str, int]]] = {
    "encryption": ((), {"key_provider": 2, "method": 2, "state": 0, "plan": 0, "remote_state_data_sources": 0}),
    "key_provider pbkdf2": ((*_PBKDF2, "encrypted_metadata_alias"), {}),
    "method aes_gcm": (("keys", "aad"), {}),
    "method unencrypted": ((), {}),
    "state": (("method", "enforced"), {"fallback": 0}),
    "plan": (("method", "enforced"), {"fallback": 0}),
    "fallback": (("method",), {"fallback": 0}),
    "remote_state_data_sources": ((), {"default": 0, "remote_state_data_source": 1}),
    "default": (("method",), {"fallback": 0}),
    "remote_state_data_source": (("method",), {"fallback": 0}),
}

_Name = tuple[str, ...]  # a block's type and labels


class _Section(Struct):
    """A block, with what TF_ENCRYPTION adds to it. Of an argument that is given twice, the last counts."""

    range: Range
    arguments: dict[str, list[Attribute]] = {}
    inner: "dict[_Name, _Section]" = {}

    def absorb(self, body: Body, kind: str) -> None:
        names, labels = _SHAPES[kind]
        content = body.content(labels)
        raise_errors(expect(content, attributes=names, blocks=labels, range=body.range))
        for name, attribute in content.attributes.items():
            self.arguments.setdefault(name, []).append(attribute)
        seen = set()
        for block in content.blocks:
            key = block.type, *block.labels
            if key in seen:
                raise failure(_INVALID, f"There is already a block {' '.join(key)}.", block.range)
            seen.add(key)
            inner = " ".join(key[:2]) if len(block.labels) == 2 else block.type
            if inner not in _SHAPES:
                raise failure(
                    f"Unsupported {block.type.replace('_', ' ')}",
                    f'berm has no {block.type} "{key[1]}". It has the key provider "pbkdf2", and the methods "aes_gcm" '
                    'and "unencrypted". To move a state, let OpenTofu apply once with those, and this as the fallback.',
                    block.range,
                )
            if block.type == "fallback":  # one from the environment replaces the block's, whole
                self.inner.pop(key, None)
            self.inner.setdefault(key, _Section(block.range)).absorb(block.body, inner)


@contextmanager
def _unquoted() -> Iterator[None]:
    """An error gives the line's number, and not its text, which may hold a passphrase."""
    try:
        yield
    except BermError as problem:
        raise BermError(
            *(
                structs.replace(each, range=None, values=(), detail=f"{each.range}: {each.detail}")
                if each.range
                else each
                for each in problem.diagnostics
            )
        ) from None


class Encryption:
    """Values are evaluated when a cipher is first needed, so a command asks only for the passphrases that it uses."""

    def __init__(self, body: Body | None, environment: Mapping[str, str], early: EarlyEvaluator) -> None:
        self._early = early
        self._providers: dict[_Name, Pbkdf2] = {}
        self._sections: dict[_Name, _Section] = {}
        with _unquoted():
            for each in filter(None, (body, _from_environment(environment.get("TF_ENCRYPTION", "")))):
                _Section(each.range, {}, self._sections).absorb(each, "encryption")

    @cached_property
    def state(self) -> Cipher:
        return self._cipher(self._sections.get(("state",)))

    @cached_property
    def plan(self) -> Cipher:
        return self._cipher(self._sections.get(("plan",)))

    def remote(self, address: str) -> Cipher:
        """For the `terraform_remote_state` at this address."""
        name = address.replace("data.terraform_remote_state.", "", 1).removeprefix("module.")
        targets = self._sections.get(("remote_state_data_sources",))
        found = targets.inner if targets else {}
        return self._cipher(found.get(("remote_state_data_source", name)) or found.get(("default",)))

    @_unquoted()
    def _cipher(self, target: _Section | None) -> Cipher:
        if target is None:
            return Cipher()
        enforced = any(self._value(each, BOOL) for each in target.arguments.get("enforced", ()))
        methods = []
        while target:
            if "method" not in target.arguments:
                raise failure(_INVALID, 'This block needs a "method", here or in TF_ENCRYPTION.', target.range)
            methods.append(self._method(self._reference(target.arguments["method"][-1], "method")))
            if enforced and methods[-1] is None:
                detail = 'With enforced = true, no method can be "unencrypted".'
                raise failure("Unencrypted method is forbidden", detail, target.range)
            target = target.inner.get(("fallback",))
        return Cipher(methods)

    def _reference(self, attribute: Attribute, kind: str) -> _Name:
        expression = attribute.expression
        wrapped = re.fullmatch(r'"\$\{[\w.\s-]+\}"', expression.range.text)  # as JSON may write it
        traversal = next(iter(expression.traversals()), None) if wrapped else as_traversal(expression)
        name = (traversal.root, *(str(step.key) for step in traversal.steps)) if traversal else ()
        if name[:1] != (kind,) or name not in self._sections:
            known = [".".join(each) for each in self._sections if each[0] == kind]
            detail = f'"{attribute.name}" must name a {kind} block, as {kind}.TYPE.NAME.'
            raise failure(_INVALID, detail + did_you_mean(".".join(name), known), expression.range)
        return name

    def _method(self, name: _Name) -> AesGcm | None:
        section = self._sections[name]
        if name[1] == "unencrypted":
            return None
        if "keys" not in section.arguments:
            raise failure(_INVALID, 'An aes_gcm method needs "keys".', section.range)
        keys = self._provider(self._reference(section.arguments["keys"][-1], "key_provider"), ())
        if keys.key_length not in (16, 24, 32):
            raise failure(_INVALID, "AES-GCM needs a key_length of 16, 24 or 32.", section.range)
        aad = self._setting(section, "aad", list_of(NUMBER), [])
        if not all(isinstance(byte, int) and 0 <= byte < 256 for byte in aad):
            raise failure(_INVALID, '"aad" must be a list of numbers from 0 to 255.', section.range)
        return AesGcm(keys, bytes(aad))

    def _provider(self, name: _Name, chained: Iterable[_Name]) -> Pbkdf2:
        if name in self._providers:
            return self._providers[name]
        section = self._sections[name]

        def require(holds: object, rule: str) -> None:
            if not holds:
                raise failure(_INVALID, f"In {'.'.join(name)}, {rule}.", section.range)

        def whole(setting: str, default: int, least: int, most: int) -> int:
            value = self._setting(section, setting, NUMBER, default)
            require(isinstance(value, int) and least <= value <= most, f'"{setting}" must be from {least} to {most}')
            return int(value)

        source: bytes | Pbkdf2 = self._setting(section, "passphrase", STRING, "").encode()
        require(bool(source) != ("chain" in section.arguments), 'give either "passphrase" or "chain"')
        require(name not in chained, '"chain" leads in a circle')
        if not source:
            source = self._provider(self._reference(section.arguments["chain"][-1], "key_provider"), (*chained, name))
        length = source.key_length if isinstance(source, Pbkdf2) else len(source)
        require(length >= _SHORTEST_SECRET, f"the passphrase must have at least {_SHORTEST_SECRET} characters")
        hash_function = self._setting(section, "hash_function", STRING, "sha512")
        require(hash_function in ("sha256", "sha512"), '"hash_function" must be "sha256" or "sha512"')
        label = self._setting(section, "encrypted_metadata_alias", STRING, "") or ".".join(name)
        require(all(label != other.label for other in self._providers.values()), "the metadata alias is taken")
        self._providers[name] = Pbkdf2(
            label=label,
            source=source,
            iterations=whole("iterations", 600_000, 200_000, MOST_ITERATIONS),
            hash_function=hash_function,
            key_length=whole("key_length", 32, 1, 1024),
            salt_length=whole("salt_length", 32, 1, 1024),
        )
        return self._providers[name]

    def _setting(self, section: _Section, name: str, type: Type, default: Any) -> Any:
        value = self._value(section.arguments[name][-1], type) if name in section.arguments else None
        return default if value is None else value

    def _value(self, attribute: Attribute, type: Type) -> Any:
        try:
            return to_plain(convert(self._early.evaluate(attribute.expression, "encryption"), type))
        except ConversionError as problem:
            raise failure(
                _INVALID, f'"{attribute.name}" has the wrong type: {problem}.', attribute.name_range
            ) from None


def _from_environment(text: str) -> Body | None:
    text = text.strip()
    return parse_file(Source("TF_ENCRYPTION" + ".json" * text.startswith("{"), text)) if text else None
