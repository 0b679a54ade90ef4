"""What all tools must agree on after a step."""

import json
import re
from hashlib import sha256

PRINTED = ".printed"  # the file that holds a step's standard output
_IDS = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _state(text):
    state = json.loads(text)
    addresses = sorted(
        repr((resource.get("module"), resource["type"], resource["name"], instance.get("index_key")))
        for resource in state.get("resources", ())
        for instance in resource["instances"]
    )
    return addresses, {name: output["value"] for name, output in state.get("outputs", {}).items()}


def _changes(text):
    changes = json.loads(text)["resource_changes"]
    return {each["address"]: (each["change"]["actions"], each["change"]["after"]) for each in changes}


def _values(text):
    modules, values = [json.loads(_IDS.sub("", text))["values"]["root_module"]], {}
    for module in modules:
        modules += module.get("child_modules", ())
        values |= {each["address"]: each["values"] for each in module.get("resources", ())}
    return values


_READERS = {
    "fmt": str,
    "graph": lambda text: sorted(set(re.findall(r"terraform_data\.\w+", text))),
    "show plan": lambda text: sorted(re.findall(r"# \S+ will be \w+|\d+ to add", text)),
    "show -json plan": _changes,
    "show -json": _values,
    "output -json": json.loads,
    "state list": str.split,
    "state show": lambda text: re.sub(r"\x1b\[\d+m", "", _IDS.sub("", text)).split(),
    "state pull": _state,
    "adopt": str,
}


def _installed(folder):
    manifest = json.loads((folder / ".terraform/modules/modules.json").read_text())
    modules = {each["Key"]: each.get("Version") for each in manifest["Modules"]}
    return modules, sorted(re.findall(r'"(?:h1|zh):.*"', (folder / ".terraform.lock.hcl").read_text()))


def outcome(step, folder):
    """A digest of the local state's addresses and outputs, and of what the step printed or installed."""
    path = folder / "terraform.tfstate"
    facts = [_state(path.read_text() if path.exists() else "{}")]
    if step in _READERS:
        facts.append(_READERS[step]((folder / PRINTED).read_text()))
    elif step.startswith("init"):
        facts.append(_installed(folder))
    return sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
