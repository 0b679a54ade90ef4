import json
import shutil

import pytest

from berm.addresses import BUILTIN_PROVIDER, ResourceName
from berm.config import EarlyEvaluator, ProviderName, load_config, load_module, provider_source
from berm.config.loader import MAX_DEPTH
from berm.diagnostics import BermError
from berm.hcl import constant
from berm.schema import AttributeSchema, BlockSchema, Decoder
from berm.values import STRING, Key, to_plain

WEB = ResourceName("managed", "a_server", "web")


def arguments(body):
    return {name: to_plain(constant(each.expression)) for name, each in body.content({}).attributes.items()}


def test_an_empty_folder_is_an_empty_module(load):
    loaded = load({})
    assert (loaded.root.module.directory, loaded.root.module.resources, loaded.sources) == (".", {}, {})


def test_a_resource(load):
    resource = load("""
        resource "a_server" "web" {
          count      = 2
          provider   = b.west
          depends_on = ["module.net"]
          name       = "web"
          _ { count = 7 }
          lifecycle {
            prevent_destroy = true
            ignore_changes  = [tags["a"], network[0].name]
          }
          provisioner "file" {
            on_failure = continue
            source     = "x"
          }
        }""").root.module.resources[WEB]
    assert arguments(resource.body) == {"name": "web", "count": 7}
    assert resource.body.content({}).blocks == []
    assert (resource.repetition.kind, constant(resource.repetition.expression)) == ("count", 2)
    assert resource.provider.provider == ProviderName("b", "west")
    assert [(each.root, each.steps[0].key, each.range.line) for each in resource.depends_on] == [("module", "net", 5)]
    assert (resource.prevent_destroy, resource.create_before_destroy) == (True, False)
    paths = [path for path, _ in resource.ignore_changes]
    assert paths == [("tags", "a"), ("network", 0, "name")]
    assert [type(path[-1]) for path in paths] == [Key, str]
    (provisioner,) = resource.provisioners
    assert (provisioner.when, provisioner.on_failure, arguments(provisioner.body)) == (
        "create",
        "continue",
        {"source": "x"},
    )


def test_variables(load):
    variables = load("""
        variable "untyped" {}
        variable "any" { type = any }
        variable "number" { type = number }
        variable "object" {
          type    = object({ a = string, b = optional(number, 2) })
          default = { a = 1 }
        }""").root.module.variables
    assert [each.takes_text for each in variables.values()] == [True, False, True, False]
    assert (variables["untyped"].default, to_plain(variables["object"].default)) == (None, {"a": "1", "b": 2})


@pytest.mark.parametrize(
    "default", ['{ hunter2 = "x" }', "hunter2", "hunter2()", '{ a = 1 }["hunter2"]', "[1].hunter2"]
)
@pytest.mark.parametrize("flag", ["sensitive", "ephemeral"])
def test_an_invalid_secret_default_is_not_shown(project, flag, default):
    project.write(f'variable "a" {{\n{flag} = true\ntype = map(number)\ndefault = {default}\n}}')
    for words in ["validate"], ["validate", "-json"]:
        assert "hunter2" not in project.run(*words, code=1).text
    assert "main.tf line 4" in project.run("validate", code=1).text


def test_an_invalid_secret_default_is_not_shown_from_json(project):
    project.write('{"variable": {"a": {"sensitive": true, "type": "number", "default": "hunter2"}}}', "main.tf.json")
    shown = project.run("validate", code=1).text
    assert "must be a constant of type number" in shown and "hunter2" not in shown


def test_provider_sources(load):
    module = load('terraform {\nrequired_providers { os = { source = "A/B", version = "1.0" } }\n}').root.module
    assert str(provider_source(module, "os")) == "registry.opentofu.org/a/b"
    assert str(provider_source(module, "null")) == "registry.opentofu.org/hashicorp/null"
    assert (provider_source(module, "terraform"), module.requirements["os"].version) == (BUILTIN_PROVIDER, "1.0")


def test_overrides_merge_in_name_order(load):
    module = load(
        {
            "main.tf": """
                terraform {
                  backend "local" {}
                }
                variable "a" {
                  default   = "1"
                  sensitive = true
                }
                locals { a = 1 }
                resource "a_server" "web" {
                  name = "base"
                  size = 1
                  disk {}
                  dynamic "network" {}
                  lifecycle {
                    prevent_destroy = true
                    ignore_changes  = [size]
                  }
                }""",
            "a_override.tf": """
                terraform {
                  cloud {}
                }
                variable "a" { type = number }
                locals { a = 2 }
                resource "a_server" "web" {
                  name = "first"
                  network {}
                  lifecycle {
                    create_before_destroy = true
                    ignore_changes        = []
                    enabled               = false
                  }
                }""",
            "override.tf.json": '{"resource": {"a_server": {"web": {"name": "last"}}}}',
        }
    ).root.module
    resource, variable = module.resources[WEB], module.variables["a"]
    assert arguments(resource.body) == {"name": "last", "size": 1}
    assert [block.type for block in resource.body.content({}).blocks] == ["disk", "network"]
    assert (resource.prevent_destroy, resource.create_before_destroy, resource.repetition) == (True, True, None)
    assert resource.ignore_changes[0][0] == ("size",)
    assert (variable.default, variable.sensitive) == (1, True)
    assert (constant(module.locals["a"].expression), module.backend.type) == (2, "cloud")


