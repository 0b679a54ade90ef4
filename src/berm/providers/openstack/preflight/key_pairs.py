"""The rules for key pairs, and for the servers that name one."""

from base64 import b64decode

from berm.diagnostics import failure
from berm.provider.fields import Data
from berm.provider.rules import check, holds
from berm.providers.openstack.cloud import Cloud
from berm.providers.openstack.kinds import KEY_PAIRS
from berm.providers.openstack.preflight.catalogs import Catalog, Planned
from berm.providers.openstack.rest import no_such
from berm.values import Path


async def _key_pairs(cloud: Cloud) -> list[Data]:
    return [each.get("keypair", {}) for each in await cloud[KEY_PAIRS].listed()]


class _KeyPairs(Catalog):
    async def with_name(self, cloud: Cloud, name: str) -> list[Data]:
        return await _key_pairs(cloud)

    async def choose(self, cloud: Cloud, name: str, found: list[Data], path: Path) -> None:
        if not found:
            raise no_such(self.noun, name, await _key_pairs(cloud), path)


KEY_PAIR = _KeyPairs(KEY_PAIRS, "key pair", ("compute_keypair_v2",))


def _is_whole(kind: str, encoded: str) -> bool:
    """The encoded part is a row of strings, each after its length, and the first repeats the kind."""
    try:
        rest = b64decode(encoded)
    except ValueError:
        return False
    strings = []
    while len(rest) >= 4 and (end := 4 + int.from_bytes(rest[:4], "big")) <= len(rest):
        strings.append(rest[4:end])
        rest = rest[end:]
    return len(strings) > 1 and strings[0] == kind.encode() and (not rest or "-cert-" in kind)


def _is_public_key(item: Planned) -> None:
    """No message quotes the key, which may be a private one."""
    # `value_specs` can ask for an X.509 certificate instead.
    for path, key in () if item.wanted["value_specs"] else item.given("public_key"):
        words = key.split()
        if "PRIVATE KEY" in key:
            problem = "This is a private key. Give the public one, from the file that ends in .pub."
        elif len(words) == 1 and key.endswith(".pub"):
            problem = "This is the name of a file. Read it with file()."
        elif len(words) < 2 or not words[0].startswith(("ssh-", "ecdsa-", "sk-")):
            problem = 'It must be in the OpenSSH form, such as "ssh-ed25519 AAAA... comment".'
        elif not _is_whole(*words[:2]):
            problem = "Its encoded part is cut short, broken over lines or otherwise damaged."
        else:
            continue
        raise failure("Invalid public key", problem, path=path)


async def _name_is_free(item: Planned) -> None:
    if not item.creates or item.wanted["user_id"] or item.subject.behind_foreign_change:
        return
    for path, name in item.given("name"):
        leaving = any(each.deletes for each in KEY_PAIR.managed(item, "name", name))
        if not leaving and await KEY_PAIR.named(item, name):
            detail = f'The user has a key pair named "{name}". Import it, or choose another name.'
            raise failure("The key pair exists already", detail, path=path)


def _loses_private_key(item: Planned) -> None:
    if item.deletes and item.before["private_key"]:
        item.lose(f"The private key that the cloud generated leaves the state, because {item.fate}.")


KEY_PAIR_RULES = (
    KEY_PAIR.made,
    holds("key pair", "name"),
    check(_is_public_key),
    check(_name_is_free),
    _loses_private_key,
)
