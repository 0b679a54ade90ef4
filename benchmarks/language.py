"""Workloads whose cost is in the language. Each shape has an output, which the tools must agree on."""

import json

from benchmarks.workload import Workload


def _hosts(size):
    return {
        f"host-{n}": {
            "zone": f"zone-{n % 7}",
            "size": n % 5,
            "ports": [22, 80, 8000 + n],
            "tags": {"team": f"t{n % 9}"},
        }
        for n in range(size)
    }


def _given(size, text):
    """With the variable `hosts`, from a file."""
    values = "".join(f"  {name} = {json.dumps(host)}\n" for name, host in _hosts(size).items())
    type = "zone = string, size = number, ports = list(number), tags = map(string), spare = optional(bool, false)"
    return {
        "terraform.tfvars": f"hosts = {{\n{values}}}\n",
        "main.tf": f'variable "hosts" {{ type = map(object({{ {type} }})) }}\n{text}\n',
    }


def tfvars(size):
    return _given(size, 'output "result" { value = sum([for host in var.hosts : host.size]) }')


def for_each(size):
    text = """
resource "terraform_data" "host" {
  for_each = var.hosts
  input    = merge(each.value, { name = each.key })
}
output "result" { value = { for name, host in terraform_data.host : name => host.output.zone } }"""
    return _given(size, text)


def loops(size):
    text = """
locals {
  rules = flatten([for name, host in var.hosts : [
    for port in host.ports : { key = "${name}:${port}", port = port, tags = merge(host.tags, { zone = host.zone }) }
  ]])
  by_key  = { for rule in local.rules : rule.key => rule if rule.port != 22 }
  by_zone = { for rule in local.rules : rule.tags.zone => rule.port... }
  merged  = merge([for name, host in var.hosts : { (name) = host.size > 2 ? upper(name) : format("%s-x", name) }]...)
  subnets = [for n, name in sort(keys(var.hosts)) : cidrsubnet("10.0.0.0/8", 16, n) if local.merged[name] != ""]
}
output "result" {
  value = [length(local.by_key), [for ports in local.by_zone : length(toset(ports))], sha1(join(",", local.subnets))]
}"""
    return _given(size, text)


def templates(size):
    text = """
locals {
  files = [for name, host in var.hosts : templatefile("host.tftpl", { name = name, host = host })]
}
output "result" { value = sha1(join("", local.files)) }"""
    template = "[${name}]\n%{ for port in host.ports ~}\nlisten ${host.zone}:${port}%{ if port == 22 } ssh%{ endif }\n"
    return _given(size, text) | {"host.tftpl": template + "%{ endfor ~}\n"}


def encodings(size):
    text = """
locals {
  json = jsonencode(var.hosts)
  yaml = yamlencode(var.hosts)
}
output "result" { value = [sha1(local.json), sha1(local.yaml), jsondecode(local.json) == yamldecode(local.yaml)] }"""
    return _given(size, text)


def characters(size):
    """Takes a text apart. Its accents combine with the letters before them, so no character can be found by offset."""
    text = """
locals {
  pieces = [for n, _ in split("", var.text) : substr(var.text, n, 1) if n < length(var.text)]
}
output "result" { value = [length(local.pieces), sha1(join("|", local.pieces))] }"""
    letters = "".join(chr(ord("a") + n % 26) + "\N{COMBINING TILDE}" * (n % 5 == 0) for n in range(size))
    return {"main.tf": f'variable "text" {{ default = {json.dumps(letters)} }}{text}\n'}


def outputs(size):
    text = 'locals {{ l{n} = "value-{n}" }}\noutput "o{n}" {{ value = upper(local.l{n}) }}\n'
    return {"main.tf": "".join(text.format(n=n) for n in range(size))}


def nesting(size):
    """Chains of 25 modules, each inside the last."""
    call = 'module "inner" {{\n  source = "{}"\n  text   = "${{var.text}}."\n}}\n'
    frame = 'variable "text" {{}}\n{}output "text" {{ value = {} }}\n'
    files = {f"m{n}/main.tf": frame.format(call.format(f"../m{n + 1}"), "module.inner.text") for n in range(24)}
    return files | {
        "m24/main.tf": frame.format(
            'resource "terraform_data" "it" { input = var.text }\n', "terraform_data.it.output"
        ),
        "main.tf": f'module "chain" {{\n  source = "./m0"\n  count  = {size // 25}\n  text   = count.index\n}}\n'
        'output "result" { value = module.chain[*].text }\n',
    }


def json_syntax(size):
    blocks = {name: {"input": host | {"name": f"${{local.prefix}}-{name}"}} for name, host in _hosts(size).items()}
    document = {"locals": {"prefix": "web"}, "resource": {"terraform_data": blocks}}
    result = {"output": {"result": {"value": "${terraform_data.host-0.output}"}}}
    return {"main.tf.json": json.dumps(document | result, indent=2)}


SIZES = {
    tfvars: 2000,
    for_each: 300,
    loops: 1000,
    templates: 1000,
    encodings: 1000,
    characters: 5000,
    outputs: 1000,
    nesting: 1000,
    json_syntax: 250,
}
SLOW_FOR_PEERS = (for_each, characters, outputs, json_syntax)


def _workload(shape):
    workload = Workload(shape.__name__.replace("_", "-"), shape(SIZES[shape]), ("apply",))
    return workload._replace(most_runs=1) if shape in SLOW_FOR_PEERS else workload


WORKLOADS = list(map(_workload, SIZES))
