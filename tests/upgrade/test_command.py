import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from berm.diagnostics import BermError
from berm.upgrade import propose, write, writing

OLD, NEW = 'variable "a" {\n  type = "string"\n}\n', 'variable "a" {\n  type = string\n}\n'


def no_schemas(*_):
    return None


def texts(project):
    return {path.name: path.read_text() for path in project.directory.iterdir() if path.is_file()}


@pytest.mark.parametrize(("stdin", "said"), [("no\n", "Upgrade cancelled"), ("", "Approval is required")])
def test_nothing_is_written_without_approval(project, stdin, said):
    result = project.write(OLD).run("upgrade", stdin=stdin, code=1)
    assert '-  type = "string"\n+  type = string\n' in result.stdout
    assert said in result.text
    assert texts(project) == {"main.tf": OLD}


def test_the_old_text_and_older_backups_are_kept(project):
    project.write(OLD).write("mine", "main.tf.backup")
    (project.directory / "main.tf").chmod(0o640)
    project.run("upgrade", stdin="yes\n")
    assert texts(project) == {"main.tf": NEW, "main.tf.backup": "mine", "main.tf.1.backup": OLD}
    assert {(project.directory / name).stat().st_mode & 0o777 for name in ("main.tf", "main.tf.1.backup")} == {0o640}


def test_a_link_stays_a_link(project):
    project.write(OLD, "common/a.tf")
    (project.directory / "a.tf").symlink_to("common/a.tf")
    project.run("upgrade", "-auto-approve")
    assert ((project.directory / "a.tf").is_symlink(), texts(project)["a.tf"]) == (True, NEW)


def test_a_file_of_values_elsewhere(project):
    project.write(OLD).write('a {\n  b = "${c d}"\n}\n', "env/cluster.tf")
    project.run("upgrade", "-auto-approve", "-var-file=env/cluster.tf")
    assert (project.directory / "env/cluster.tf").read_text() == 'a = {\n  b = "$${c d}"\n}\n'


def test_a_map_that_no_longer_merges_with_its_default_is_named(project):
    project.write('variable "m" { default { a = 1, b = 2 } }').write("m = { a = 3 }", "terraform.tfvars")
    assert "terraform.tfvars:1: Keys of the default are lost" in project.run("upgrade", "-auto-approve").text


def test_an_edit_made_at_the_prompt_is_not_overwritten(project):
    proposal = propose(project.write(OLD).directory, no_schemas)
    project.write(OLD + "# more\n")
    with pytest.raises(BermError, match="changed meanwhile"):
        write(proposal)
    assert texts(project) == {"main.tf": OLD + "# more\n"}


def test_a_failed_write_undoes_the_others(project, monkeypatch):
    def swap_in(path, *rest):
        if path.name == "z.tf":
            raise OSError(28, os.strerror(28), str(path))
        return real(path, *rest)

    real = writing.swap_in
    monkeypatch.setattr(writing, "swap_in", swap_in)
    project.write(OLD).write(OLD.replace('"a"', '"z"'), "z.tf")
    assert "No space left" in project.run("upgrade", "-auto-approve", code=1).text
    assert texts(project)["main.tf"] == OLD


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('output "a" {\n  value = "${var.a +}"\n}', "z.tf line 2"),
        ('output "a" {\n  value = [1\n', "z.tf line 3"),
        ("a = " + "[" * 5000, "Nesting too deep"),
        ('a = "${' + "(" * 5000, "Nesting too deep"),
        ('# a\routput "a" {}\r', "bare carriage return"),
        ('locals {\n  "a b" = 1\n}', "would still not parse"),
    ],
    ids=range(6),
)
def test_one_unreadable_file_stops_everything(project, text, said):
    project.write(OLD).write(text, "z.tf")
    assert said in project.run("upgrade", "-auto-approve", code=1).text
    assert (texts(project)["main.tf"], len(texts(project))) == (OLD, 2)


def test_a_second_root_whose_module_was_upgraded_with_the_first(project):
    project.write('locals { a = ["x"] }\noutput "a" { value = local.a }', "shared/main.tf")
    project.write('module "m" { source = "./shared" }\noutput "a" { value = ["${module.m.a}"] }')
    project.run("upgrade", "-auto-approve")
    project.apply()
    assert project.outputs() == {"a": ["x"]}


