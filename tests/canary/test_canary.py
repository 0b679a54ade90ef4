"""A secret goes through each feature, and must come out in no output, log, lock or process list."""

import base64
import re
import subprocess
from pathlib import Path

import pytest

from berm.sandbox import Sandbox
from tests.plugins.conftest import toy  # noqa: F401
from tests.support.clouds import PROVIDER, eventually
from tests.support.proxy import DROP, Proxy, Reply

CANARY = "c4n4ry-s1ngs"
CASES = dict(re.findall(r"(?ms)^== (.*?)\n(.*?)(?=^==|\Z)", Path(__file__).with_name("cases.txt").read_text()))
VARIABLES = """
variable "secret" { sensitive = true }
variable "fleeting" { ephemeral = true }
"""
CHILD = """
variable "given" {
  type = string
  validation {
    condition     = !startswith(var.given, "refused")
    error_message = "${var.given} is refused."
  }
}
output "it" { value = { inner = var.given } }
"""
# The rest of OpenTofu's JSON formats hold sensitive values by definition, as `state pull` and `output -raw` do.
PLANNING = (
    "validate",
    "validate -json",
    "plan",
    "plan -json",
    "plan -concise",
    "plan -out=saved",
    "show saved",
    "graph",
)
READING = ("show", "state list", "output", "providers", "refresh", "plan -refresh-only", "plan -destroy")


def leaks(text):
    encoded = [base64.b64encode(b"x" * shift + CANARY.encode()).decode()[4:12] for shift in range(3)]
    pattern = "|".join(map(re.escape, ["c4n4ry", "yr4n4c", *encoded]))
    return sorted({line.strip()[:300] for line in text.splitlines() if re.search(pattern, line, re.I)})


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("cloud")) as running:
        yield running


def prepared(project):
    project.environment |= {"TF_VAR_secret": CANARY, "TF_VAR_fleeting": CANARY}
    return project.write(VARIABLES, "variables.tf")


@pytest.fixture
def site(project, sandbox):
    project.environment |= sandbox.environment()
    return prepared(project).write(PROVIDER, "versions.tf").write(CHILD, "child/main.tf")


def life_cycle(site):
    """Yields each run: all commands, with the secret changed halfway."""
    site.run("get")
    for command in (*PLANNING, "apply -auto-approve", *READING):
        yield site.run(*command.split(), code=None)
    for address in site.run("state", "list", code=None).stdout.split():
        yield site.run("state", "show", address)
    site.environment["TF_VAR_secret"] = f"{CANARY}-2"
    for command in (*PLANNING, "apply -auto-approve -json", "destroy -auto-approve"):
        yield site.run(*command.split(), code=None)


def assert_silent(runs, caplog):
    log = "\n".join(caplog.handler.format(record) for record in caplog.records if record.name.startswith("berm"))
    assert leaks("\n".join(run.stdout + run.stderr for run in runs)) == []
    assert leaks(log) == []


@pytest.mark.parametrize("name", CASES)
def test_configuration(site, caplog, name):
    runs = list(life_cycle(site.write(CASES[name])))
    applied = runs[len(PLANNING)]
    assert applied.code == name.endswith("fails"), applied.text
    assert_silent(runs, caplog)


ARGUMENTS = (
    *("S", "[S]", "{ (S) = S }", "S, S", "S, 1", '"a", S', "S, [S]", "[S], S", "[S], [S]", "{ a = 1 }, S", "S, S, S"),
    *("S, { (S) = 1 }", '"%d", S', '"(${S}"', '"(${S}", "a"', '"a", "/(${S}/", "a"', '"10.0.0.0/8", S', "S, 1, 1"),
    *('"a: *${S}"', '"${S},${S}"', '"%${S}"', '"2020-01-01T00:00:00Z", S', "[{ (S) = 1 }, [S]]", '"$${${S}}", {}'),
)


@pytest.mark.parametrize("secret", ["var.secret", "var.fleeting"])
def test_every_function(site, caplog, secret):
    names = site.run("metadata", "functions", "-json").json()["function_signatures"]
    calls = [
        f"{name}({re.sub(r'S', secret, arguments)})"
        for name in names
        if "::" not in name and name not in ("nonsensitive", "bcrypt")
        for arguments in ARGUMENTS
    ]
    site.write("\n".join(f"locals {{ a{n} = {call} }}" for n, call in enumerate(calls)))
    runs = [site.run("plan", "-json", code=1)]
    assert runs[0].stdout.count('"severity":"error"') > len(names)
    assert_silent(runs, caplog)


def test_a_function_keeps_the_mark(site, caplog):
    names = site.run("metadata", "functions", "-json").json()["function_signatures"]
    calls = [
        f"try({name}({arguments.replace('S', 'var.secret')}), 0)"
        for name in names
        if "::" not in name and name not in ("nonsensitive", "bcrypt")
        for arguments in ARGUMENTS
    ]
    assert_silent([site.write("").run("console", stdin="\n".join(calls))], caplog)


@pytest.mark.parametrize("expression", ["var.secret", "[var.fleeting]", "var.secret + 1"])
def test_console(site, caplog, expression):
    assert_silent([site.write("").run("console", stdin=expression, code=None)], caplog)


