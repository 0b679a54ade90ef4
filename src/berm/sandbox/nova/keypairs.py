"""Key pairs, which belong to a user and not to a project."""

import base64
import hashlib

from ..api import Call, Context, Reply, Routes, pick
from ..errors import ApiError, NotServed
from ..listing import select
from ..store import Json
from ..tables import KEYPAIRS
from ..validation import NAME, TEXT, body, record, since
from ..versioned import MICROSECONDS, limit_of, require
from .limits import check_limit

routes = Routes("/v2.1/os-keypairs")


def _key(user_id: str, name: str) -> str:
    return f"{user_id}/{name.lower()}"  # names are compared in MySQL, which ignores case


def find(context: Context, user_id: str, name: str) -> Json | None:
    return context.store.get(KEYPAIRS, _key(user_id, name))


def _owner(call: Call, action: str, asked: str) -> str:
    user_id = (call.version >= 10 and asked) or call.caller.user_id
    require(call.caller.admin or user_id == call.caller.user_id, f"os_compute_api:os-keypairs:{action}")
    return user_id


def _fetch(call: Call, action: str, name: str) -> Json:
    user_id = _owner(call, action, call.parameter("user_id"))
    if not (keypair := find(call, user_id, name)):
        raise ApiError(404, f"Keypair {name} not found for user {user_id}")
    return keypair


def _view(call: Call, keypair: Json, *more: str) -> Json:
    return pick(keypair, ("name", "public_key", "fingerprint", *more)) | since(call, 2, type="ssh")


def _fingerprint(public_key: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    try:
        load_ssh_public_key(public_key.encode())
        return hashlib.md5(base64.b64decode(public_key.split(" ")[1]), usedforsecurity=False).digest().hex(":")
    except (ValueError, IndexError, UnsupportedAlgorithm):
        raise ApiError(400, "Keypair data is invalid: failed to generate fingerprint") from None


def _generate() -> Json:
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return {
        "private_key": key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode(),
        "public_key": key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        + " Generated-by-Nova",
    }


@routes("POST")
def create(call: Call) -> Reply:
    properties = {
        "name": NAME | {"pattern": r"^[@._\- a-zA-Z0-9]+$" if call.version >= 92 else r"^[_\- a-zA-Z0-9]+$"},
        "public_key": {"type": "string"},
        **since(call, 2, type={"type": "string", "enum": ["ssh", "x509"]}),
        **since(call, 10, user_id=TEXT),
    }
    given = body(call, "keypair", record(properties, "name", *(["public_key"] if call.version >= 92 else [])))
    user_id, name = _owner(call, "create", given.get("user_id", "")), given["name"]
    if given.get("type") == "x509":
        raise NotServed("x509 key pairs")
    check_limit(call, "key_pairs", call.store.used(user_id, "key_pairs") + 1, "Quota exceeded, too many key pairs.")
    keys = pick(given, ["public_key"]) or _generate()
    keypair = {"id": _key(user_id, name), "user_id": user_id, "name": name, "public_key": keys["public_key"]}
    keypair |= {"fingerprint": _fingerprint(keys["public_key"]), "created_at": call.timestamp(MICROSECONDS)}
    if find(call, user_id, name):
        raise ApiError(409, f"Key pair '{name}' already exists.")
    call.store.put(KEYPAIRS, keypair | {"number": call.store.next_number("keypair")})
    return Reply(201 if call.version >= 2 else 200, {"keypair": keys | _view(call, keypair, "user_id")})


@routes("GET")
def index(call: Call) -> Json:
    user_id, paged = _owner(call, "index", call.parameter("user_id")), call.version >= 35
    marker = None
    if paged and (name := call.parameter("marker")) and not (marker := find(call, user_id, name)):
        raise ApiError(400, f"Marker {name} could not be found.")
    limit = limit_of(call) if paged else call.store.used(user_id, "key_pairs")
    page = select(call, KEYPAIRS, ("user_id", [user_id]), [], limit=limit, marker=marker)
    listing: Json = {"keypairs": [{"keypair": _view(call, keypair)} for keypair in page]}
    if paged and len(page) == limit:
        listing["keypairs_links"] = [{"rel": "next", "href": call.url(marker=page[-1]["name"])}]
    return listing


@routes("GET", "/{name}")
def show(call: Call, name: str) -> Json:
    keypair = _fetch(call, "show", name)
    row = {"id": keypair["number"], "deleted": False, "deleted_at": None, "updated_at": None}
    return {"keypair": _view(call, keypair, "user_id", "created_at") | row}


@routes("DELETE", "/{name}")
def delete(call: Call, name: str) -> Reply:
    call.store.delete(KEYPAIRS, _fetch(call, "delete", name)["id"])
    return Reply(204 if call.version >= 2 else 202)
