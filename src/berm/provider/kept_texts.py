"""Masked copies of the texts that state holds only as hashes. They live in an object's notes."""

import base64
import hashlib
import zlib
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct, ValidationError, convert, to_builtins

from berm.provider.fields import Data
from berm.provider.notes import notes_of, with_notes
from berm.provider.protocol import Instance
from berm.provider.suspects import Suspects
from berm.provider.texts import Secrets, TextChange
from berm.values import Unknown, Value
from berm.values.secrecy import holds_secret

LONGEST = 1 << 18  # in bytes, once unpacked


class _Copy(Struct, frozen=True, omit_defaults=True):
    of: str  # the attribute's value, since another tool may change that and leave the note
    packed: str | None = None  # None for a text that must not or cannot be shown
    # One digest for all the masked parts, so that none of them can be guessed by itself.
    hidden: str = ""

    @property
    def text(self) -> str | None:
        if self.packed is None:
            return None
        try:
            return zlib.decompressobj().decompress(base64.b64decode(self.packed), 8 * LONGEST).decode()
        except (ValueError, zlib.error):
            return None


class HashedText(Struct, frozen=True):
    attribute: str
    hash: Callable[[str], str]
    readable: Callable[[str], str | None]  # undoes any encoding; None for what is no text

    def keep(self, instance: Instance, given: Value, secrets: Secrets) -> Instance:
        stored = instance.value[self.attribute]
        if not (isinstance(stored, str) and stored):
            return instance
        notes = notes_of(instance)
        copy = old = self._noted(notes, stored)
        source = given if isinstance(given, str) and self.hash(given) == stored else ""
        if self.attribute in secrets.attributes:
            copy = _Copy(stored)
        elif old is None:
            copy = self._copy(source, secrets.suspects) if source else None
        elif not _is_fit(old, secrets.suspects) or self._unmarked(source) is None:  # it may have become a secret since
            copy = _Copy(stored)
        if copy == old:
            return instance
        return Instance(instance.value, with_notes(instance.private, notes | {self._note: to_builtins(copy)}))

    def compare(self, prior: Instance, given: Value, secrets: Secrets) -> TextChange | None:
        if self.attribute in secrets.attributes:
            return None
        name, held = self.attribute, prior.value[self.attribute]
        stored = held if isinstance(held, str) and held else self.hash("")
        text = given if isinstance(given, str) else ""
        if isinstance(given, Unknown) or stored in (text, self.hash(text)):  # `ignore_changes` hands back the hash
            return None
        old = self._copy("", secrets.suspects) if stored == self.hash("") else self._noted(notes_of(prior), stored)
        new = self._copy(text, secrets.suspects)
        if old is None:
            return TextChange(name, remark=f"no diff of {name}: the state has only a hash of the old text")
        before, after = old.text, new.text
        if before is None or after is None:
            return TextChange(name, remark=f"no diff of {name}: it is or was sensitive, binary or too long")
        if old.hidden != new.hidden:
            return TextChange(name, before, after, f"a hidden part of {name} changed")
        if before.strip() == after.strip():
            return TextChange(name, remark=f"only the encoding of {name} or its white space changed")
        return TextChange(name, before, after)

    @property
    def _note(self) -> str:
        return f"{self.attribute}_text"

    def _noted(self, notes: Data, stored: str) -> _Copy | None:
        try:
            copy = convert(notes.get(self._note), _Copy)
        except ValidationError:
            return None
        return copy if copy.of == stored else None

    def _unmarked(self, given: str) -> str | None:
        """What a provider renders, such as a `cloudinit_config`, has lost the marks of the secrets in it."""
        text = self.readable(given) if len(given) <= LONGEST else None
        return None if text is None or holds_secret(text) or (text != given and holds_secret(given)) else text

    def _copy(self, given: str, suspects: Suspects) -> _Copy:
        text = self._unmarked(given)
        if text is not None and _is_fit(copy := _Copy(self.hash(given), *_packed(text)), suspects):
            return copy
        return _Copy(self.hash(given))


def _is_fit(copy: _Copy, suspects: Suspects) -> bool:
    """To mask a suspect wherever it stands would give away one that is also an ordinary word."""
    text = copy.text
    return text is not None and not holds_secret(text) and not suspects.occur_in(text)


@lru_cache(maxsize=16)  # many servers often share one text
def _packed(text: str) -> tuple[str, str]:
    from berm.provider.redaction import masked

    shown, hidden = masked(text)
    digest = hashlib.sha256(repr(hidden).encode()).hexdigest() if hidden else ""
    return base64.b64encode(zlib.compress(shown.encode())).decode(), digest
