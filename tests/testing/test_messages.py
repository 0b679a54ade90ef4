import pytest

SECRETS = """
variable "secret" {
  default   = "hunter2"
  sensitive = true
}
variable "size" { default = 1 }
output "secret" {
  value     = var.secret
  sensitive = true
}
"""


def failing(condition, message="wrong"):
    return f'assert {{\ncondition = {condition}\nerror_message = "{message}"\n}}'


@pytest.mark.parametrize(
    "body",
    [
        failing('var.secret == "x"'),
        failing('[output.secret] == ["x"]', "${output.secret}"),
        failing('run.first.secret == "x"'),
        "variables { size = var.secret + 1 }",
        "variables { size = tonumber(run.first.secret) }",
    ],
)
@pytest.mark.parametrize("flag", ["-verbose", "-json"])
def test_a_failure_shows_no_secret(project, body, flag):
    project.write(SECRETS).write(f'run "first" {{}}\nrun "second" {{\n{body}\n}}', "a.tftest.hcl")
    output = project.run("test", flag, code=1).text
    assert "1 passed, 1 failed" in output
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (failing("output.secrt == 1"), 'Did you mean "secret"?'),
        (failing("run.frist.secret == 1"), 'Did you mean "first"?'),
        (failing("var.absent == 1"), "Nothing gives var.absent a value"),
        (failing("length(run) == 1"), 'A name must follow "run"'),
        (failing("var.size"), "Invalid condition result"),
        ("variables { size = local.size }", "Only var.NAME and run.NAME"),
        ('module { source = "./absent" }', "The folder absent cannot be read"),
    ],
)
def test_a_mistake_is_explained(project, body, message):
    project.write(SECRETS).write(f'run "first" {{}}\nrun "second" {{\n{body}\n}}', "a.tftest.hcl")
    assert message in project.run("test", code=1).text


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf"])
def test_a_file_saved_on_windows_runs(project, prefix):
    project.write(SECRETS)
    (project.directory / "a.tftest.hcl").write_bytes(prefix + b'run "a" {\r\n  command = plan\r\n}')
    assert "1 passed" in project.run("test").text


def test_mocks_in_json_syntax(project):
    project.write('resource "openstack_networking_network_v2" "a" {}')
    project.write(
        """{
          "mock_provider": {"openstack": {
            "mock_resource": {"openstack_networking_network_v2": {"defaults": {"mtu": 7}}}
          }},
          "run": {"a": {"assert": {
            "condition": "${openstack_networking_network_v2.a.mtu == 7}", "error_message": "wrong"
          }}}
        }""",
        "a.tftest.json",
    )
    assert "1 passed" in project.run("test").text
