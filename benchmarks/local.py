"""Workloads that need no cloud."""

from contextlib import nullcontext

from benchmarks.workload import CYCLE, OWN_STEPS, Setting, Workload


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


def module_chain(length):
    """Each module waits for the last, so under every tool each resource's state names all that came before it."""
    calls = (
        f'module "step{n}" {{\n  source     = "./step"\n  depends_on = [{f"module.step{n - 1}" if n else ""}]\n}}\n'
        for n in range(length)
    )
    return {"main.tf": "".join(calls), "step/main.tf": 'resource "terraform_data" "it" {}\n'}


def plugin(resources, keepers="null"):
    arguments = f"  count       = {resources}\n  byte_length = 8\n  keepers     = {keepers}\n"
    return {"main.tf": f'resource "random_id" "each" {{\n{arguments}}}\n'}


def quiet_plugins():
    """berm turns the plugins' logging off by default. This gives the peers the same saving."""
    return nullcontext(Setting({"TF_LOG_SDK": "off"}))


def untidy(blocks):
    """Files of 100 blocks for `fmt`, with nothing indented or aligned."""
    block = """
# Server {n}
resource "openstack_compute_instance_v2" "server{n}" {{
name="${{var.prefix}}-{n}"
flavor_name = var.large?"m1.large":"m1.small" # by size
security_groups = [ "default",openstack_networking_secgroup_v2.web.name ]
metadata = merge(var.tags,{{ role="web", index={n} }})

network {{
uuid = openstack_networking_network_v2.it.id
}}
}}
"""
    return {
        f"part{start}.tf": "".join(block.format(n=n) for n in range(start, min(start + 100, blocks)))
        for start in range(0, blocks, 100)
    }


PLAN_COMMANDS = ("validate", "graph", "plan", "show plan", "show -json plan", *OWN_STEPS)
STATE_VERBS = ("list", "show", "pull", "mv", "rm", "push")
STATE_COMMANDS = ("apply", "show -json", "output -json", *(f"state {verb}" for verb in STATE_VERBS))

WORKLOADS = [
    Workload("one", {"main.tf": 'resource "terraform_data" "one" {}\n'}, ("version", "validate", "plan")),
    Workload("chained", chained(2000), most_runs=1),
    Workload("tree", tree(1000)),
    Workload("modules", modules(1000)),
    Workload("module-chain", module_chain(150), (*CYCLE, "destroy"), most_runs=1),
    Workload("plugin", plugin(500)),
    Workload("plugin-distinct", plugin(500, "{ n = count.index }")),
    Workload("plugin-quiet", plugin(500), setting=quiet_plugins),
    Workload("python-api", tree(1000), tools=("berm", "python")),
    *(Workload(f"fmt-{size}", untidy(size), ("fmt",), needs_init=False) for size in (10, 5000)),
    Workload("plans-10", tree(10), PLAN_COMMANDS),
    Workload("plans-5000", tree(5000), PLAN_COMMANDS, most_runs=1),
    Workload("state-10", modules(10), STATE_COMMANDS, berm_only=("apply",)),
    Workload("state-10000", modules(10000), STATE_COMMANDS, most_runs=1, berm_only=("apply",)),
    *(
        Workload(f"{shape.__name__}-{size}", shape(size), CYCLE, ("berm",), most_runs=1, baseline=baseline)
        for shape in (chained, tree, modules, plugin)
        for size, baseline in ((2000, ""), (20000, f"{shape.__name__}-2000"))
    ),
]