def test_kinds_are_followed_through_a_long_chain_and_a_cycle(project):
    chain = "".join(f'l{n + 1} = "${{local.l{n}}}"\n' for n in range(3000))
    cycle = 'm = { k = "${lookup(local.m, "k") / 2}" }\n'
    project.write(f'output "a" {{ value = ["${{local.l3000}}"] }}\nlocals {{\nl0 = [1]\n{chain}{cycle}}}')
    (rewrite,) = propose(project.directory, no_schemas).rewrites
    assert rewrite.after.startswith('output "a" { value = local.l3000 }')


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("heredoc", "value"),
    [
        ('<<E\n a"\\\nE', ' a"\\\n'),
        ("<<-E\n  a\n   b\n  E", "a\n b\n"),
        ("<<-E\n    a\n  E", "  a\n"),
        ("<<-E\n  a\n\n  b\n  E", "  a\n\n  b\n"),
        ("<<-E\n  a\n  \n  E", "a\n\n"),
    ],
)
def test_a_heredoc_keeps_its_value(project, newline, heredoc, value):
    text = f'variable "a" {{\ntype = "string"\ndefault = {heredoc}\n}}\n'
    text += f'output "a" {{\nvalue = ["${{var.a}}", {heredoc}\n]\n}}'
    (project.directory / "main.tf").write_text(text, newline=newline)
    project.run("upgrade", "-auto-approve")
    project.apply()
    assert project.outputs() == {"a": [value, value]}
    assert "Nothing to upgrade" in project.run("upgrade").text


@pytest.mark.parametrize(("text", "code"), [('a {\n  b = "hunter2"\n}\n"c" = "hunter2",\n', 0), ('a = "hunter2" ]', 1)])
def test_no_value_of_a_variables_file_is_shown(project, text, code):
    result = project.write(OLD).write(text, "terraform.tfvars").run("upgrade", "-auto-approve", code=code)
    assert ("terraform.tfvars" in result.text, "hunter2" in result.text) == (True, False)
    assert code or '-a {\n+a = {\n@@ -4 +4 @@\n-"c" = ...\n+c = ...\n' in result.stdout


@pytest.mark.parametrize(("value", "name"), [('"${var.a}"', "external_network_id"), ("var.a", "external_gateway")])
def test_a_retired_argument_is_renamed_only_in_an_old_file(project, value, name):
    project.write(f'resource "openstack_networking_router_v2" "a" {{ external_gateway = {value} }}')
    project.run("upgrade", "-auto-approve")
    assert f"{{ {name} = var.a }}" in texts(project)["main.tf"]


def test_an_empty_folder(project):
    assert "No configuration files" in project.run("upgrade", code=1).text


@pytest.mark.parametrize(
    "text",
    [
        OLD,
        'variable "count" {}',
        'variable "a" {\n  default {\n    b = 1\n  }\n}',
        'locals {\n  "a" = 1\n}',
        'output "a" { value = "${list("a")}" }',
        'terraform { required_version = "~> 0.11.0" }',
        'resource "openstack_compute" "a" {}',
        'resource "openstack_networking_port_v2" "a" {\n  network_id = "a"\n  fixed_ip = {}\n}',
        'resource "terraform_data" "a" { count = 1 }\noutput "a" { value = "${terraform_data.a.id}" }',
    ],
)
@pytest.mark.parametrize("command", ["validate", "plan"])
def test_errors_point_to_the_command(project, text, command):
    assert "berm upgrade" in project.write(text).run(command, code=1).text


def test_other_errors_do_not(project):
    assert "berm upgrade" not in project.write('output "a" { value = var.b }').run("validate", code=1).text


_GAPS = st.sampled_from([" ", "\n", " # c,\n", " /* c */ ", "\n\n  "])
_LEAVES = st.sampled_from(
    ["1", "true", '"a"', '"${var.a / 2}"', '"$$ %{ ${list()}"', '"${map("a",\n1\n,"b", 2 +\n3)}"', "<<E\n x\nE\n"]
)


def _items(values):
    item = st.tuples(st.sampled_from(["a", '"b"', "c"]), _GAPS, st.just("="), _GAPS, values, st.sampled_from(["", ","]))
    return st.lists(st.tuples(item.map("".join), _GAPS).map("".join), max_size=3).map(lambda x: "{" + "".join(x) + "}")


_VALUES = st.recursive(
    _LEAVES, lambda inner: _items(inner) | st.lists(inner, max_size=2).map(lambda x: f"[{','.join(x)}]"), max_leaves=6
)


@settings(max_examples=300)
@given(st.sampled_from(["locals", 'resource "a_b" "c"', 'module "m"']), _GAPS, _items(_VALUES))
def test_any_layout_parses_afterwards_and_keeps_its_comments(tmp_path_factory, header, gap, body):
    folder = tmp_path_factory.mktemp("layout")
    (folder / "main.tf").write_text(text := OLD + header + gap + body)
    (rewrite,) = propose(folder, no_schemas).rewrites
    assert [rewrite.after.count(each) for each in ("# c,", "/* c */")] >= [text.count(e) for e in ("# c,", "/* c */")]
    (folder / "main.tf").write_text(rewrite.after)
    assert propose(folder, no_schemas).rewrites == []
