"""Each backend's own settings, seen at the server."""

import gzip
import json
import subprocess
import sys
from hashlib import md5
from pathlib import Path

import pytest

from berm.api.surroundings import surroundings
from berm.state.backends import open_backend
from berm.state.backends.settings import SCHEMAS
from berm.state.storage import Denied
from tests.backends import servers
from tests.backends.gitlab import GitLab
from tests.backends.places import Place, http, listed
from tests.state.test_encryption import BOTH, SECRET, STACK, encrypt
from tests.support.certificates import Authority

ONE = 'resource "terraform_data" "a" {}'
S3 = {"bucket": "b", "key": "k", "region": "r", "access_key": "a", "secret_key": "s"}
S3 |= {"endpoints": {"s3": "http://127.0.0.1:9"}}
HTTP = {"address": "http://127.0.0.1:9/state"}


@pytest.mark.parametrize(
    ("type", "settings", "cause"),
    [
        ("gcs", {}, "init -migrate-state"),
        ("http", {}, 'needs "address"'),
        ("http", {"address": "ftp://hunter2@here"}, "HTTP or HTTPS"),
        ("http", HTTP | {"adress": ""}, 'Did you mean "address"'),
        ("http", HTTP | {"retry_max": 1.5}, "whole number"),
        ("http", HTTP | {"lock_address": HTTP["address"]}, "need each other"),
        ("http", HTTP | {"lock_method": "GET /"}, "HTTP method"),
        ("http", HTTP | {"headers": {"A": "hunter2\r\nB: c"}}, "printable ASCII"),
        ("http", HTTP | {"headers": {"Content-MD5": "x"}}, "sets the header"),
        ("pg", {"conn_str": "postgres://u:hunter2@[/db"}, "postgres:// URL"),
        ("s3", S3 | {"bucket": ""}, 'needs "bucket"'),
        ("s3", S3 | {"region": None}, 'needs "region"'),
        ("s3", S3 | {"key": "/k"}, "slash"),
        ("s3", S3 | {"endpoints": {"sso": "x"}}, 'no setting "sso"'),
        ("s3", S3 | {"endpoint": "x"}, "cannot both be set"),
        ("s3", S3 | {"secret_key": None}, "need each other"),
        ("s3", S3 | {"kms_key_id": "k"}, 'without "encrypt"'),
        ("s3", S3 | {"encrypt": True, "sse_customer_key": "hunter2"}, "32 bytes"),
        ("s3", S3 | {"shared_config_files": ["a", "b"]}, "reads one file"),
        ("s3", S3 | {"retry_mode": "eager"}, "adaptive"),
        ("s3", S3 | {"assume_role": {"role_arn": "r", "duration": "soon"}}, "duration"),
        ("s3", S3 | {"access_key": None, "secret_key": None}, "no AWS credentials"),
        ("s3", S3 | {"profile": "absent"}, "absent"),
        ("swift", {}, 'needs "container"'),
        ("swift", {"container": "c", "expire_after": "never"}, "duration"),
        ("swift", {"container": "c", "swauth": True}, "not supported"),
        ("swift", {"container": "c"}, "No cloud is named"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, type, settings, cause):
    project = Place(tmp_path, type, settings, {}).checkout(ONE, init=False)
    text = project.run("init", code=1).text
    assert cause in text and "hunter2" not in text
    assert not (project.directory / ".terraform/terraform.tfstate").exists()


@pytest.mark.parametrize("kind", ["http", "pg", "s3"])
def test_every_setting_of_tofu_is_known(make_place, tofu, kind):
    project = make_place(kind).checkout(ONE, tofu)
    theirs = json.loads((project.directory / ".terraform/terraform.tfstate").read_text())["backend"]["config"]
    assert theirs.keys() == SCHEMAS[kind].attributes.keys()


def test_a_local_run_imports_no_backends_library(project):
    program = "import berm, sys; berm.Workspace().apply(); print({'botocore', 'psycopg', 'urllib3'} & set(sys.modules))"
    folder = project.write(ONE).directory
    assert subprocess.check_output([sys.executable, "-c", program], cwd=folder, env=project.environment) == b"set()\n"


def test_a_removed_setting_needs_init_and_a_new_password_no_migration(make_place, gitlab):
    place = make_place("http")
    password = place.environment.pop("TF_HTTP_PASSWORD")
    project = place.checkout(ONE, init=False).write(f'password = "{password}"\nheaders = {{ A = "b" }}', "login.hcl")
    assert "answered 401" in project.run("init", code=1).text
    project.run("init", "-backend-config=login.hcl")
    project.apply()
    assert gitlab.requests[-1][2]["A"] == "b"
    project.run("init", f"-backend-config=password={password}", '-backend-config=headers={ A = "c" }')
    assert listed(project) == ["terraform_data.a"] and gitlab.requests[-1][2]["A"] == "c"
    assert (project.directory / ".terraform/terraform.tfstate").stat().st_mode & 0o777 == 0o600
    del place.settings["retry_max"]
    assert "Backend initialization required" in project.write(place.block, "backend.tf").run("plan", code=1).text


def test_http_from_variables_with_retries(tmp_path, gitlab):
    _, settings, environment = http(gitlab.server_port, "state")
    settings |= {"retry_max": 2, "retry_wait_max": 0}
    environment |= {f"TF_HTTP_{name.upper()}": str(value) for name, value in settings.items()}
    project = Place(tmp_path, "http", {}, environment).checkout(ONE)
    gitlab.failures = 2
    project.apply()
    gitlab.failures = 3
    assert "answered 503" in project.run("plan", code=1).text
    assert gitlab.versions["state"] and not gitlab.locks


def test_http_with_certificates(tmp_path):
    authority = Authority(tmp_path)
    with GitLab(authority.server_context(wants_client_certificate=True)) as server:
        type, settings, environment = http(server.server_port, "state")
        settings = json.loads(json.dumps(settings).replace("http:", "https:"))
        settings["client_certificate_pem"] = (tmp_path / "client.pem").read_text()
        settings["client_private_key_pem"] = (tmp_path / "client.key").read_text()
        untrusting = Place(tmp_path / "a", type, settings, environment).checkout(init=False)
        assert "certificate verify failed" in untrusting.run("init", code=1).text
        for trust in {"skip_cert_verification": True}, {"client_ca_certificate_pem": (tmp_path / "ca.pem").read_text()}:
            Place(tmp_path / next(iter(trust)), type, settings | trust, environment).checkout(ONE).apply()
        assert len(server.versions["state"]) == 1


def test_pg_with_odd_names_and_a_role_that_may_create_nothing(make_place, postgres, tofu):
    place = make_place("pg")
    schema = place.settings["schema_name"]
    place.settings |= {"table_name": 'odd "%s" $1', "index_name": "{index}"}
    place.checkout(ONE, tofu).apply()
    servers.sql(
        postgres,
        f"CREATE ROLE {schema} LOGIN PASSWORD '{servers.PG_PASSWORD}'",
        f"GRANT USAGE ON SCHEMA {schema} TO {schema}; GRANT ALL ON ALL TABLES IN SCHEMA {schema} TO {schema}",
        f"GRANT USAGE ON public.global_states_id_seq TO {schema}",
    )
    place.settings["conn_str"] = place.settings["conn_str"].replace("berm@", f"{schema}@")
    assert "uploaded snapshots instead" in place.checkout(ONE.replace("{}", "{ input = 1 }")).apply().text
    place.checkout(ONE.replace("{}", "{ input = 1 }")).assert_no_changes()


def test_pg_insists_on_tls_and_creates_nothing_when_told(make_place):
    place = make_place("pg")
    assert "does not exist" in place.checkout(init=False).run("init", code=1, PG_SKIP_SCHEMA_CREATION="true").text
    assert "does not exist" in place.checkout(init=False).run("init", code=1, PG_SKIP_TABLE_CREATION="1").text
    place.settings["conn_str"] = place.settings["conn_str"].partition("?")[0]
    assert "SSL" in place.checkout(init=False).run("init", code=1).text


def test_s3_keys_tags_and_digest(make_place, seaweed, moto):
    place = make_place("dynamodb")
    place.settings |= {"use_lockfile": True, "workspace_key_prefix": "team/spaces", "state_tags": {"a b": "c"}}
    project = place.checkout(ONE)
    project.apply(TF_WORKSPACE="blue")
    s3, key = servers.aws("s3", seaweed), f"team/spaces/blue/{place.settings['key']}"
    assert s3.get_object_tagging(Bucket="states", Key=key)["TagSet"] == [{"Key": "a b", "Value": "c"}]
    assert [item["Key"] for item in s3.list_objects_v2(Bucket="states", Prefix=key)["Contents"]] == [key]
    digest = servers.aws("dynamodb", moto).get_item(TableName="locks", Key={"LockID": {"S": f"states/{key}-md5"}})
    assert digest["Item"]["Digest"]["S"] == md5(s3.get_object(Bucket="states", Key=key)["Body"].read()).hexdigest()
    s3.put_object(Bucket="states", Key=key, Body=b'{"version": 4}')
    assert "does not match its digest" in project.run("plan", code=1, TF_WORKSPACE="blue").text


def test_s3_for_a_user_who_may_write_only_the_peers_keys(make_place, hold):
    place = make_place("s3")
    place.settings |= {"key": "narrow.tfstate", "profile": "ci", "skip_s3_checksum": True}
    login = "[ci]\naws_access_key_id = narrow\naws_secret_access_key = not-a-real-secret\n"
    project, watcher = (place.checkout(init=False).write(login, ".aws/credentials") for _ in range(2))
    project.run("init")
    watcher.run("init")
    process = hold(project)
    servers.until(lambda: "terraform_data.held" in watcher.run("state", "list", code=None).stdout)
    (project.directory / "go").touch()
    assert "The backend refused the journal" in process.stdout.read() and process.wait() == 0
    assert len(listed(watcher)) == 3


def test_s3_with_a_customer_key(make_place, seaweed, tofu):
    place = make_place("s3")
    place.settings |= {"encrypt": True, "sse_customer_key": "a" * 43 + "="}
    place.checkout(ONE).apply()
    place.checkout(ONE, tofu).assert_no_changes()
    with pytest.raises(Exception, match="GetObject"):
        servers.aws("s3", seaweed).get_object(Bucket="states", Key=place.settings["key"])


@pytest.mark.parametrize("how", ["assume_role", "assume_role_with_web_identity"])
def test_s3_roles_and_accounts(make_place, moto, how):
    """moto files each bucket under an account, and gives an assumed role that of its ARN."""
    place, url = make_place("s3"), f"http://127.0.0.1:{moto}"
    role = {"role_arn": "arn:aws:iam::111122223333:role/deployer", "duration": "1h", "session_name": "ci"}
    place.settings |= {"endpoints": {"s3": url, "sts": url}, "bucket": "roles", "encrypt": True, "acl": "private"}
    place.settings |= {"allowed_account_ids": ["111122223333"]}
    servers.aws("s3", moto).create_bucket(Bucket="roles")
    assert "rules out" in place.checkout(init=False).run("init", code=1).text
    place.settings[how] = role | ({"web_identity_token": "token"} if "web" in how else {"tags": {"a": "b"}})
    place.checkout(ONE).apply()
    stored = servers.aws("s3", moto).head_object(Bucket="roles", Key=place.settings["key"])
    assert stored["ServerSideEncryption"] == "AES256"


def test_swift_has_the_layout_of_terraform_1_2(make_place, hold):
    place = make_place("swift")
    container, account = place.settings["container"], surroundings(Path(), place.environment).object_store({})
    place.settings |= {"archive_container": f"{container}-archive", "expire_after": "2d", "state_name": "main.tf"}
    place.settings |= {"user_name": place.environment.pop("OS_USERNAME")}
    project = place.checkout(ONE)
    project.run("workspace", "new", "blue")
    project.apply()

    def get(name):
        return account.send("GET", f"{container}{name}", {}, None)

    process = hold(project)
    assert json.loads(get("/env-blue/main.tf.lock").body)["Path"] == "env-blue/main.tf.lock"
    (project.directory / "go").touch()
    assert process.wait() == 0
    assert get("").body.split() == [b"env-blue/main.tf"] and "X-Delete-At" in get("/env-blue/main.tf").headers
    assert len(get("-archive").body.split()) == 2
    project.run("workspace", "select", "default")
    project.run("workspace", "delete", "-force", "blue")
    assert project.run("workspace", "list").stdout.split() == ["*", "default"]


def test_nothing_reaches_a_backend_in_the_clear(make_place, postgres, hold):
    place = make_place("pg")
    project = encrypt(place.checkout().write(STACK, "stack.tf"), BOTH)
    for size in (2, 3):
        project.apply(f"-var=size={size}")
    hold(project)
    schema = place.settings["schema_name"]
    rows = servers.sql(
        postgres, f"SELECT name, data::bytea FROM {schema}.states UNION SELECT key, data FROM {schema}.states_berm"
    )
    stored = {key: gzip.decompress(data) if key.endswith(".gz") else data for key, data in rows}
    assert stored.keys() >= {"default", "journal", "history.1.gz"}
    assert [key for key, data in stored.items() if SECRET.encode() in data or b"terraform_data" in data] == []


def test_no_value_or_login_reaches_the_log(place, caplog):
    project = place.checkout(f'resource "terraform_data" "a" {{ input = {{ name = sensitive("{SECRET}") }} }}')
    project.apply()
    project.run("plan")
    logins = [value for name, value in place.environment.items() if "PASSWORD" in name or "SECRET" in name]
    assert [secret for secret in (SECRET, *logins) if len(secret) > 8 and secret in caplog.text] == []


def test_s3_for_a_user_who_may_not_delete(make_place, monkeypatch):
    def refuse(bucket, key):
        raise Denied(key)

    monkeypatch.setattr("berm.state.backends.s3._Bucket.remove", refuse)
    project = make_place("dynamodb").checkout(STACK)
    for size in (1, 2):
        assert "Warning" not in project.apply(f"-var=size={size}").text


def test_files_with_a_byte_order_mark_and_crlf(make_place, gitlab):
    def as_on_windows(data):
        return b"\xef\xbb\xbf" + data.strip().replace(b"\n", b"\r\n")

    place = make_place("http")
    login = f'# the login\nusername = "{place.settings.pop("username")}"\n'
    project = encrypt(place.checkout(STACK, init=False), BOTH)
    (project.directory / "login.hcl").write_bytes(as_on_windows(login.encode()))
    project.run("init", "-backend-config=login.hcl")
    project.apply()
    remembered, (versions,) = project.directory / ".terraform/terraform.tfstate", gitlab.versions.values()
    remembered.write_bytes(as_on_windows(remembered.read_bytes()))
    versions[1] = as_on_windows(json.dumps(json.loads(versions[1]), indent=2).encode())
    project.assert_no_changes()


def test_pg_servers_that_are_named_by_address_alone_are_told_apart(tmp_path):
    """A migration skips a state whose name stays the same. Nothing connects here."""
    places = ({"conn_str": f"hostaddr=127.0.0.{last} dbname=states"} for last in (1, 2))
    first, second = (open_backend("pg", each, surroundings(tmp_path, {})).storage("default") for each in places)
    assert first.name != second.name
