"""Has tofu plan with real plugins, for their nested blocks and typed collections, and renders that very plan."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

from berm.views.plan_text import format_plan
from berm.views.style import Style
from tests.support.plans import plan_from_json
from tests.support.screen import as_seen

CASES = Path(__file__).parent / "plugin_cases"


def state_of(objects, providers):
    resources = []
    for address, attributes in objects.items():
        type, name = address.split(".")
        source = next(source for source, each in providers.items() if type in each.get("resource_schemas", ()))
        instance = {"schema_version": providers[source]["resource_schemas"][type]["version"], "attributes": attributes}
        provider = f'provider["{source}"]'
        resources.append({"mode": "managed", "type": type, "name": name, "provider": provider, "instances": [instance]})
    return {"version": 4, "serial": 1, "lineage": "cases", "resources": resources}


def test_changes_read_as_in_tofu(tofu, lab, tmp_path):
    def run(*arguments):
        return subprocess.check_output([tofu, *arguments], cwd=tmp_path, env=os.environ | lab["demo"], text=True)

    def changes(text):
        return as_seen(text).partition("following actions:")[2]

    shutil.copy(CASES / "main.tf", tmp_path)
    run("init")
    providers = json.loads(run("providers", "schema", "-json"))["provider_schemas"]
    state = state_of(yaml.safe_load((CASES / "objects.yaml").read_text()), providers)
    (tmp_path / "terraform.tfstate").write_text(json.dumps(state))
    run("plan", "-refresh=false", "-out=plan")

    blocks = {type: each["block"] for schema in providers.values() for type, each in schema["resource_schemas"].items()}
    plan = plan_from_json(json.loads(run("show", "-json", "plan"))["resource_changes"], blocks)
    expected = changes(run("show", "plan"))
    assert "# forces replacement" in expected
    assert changes(format_plan(plan, Style(color=True))) == expected
