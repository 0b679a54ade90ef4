"""Workloads that need no cloud."""

from contextlib import nullcontext

from benchmarks.workload import CYCLE, Setting, Workload


def chained(resources):
    return {
        "main.tf": f"""
resource "terraform_data" "first" {{
  count = {resources // 2}
  input = "first-${{count.index}}"
}}
resource "terraform_data" "second" {{
  count = {resources // 2}
  input = terraform_data.first[count.index].output
}}
output "result" {{ value = sha1(join(",", terraform_data.second[*].output)) }}
"""
    }


def tree(resources):
    blocks = (
        f'resource "terraform_data" "node{n}" {{\n  input = "${{terraform_data.node{(n - 1) // 2}.output}}/{n}"\n}}\n'
        for n in range(1, resources)
    )
    root = 'resource "terraform_data" "node0" {\n  input = "0"\n}\n'
    return {
        "main.tf": f'{root}{"".join(blocks)}output "result" {{ value = terraform_data.node{resources - 1}.output }}\n'
    }


def modules(resources):
    sources = ["var.name", *(f"terraform_data.part{n}.output" for n in range(4))]
    parts = (
        f'resource "terraform_data" "part{n}" {{\n  input = "${{{each}}}-{n}"\n}}\n' for n, each in enumerate(sources)
    )
    return {
        "main.tf": f"""
module "unit" {{
  source = "./unit"
  count  = {resources // 5}
  name   = "unit-${{count.index}}"
}}
output "result" {{ value = sha1(join(",", module.unit[*].result)) }}
""",
        "unit/main.tf": 'variable "name" {}\noutput "result" { value = terraform_data.part4.output }\n'
        + "".join(parts),
    }


def plugin(resources):
    return {"main.tf": f'resource "random_id" "each" {{\n  count       = {resources}\n  byte_length = 8\n}}\n'}


def quiet_plugins():
    """berm turns the plugins' logging off by default. This gives the peers the same saving."""
    return nullcontext(Setting({"TF_LOG_SDK": "off"}))


COMMANDS = (
    "init",
    "validate",
    "fmt",
    "plan",
    "show plan",
    "show -json plan",
    "apply",
    "show -json",
    "state list",
    "state pull",
)

WORKLOADS = [
    Workload("one", {"main.tf": 'resource "terraform_data" "one" {}\n'}, ("version", "validate", "plan")),
    Workload("chained", chained(2000), most_runs=1),
    Workload("tree", tree(1000)),
    Workload("modules", modules(1000)),
    Workload("plugin", plugin(500)),
    Workload("plugin-quiet", plugin(500), setting=quiet_plugins),
    Workload("commands", tree(2000), COMMANDS, most_runs=1),
    *(
        Workload(f"{shape.__name__}-{size}", shape(size), CYCLE, ("berm",), most_runs=1, baseline=baseline)
        for shape in (chained, tree, modules, plugin)
        for size, baseline in ((2000, ""), (20000, f"{shape.__name__}-2000"))
    ),
]