@pytest.mark.parametrize("type", ["number", "list(string)", "map(number)", "object({ a = string })"])
@pytest.mark.parametrize("value", [f'"{CANARY}"', f'{{ "{CANARY}" = "{CANARY}" }}', f'["{CANARY}"', CANARY])
def test_a_bad_value_for_a_variable(site, caplog, type, value):
    site.write(f'variable "it" {{\n sensitive = true\n type = {type}\n}}')
    runs = [site.run("plan", f"-var=it={value}", code=1), site.run("plan", "-json", code=1, TF_VAR_it=value)]
    if value.startswith(('"', "{")):  # a file that cannot be parsed does not tell which variable a line is for
        runs += [
            site.write(f"it = {value}\n", "terraform.tfvars").run("plan", *more, code=1) for more in ([], ["-json"])
        ]
    assert_silent(runs, caplog)


def test_a_test_file(site, caplog):
    site.write(CASES["values"]).write(
        """
        run "it" {
          assert {
            condition     = output.it == { a = var.secret }
            error_message = "It is ${var.secret}."
          }
        }
        run "next" {
          variables { secret = run.it.it }
          assert {
            condition     = terraform_data.it.triggers_replace == null
            error_message = "No."
          }
        }
        """,
        "it.tftest.hcl",
    )
    assert_silent([site.run("test", *more, code=1) for more in ([], ["-verbose"], ["-json"])], caplog)


@pytest.mark.parametrize("behave", ["well", "fail", "crash", "garble"])
def test_a_plugin(toy, caplog, behave):  # noqa: F811
    prepared(toy).write(f"""
        provider "toy" {{ label = "it" }}
        ephemeral "toy_token" "it" {{ name = var.secret }}
        resource "toy_thing" "it" {{
          name     = "it"
          behave   = "{behave}"
          secret   = ephemeral.toy_token.it.value
          anything = provider::toy::join("-", var.secret)
          one      = {{ port = 1, key = nonsensitive(var.secret) }}
        }}
    """)
    runs = [toy.apply(code=int(behave != "well")), toy.run("show"), toy.destroy("-json")]
    assert_silent(runs, caplog)


LOGINS = {
    "openstack": """
        provider "openstack" {
          auth_url = "URL/v3"
          password = var.secret
        }
        resource "openstack_networking_network_v2" "it" {}
    """,
    "kubermatic": """
        terraform {
          required_providers {
            kubermatic = { source = "kubermatic/kubermatic" }
          }
        }
        provider "kubermatic" {
          host  = "URL"
          token = var.secret
        }
        resource "kubermatic_project" "it" { name = "it" }
    """,
    "http": f"""
        terraform {{
          backend "http" {{
            address   = "URL/state"
            username  = "me"
            password  = "{CANARY}"
            retry_max = 0
          }}
        }}
    """,
}


@pytest.mark.parametrize("name", LOGINS)
def test_a_server_that_repeats_the_credentials(site, caplog, name):
    if name != "openstack":
        site.write("", "versions.tf")
    with Proxy() as server:
        server.tamper = lambda request, _: Reply.of(403, {"error": {"message": f"{request.headers} {request.body}"}})
        site.write(LOGINS[name].replace("URL", server.url))
        runs = [site.run("init", code=None), site.apply(code=1), site.apply("-json", code=1)]
    assert leaks(str(server.requests))
    assert_silent(runs, caplog)


def test_a_passphrase(site, caplog):
    site.write("""
        terraform {
          encryption {
            key_provider "pbkdf2" "it" {
              passphrase = "${var.secret} and more"
              iterations = 200000
            }
            method "aes_gcm" "it" { keys = key_provider.pbkdf2.it }
            state { method = method.aes_gcm.it }
          }
        }
        resource "terraform_data" "it" { input = var.secret }
    """)
    runs = [site.apply(), site.run("plan", code=1, TF_VAR_secret=f"{CANARY}-2")]
    assert leaks(site.state_path.read_text()) == []
    assert_silent(runs, caplog)


def test_a_crash_with_its_lock_its_processes_and_its_logs(site, caplog):
    site.write(CASES["a server"] + CASES["descriptions and tags"])
    log, seen = site.directory / "debug.log", []

    def tamper(request, forward):
        reply = forward()
        if not request.matches("POST", "/servers"):
            return reply
        seen.append(subprocess.check_output(["ps", "-ww", "-o", "args", "-p", str(process.pid)], text=True))
        seen.append((site.directory / ".terraform.tfstate.lock.info").read_text())
        seen.append(site.run("plan", code=1).text)
        process.kill()
        return DROP

    with Proxy() as proxy:
        proxy.tamper = tamper
        variables = {"HTTP_PROXY": proxy.url, "TF_LOG": "debug", "OS_DEBUG": "1", "TF_LOG_PATH": str(log)}
        process = site.start("apply", "-auto-approve", **variables)
        seen.append(process.communicate()[0])
    assert len(seen) == 4 and "/flavors" in log.read_text()
    shown = "\n".join([*seen, log.read_text()])
    assert leaks(shown) == [] and site.environment["OS_PASSWORD"] not in shown
    runs = [site.apply(), site.destroy()]
    assert "Recovered an interrupted apply" in runs[0].text
    assert_silent(runs, caplog)


def test_a_secret_command_is_in_no_process_list(site):
    command = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done # ${var.secret}"
    site.write(f'resource "terraform_data" "it" {{\nprovisioner "local-exec" {{ command = "{command}" }}\n}}')
    process, file = site.start("apply", "-auto-approve"), site.directory / "pid"
    try:
        pid = eventually(lambda: file.exists() and file.read_text().strip())
        shown = subprocess.check_output(["ps", "-ww", "-o", "args", "-p", pid], text=True)
    finally:
        (site.directory / "go").touch()
        process.communicate()
    assert leaks(shown) == []
