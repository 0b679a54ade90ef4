"""Which functions exist, and what they take from the run."""

import base64
import json
import re
import subprocess
import sys
from datetime import UTC, datetime

import bcrypt
import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from berm.functions import Functions, lookup_function
from berm.hcl import FunctionError
from berm.values import EPHEMERAL, NUMBER, SENSITIVE, STRING, Marked, Null, Object, Tuple, Unknown, type_to_json
from tests.support.expressions import evaluate


@pytest.fixture
def applying(tmp_path):
    return Functions(tmp_path, {}, plan_time="2030-01-02T03:04:05Z", applying=True)


def test_signatures_are_those_of_tofu(tofu, applying):
    listed = json.loads(subprocess.check_output([tofu, "metadata", "functions", "-json"]))["function_signatures"]
    names = {name for name in listed if name.removeprefix("core::") not in ("try", "can")}
    unlisted = {name.removeprefix("core::") for name in set(applying.names()) - names if "provider::" not in name}
    assert unlisted == {"list", "map"}
    for name in names:
        function, variadic = applying.get(name), listed[name].get("variadic_parameter")
        parameters = listed[name].get("parameters", []) + [variadic] * bool(variadic)
        ours = [*function.parameter_names, *filter(None, [function.variadic_name])]
        assert ours == [parameter["name"] for parameter in parameters], name
        assert [type_to_json(takes.type) for takes in function.parameters] == [each["type"] for each in parameters]


def test_lookup_gives_only_what_needs_no_run():
    assert lookup_function("core::upper").call(["a"]) == "A"
    for name in "file", "templatestring", "uuid", "plantimestamp", "type", "builtin", "core::core::upper":
        assert lookup_function(name) is None


def test_everyday_functions_import_no_heavy_library():
    script = """
import sys
from berm.functions import lookup_function
lookup_function("length").call(["ascii"]), lookup_function("replace").call(["a", "b", "c"])
lookup_function("md5"), lookup_function("format"), lookup_function("yamlencode")
print(sorted({"re2", "regex", "yaml", "cryptography", "bcrypt", "berm.functions.dates"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_type_is_only_in_the_console_and_plantimestamp_never(tmp_path, applying):
    console = Functions(tmp_path, {}, plan_time=None, applying=True, console=True)
    assert set(console.names()) - set(applying.names()) == {"type", "core::type"}
    assert (applying.get("type"), console.get("plantimestamp")) == (None, None)


def test_plantimestamp(tmp_path, applying):
    assert applying.get("plantimestamp").call([]) == "2030-01-02T03:04:05Z"
    assert Functions(tmp_path, {}, plan_time=None, applying=False).get("plantimestamp").call([]) == Unknown(STRING)


def test_timestamp_and_uuid_while_applying(applying):
    before = datetime.now(UTC).replace(microsecond=0)
    assert before <= datetime.fromisoformat(applying.get("timestamp").call([])) <= datetime.now(UTC)
    identifiers = evaluate("[for _ in [1, 2] : uuid()]", applying.get)
    assert len(set(identifiers)) == 2
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", identifiers[0])


def test_a_template_that_calls_uuid_is_rendered_for_each_instance(applying):
    assert len(set(evaluate('[for a in ["x"] : [for _ in [1, 2, 3] : "${a}${uuid()}"]][0]', applying.get))) == 3
    assert len(set(evaluate('[for _ in [1, 2, 3] : templatestring("$${uuid()}", {})]', applying.get))) == 3


def test_bcrypt(applying):
    hashed = applying.get("bcrypt").call(["pässword", 4])
    assert hashed.startswith("$2a$04$")
    assert bcrypt.checkpw("pässword".encode(), hashed.encode())
    assert applying.get("bcrypt").call(["a", 0]).startswith("$2a$10$")
    for arguments, message in (["a" * 73], "72 bytes"), (["a", 32], "31"), (["a", 4, 4], "two arguments"):
        with pytest.raises(FunctionError, match=message):
            applying.get("bcrypt").call(arguments)


def test_rsadecrypt():
    key, other = (rsa.generate_private_key(65537, 1024) for _ in range(2))
    ciphertext = base64.b64encode(key.public_key().encrypt("pä".encode(), padding.PKCS1v15())).decode()

    def decrypt(key, form):
        return lookup_function("rsadecrypt").call(
            [ciphertext, key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()]
        )

    for form in PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8, PrivateFormat.OpenSSH:
        assert decrypt(key, form) == "pä"
    with pytest.raises(FunctionError, match="not made for this key"):
        decrypt(other, PrivateFormat.PKCS8)


def test_paths_start_from_the_base_folder_or_home(tmp_path, monkeypatch):
    base = tmp_path / "odd [name] {a,b}"
    base.mkdir()
    (base / "a.txt").write_text("base")
    (tmp_path / "a.txt").write_text("home")
    monkeypatch.chdir(tmp_path)
    functions = Functions(base, {"HOME": str(tmp_path)}, plan_time=None, applying=False)
    found = evaluate(
        '[file("a.txt"), file("~/a.txt"), abspath("x"), pathexpand("~"), fileset(".", "*")]', functions.get
    )
    assert found == ("base", "home", str(base / "x"), str(tmp_path), ("a.txt",))


def test_fileset_follows_links_but_not_in_circles(tmp_path, applying):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/a").touch()
    (tmp_path / "real/up").symlink_to("..")
    (tmp_path / "link").symlink_to("real")
    assert applying.get("fileset").call([".", "**/a"]) == ("link/a", "real/a")


def test_fileexists_refuses_a_folder(applying):
    with pytest.raises(FunctionError, match="is a directory"):
        applying.get("fileexists").call(["."])


def test_ephemeral_marks():
    both = Marked(1, EPHEMERAL | SENSITIVE)
    assert lookup_function("upper").call([Marked("a", EPHEMERAL)]) == Marked("A", EPHEMERAL)
    assert lookup_function("nonsensitive").call([both]) == Marked(1, EPHEMERAL)
    mixed = Object(kept="a", inner=Tuple([both, Marked(Unknown(STRING), EPHEMERAL)]))
    expected = {"kept": "a", "inner": (Marked(Null(NUMBER), SENSITIVE), Unknown(STRING))}
    assert lookup_function("ephemeralasnull").call([mixed]) == expected
    with pytest.raises(FunctionError, match=r"cannot convert \(ephemeral value\) to number"):
        lookup_function("tonumber").call([Marked("secret", EPHEMERAL)])