def test_sources_computed_per_call(load):
    root = load(
        {
            "env/main.tf": """
                variable "kind" {}
                variable "unused" {}
                module "a" {
                  source = "../wrapper"
                  kind   = lower(var.kind)
                }
                module "b" {
                  source = "../wrapper"
                  kind   = terraform.workspace
                }""",
            "wrapper/main.tf": 'variable "kind" {}\nmodule "inner" { source = "./${var.kind}" }',
            "wrapper/x/main.tf": "",
            "wrapper/prod/main.tf": "",
        },
        {"kind": "X"},
        start="env",
        workspace="prod",
    ).root
    assert [each.module.directory for each in root.walk()] == ["env", "wrapper", "wrapper/x", "wrapper", "wrapper/prod"]
    assert [child.module.calls["inner"].source for child in root.children.values()] == ["./x", "./prod"]
    assert root.children["a"].module.variables is root.children["b"].module.variables


def test_no_variable_is_asked_for_without_need(write):
    directory = write({"main.tf": 'variable "a" {}\nprovider "a" {\nalias = "b"\nfor_each = var.a\n}'})
    assert load_config(directory, root_variables=pytest.fail).root.module.providers


def test_a_long_chain_of_locals_in_a_source(load):
    chain = "".join(f"l{n} = local.l{n + 1}\n" for n in range(10_000))
    files = {"main.tf": f'locals {{\n{chain}l10000 = "./a"\n}}\nmodule "a" {{ source = local.l0 }}', "a/main.tf": ""}
    assert load(files).root.children["a"].module.directory == "a"


def test_a_backend_is_evaluated_without_the_modules(write):
    directory = write(
        {
            "main.tf": """
                variable "name" { default = "a" }
                terraform {
                  backend "local" { path = "${path.root}/${var.name}" }
                }
                module "absent" { source = "a/b/c" }"""
        }
    )
    module = load_module(directory)
    decoder = Decoder(module.backend.body, BlockSchema({"path": AttributeSchema(STRING, optional=True)}))
    context = EarlyEvaluator(module, directory, {}, lambda _: None).context(decoder.traversals, "the backend")
    assert decoder.evaluate(context) == {"path": "./a"}


@pytest.mark.parametrize(
    ("depth", "names", "summary"),
    [(MAX_DEPTH + 1, "a", "Modules are nested too deeply"), (40, "ab", "Too many module calls")],
)
def test_absurd_call_trees(problems, depth, names, summary):
    files = {
        f"{n}/main.tf": "".join(f'module "{name}" {{ source = "../{n + 1}" }}\n' for name in names)
        for n in range(depth)
    }
    assert [each.summary for each in problems({**files, f"{depth}/main.tf": ""}, start="0")] == [summary]


def installed(source, recorded, version="", constraint=None):
    records = [
        {"Key": "", "Source": "", "Dir": "."},
        {"Key": "a", "Source": recorded, "Version": version, "Dir": "data/modules/a"},
    ]
    return {
        "main.tf": f'module "a" {{\nsource = "{source}"\nversion = {json.dumps(constraint)}\n}}',
        "data/modules/modules.json": json.dumps({"Modules": records}),
        "data/modules/a/main.tf": 'module "b" { source = "./b" }',
        "data/modules/a/b/main.tf": "",
    }


@pytest.mark.parametrize(
    ("files", "summaries"),
    [
        (installed("a/b/c", "registry.opentofu.org/a/b/c", "1.2.0", "~> 1.0"), []),
        (installed("A/b/c//sub/", "registry.terraform.io/A/b/c//sub", "1.2.0"), []),
        (installed("github.com/a/b//c?ref=v1", "git::https://github.com/a/b.git//c?ref=v1"), []),
        (installed("git@example.com:a/b.git?ref=x/y", "git::ssh://git@example.com/a/b.git?ref=x%2Fy"), []),
        (installed("bucket.s3.amazonaws.com/a.zip", "s3::https://s3.amazonaws.com/bucket/a.zip"), []),
        (installed("/srv/a", "file:///srv/a"), []),
        (installed("github.com/a/b?ref=v2", "git::https://github.com/a/b.git?ref=v1"), ["Module source has changed"]),
        (installed("example.com/a/b/c", "registry.opentofu.org/a/b/c"), ["Module source has changed"]),
        (installed("a/b/c", "a/b/c", "1.2.0", ">= 2"), ["Module version requirements have changed"]),
        (installed("github.com/a/b", "github.com/a/b", "", "1.0"), ["Invalid registry module source address"]),
        ({"main.tf": 'module "a" { source = "a/b/c" }'}, ["Module not installed"]),
        (installed("a/b/c", "a/b/c") | {"data/modules/modules.json": "[1"}, ["Failed to read module manifest"]),
    ],
)
def test_downloaded_modules(problems, files, summaries):
    assert [each.summary for each in problems(files, data_dir="data")] == summaries


def test_a_snapshot_loads_without_the_files(load, tmp_path):
    files = installed("a/b/c", "a/b/c") | {
        "linked.tf": 'module "linked" { source = "./link" }',
        "deep/real/main.tf": 'module "sibling" { source = "../sibling" }',
        "deep/sibling/notes.txt": "",
    }
    (tmp_path / "link").symlink_to("deep/real")
    first = load(files, data_dir="data")
    shutil.rmtree(tmp_path)
    again = load({}, data_dir="data", sources=first.sources)
    for loaded in (first, again):
        directories = [each.module.directory for each in loaded.root.walk()]
        assert directories == [".", "data/modules/a", "data/modules/a/b", "deep/real", "deep/sibling"]
    assert again.sources == first.sources


def test_files_as_editors_save_them(load):
    module = load({"main.tf": b'\xef\xbb\xbfvariable "a" {\r\n  default = "x"\r\n}'}).root.module
    assert module.variables["a"].default == "x"
    with pytest.raises(BermError, match="UTF-8"):
        load({"main.tf": 'variable "a" {}'.encode("utf-16")})
    with pytest.raises(BermError, match="bare carriage return"):
        load({"main.tf": '# comment\rvariable "a" {}\r'})
