"""Encrypted copies of the texts that state holds only as hashes. They live in an object's notes."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
from msgspec import Struct, ValidationError, convert, to_builtins

from berm.provider.notes import notes_of, with_notes
from berm.provider.protocol import Instance
from berm.provider.sealing import seal, unseal
from berm.provider.texts import TextChange, Texts
from berm.values import Unknown
from berm.values.secrecy import holds_secret

LONGEST = 1 << 18  # in bytes, once unpacked

# Gives an object's key: "" if the cloud refuses or has none, and None if it may give one another time.
KeySource = Callable[[], Awaitable[str | None]]

_UNKNOWN = "the state has only a hash of the old text"
_WITHHELD = "it is or was sensitive, binary or too long"
_LOCKED = "the cloud gave no key to the old text"


class _Note(Struct, frozen=True, omit_defaults=True):
    of: str  # the attribute's value, since another tool may change that and leave the note
    sealed: str = ""  # a `_Copy`, unless the text must not be kept or there is no key
    keyless: bool = False


class _Copy(Struct, frozen=True):
    text: str
    suspects: list[str]  # those in it, which the configuration may have lost by the time that the text changes


class HashedText(Struct, frozen=True):
    attribute: str
    hash: Callable[[str], str]
    readable: Callable[[str], str | None]  # undoes any encoding; None for what is no text

    def is_due(self, texts: Texts) -> bool:
        stored, given = self._stored(texts.instance), texts.config[self.attribute]
        if stored == self.hash(""):
            return False
        note = self._noted(texts.instance)
        if self.attribute in texts.sensitive:
            return note is None or bool(note.sealed)
        return note is None and isinstance(given, str) and self.hash(given) == stored

    async def keep(self, texts: Texts, key_source: KeySource) -> Instance:
        """For a text that is due."""
        instance = texts.instance
        stored = self._stored(instance)
        text = None if self.attribute in texts.sensitive else self._unmarked(str(texts.config[self.attribute]))
        if text is None:
            note = _Note(stored)
        elif (key := await key_source()) is None:
            return instance
        elif key:
            copy = _Copy(text, sorted(texts.suspects.found_in(_searchable(text))))
            note = _Note(stored, seal(msgspec.json.encode(copy), key, stored))
        else:
            note = _Note(stored, keyless=True)
        notes = notes_of(instance) | {self._name: to_builtins(note)}
        notes.pop(f"{self.attribute}_text", None)  # an earlier form of the copy, which is only masked
        return Instance(instance.value, with_notes(instance.private, notes))

    async def compare(self, texts: Texts, key_source: KeySource) -> TextChange | None:
        name, given = self.attribute, texts.config[self.attribute]
        if name in texts.sensitive or isinstance(given, Unknown):
            return None
        stored, encoded = self._stored(texts.instance), given if isinstance(given, str) else ""
        if stored in (encoded, self.hash(encoded)):  # `ignore_changes` hands back the hash
            return None
        if (after := self._unmarked(encoded)) is None:
            return self._no_diff(_WITHHELD)
        old = _Copy("", []) if stored == self.hash("") else await self._opened(texts.instance, key_source)
        if isinstance(old, str):
            return self._no_diff(old)
        if holds_secret(before := _searchable(old.text)):
            return self._no_diff(_WITHHELD)

        from berm.provider.changed_lines import changed_lines

        rows, noun = changed_lines(old.text, after)
        if not rows:
            return TextChange(name, remark=f"only the encoding or the layout of {name} changed")
        # To mask a suspect wherever it stands would give away one that is also an ordinary word.
        shown = "\n".join(row[1] for row in rows if isinstance(row, tuple))
        suspects = {*old.suspects, *texts.suspects.found_in(f"{before}\n{_searchable(after)}")}
        parts = (part.strip() for suspect in suspects for part in re.split(r"\n|(?:\\r)?\\n", suspect))
        if any(part and part in shown for part in parts):
            return self._no_diff(_WITHHELD)
        return TextChange(name, rows, noun)

    @property
    def _name(self) -> str:
        return f"{self.attribute}_copy"

    def _stored(self, instance: Instance) -> str:
        stored = instance.value[self.attribute]
        return stored if isinstance(stored, str) and stored else self.hash("")

    def _no_diff(self, reason: str) -> TextChange:
        return TextChange(self.attribute, remark=f"no diff of {self.attribute}: {reason}")

    def _noted(self, instance: Instance) -> _Note | None:
        try:
            note = convert(notes_of(instance).get(self._name), _Note)
        except ValidationError:
            return None
        return note if note.of == self._stored(instance) else None

    async def _opened(self, instance: Instance, key_source: KeySource) -> _Copy | str:
        """The copy, or why there is none."""
        if (note := self._noted(instance)) is None:
            return _UNKNOWN
        if not note.sealed:
            return _LOCKED if note.keyless else _WITHHELD
        try:
            return msgspec.json.decode(unseal(note.sealed, await key_source() or "", note.of), type=_Copy)
        except ValueError:
            return _LOCKED

    def _unmarked(self, given: str) -> str | None:
        """What a provider renders, such as a `cloudinit_config`, has lost the marks of the secrets in it."""
        text = self.readable(given) if len(given) <= LONGEST else None
        return None if text is None or holds_secret(_searchable(text)) or holds_secret(given) else text


def _searchable(text: str) -> str:
    """JSON can spell a string in many ways. This adds the one that a diff shows."""
    from berm.provider.changed_lines import split_json

    with suppress(RecursionError):
        if parts := split_json(text):
            return f"{text}\n{json.dumps(parts[1])}"
    return text
