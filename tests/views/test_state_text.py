from berm.engine.plan import DecodedState
from berm.state.model import State, StoredObject, StoredOutput
from berm.views.state_text import format_object, format_outputs
from berm.views.style import Style
from tests.support.plans import PROVIDER, plan_from_json


def test_one_object_is_shown_in_full_but_for_its_secrets():
    string = {"type": "string"}
    schema = {
        "attributes": {"password": string, "empty": string},
        "block_types": {"network": {"nesting_mode": "list", "block": {"attributes": {"uuid": string}}}},
    }
    value = {"password": "hunter2", "empty": "", "network": [{"uuid": "n"}]}
    change = {"actions": ["delete"], "before": value, "before_sensitive": {"password": True}}
    plan = plan_from_json([{"address": "module.m.thing.a[0]", "change": change}], {"thing": schema})
    slot = plan.changes[0].slot
    state = State(objects={slot: StoredObject(provider=PROVIDER, attributes=value)})
    decoded = DecodedState(state, {slot: plan.changes[0].before}, plan.schemas)

    assert format_object(decoded, slot, Style(color=False)) == (
        "# module.m.thing.a[0]:\n"
        'resource "thing" "a" {\n'
        "    password = (sensitive value)\n"
        "\n"
        "    network {\n"
        '        uuid = "n"\n'
        "    }\n"
        "}\n"
    )
    assert 'password = "hunter2"' in format_object(decoded, slot, Style(color=False), show_sensitive=True)


def test_outputs_hide_secrets_and_spell_out_control_characters():
    outputs = {"b": StoredOutput("hunter2", sensitive=True), "a": StoredOutput("\x1b[2J\nx")}
    assert format_outputs(outputs) == "a = <<EOT\n\\x1b[2J\nx\nEOT\nb = <sensitive>\n"
    assert format_outputs(outputs, show_sensitive=True).endswith('b = "hunter2"\n')
