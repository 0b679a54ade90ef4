"""The `-json` form of a run: one JSON object on each line."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, TextIO

from berm.addresses import InstanceAddress, format_module
from berm.diagnostics import Diagnostic
from berm.engine.events import Event, Progress, Provisioning
from berm.values import dump_json
from berm.version import LANGUAGE_VERSION, __version__
from berm.views.diagnostics import diagnostic_json, in_order
from berm.views.json_values import is_sensitive, output_json, present
from berm.views.progress import (
    EPHEMERAL_WORDINGS,
    SPARED,
    WAITING_FOR_LOCK,
    WORDINGS,
    describe,
    id_suffix,
    output_lines,
)
from berm.views.summary import Totals, reported_drift

if TYPE_CHECKING:
    from berm.engine.plan import Applied, Change, Plan
    from berm.state.model import StoredOutput

_WORDINGS = {**WORDINGS, "read": ("Refreshing", "Refresh")}
_APPLY_TYPES = {
    "started": "apply_start",
    "running": "apply_progress",
    "done": "apply_complete",
    "failed": "apply_errored",
}
_REFRESH = {"started": ("refresh_start", "Refreshing state..."), "done": ("refresh_complete", "Refresh complete")}
_PROVISIONING = {
    "started": ("provision_start", "Provisioning with '{}'..."),
    "done": ("provision_complete", "({}) Provisioning complete"),
    "failed": ("provision_errored", "({}) Provisioning errored"),
}
# Where this stream's names differ from those of the JSON plan.
_RENAMED = {
    "no-op": "noop",
    "delete-create": "replace",
    "create-delete": "replace",
    "forget": "remove",
    "replace_because_cannot_update": "cannot_update",
    "replace_because_tainted": "tainted",
    "replace_by_request": "requested",
    "replace_by_triggers": "replace_triggered_by",
}


class JsonReporter:
    def __init__(self, stdout: TextIO) -> None:
        self._stdout = stdout
        self.emit("version", f"berm {__version__}", berm=__version__, tofu=LANGUAGE_VERSION, ui="1.2")

    def emit(self, type: str, message: str, level: str = "info", **fields: Any) -> None:
        now = datetime.now().astimezone().isoformat(timespec="microseconds").replace("+00:00", "Z")
        # Readers of the stream select on the module, so it keeps OpenTofu's name.
        line = {"@level": level, "@message": message, "@module": "tofu.ui", "@timestamp": now, **fields, "type": type}
        self._stdout.write(dump_json(line).decode() + "\n")
        self._stdout.flush()

    def _hook(self, type: str, address: InstanceAddress, text: str, **fields: Any) -> None:
        self.emit(type, f"{address}: {text}", hook={"resource": _resource(address), **fields})

    def event(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._progress(event)
        elif isinstance(event, Provisioning):
            self._provisioning(event)
        elif isinstance(event, Diagnostic):
            self.diagnostics([event])
        else:
            self.emit("state_lock_acquire", WAITING_FOR_LOCK)

    def _progress(self, event: Progress) -> None:
        address, stage = event.slot.address, event.stage
        has_id = event.id and (stage == "started" or (stage == "done" and event.activity != "delete"))
        fields: dict[str, Any] = {"id_key": "id", "id_value": event.id} if has_id else {}
        if event.activity == "refresh" and stage in _REFRESH:
            type, text = _REFRESH[stage]
            self._hook(type, address, text + id_suffix(event), **fields)
        elif event.activity in EPHEMERAL_WORDINGS and stage in ("started", "done"):
            verb, noun = EPHEMERAL_WORDINGS[event.activity]
            type, text = ("started", f"{verb}...") if stage == "started" else ("complete", f"{noun} complete")
            self._hook(f"ephemeral_action_{type}", address, text, Msg=text)
        elif (event.activity, stage) == ("spare", "done"):
            self.message(f"{address}: {SPARED}{id_suffix(event)}")
        elif event.activity in _WORDINGS:
            if stage != "started":
                fields["elapsed_seconds"] = round(event.seconds)
            text = describe(event, _WORDINGS[event.activity])
            self._hook(_APPLY_TYPES[stage], address, text, action=event.activity, **fields)

    def _provisioning(self, event: Provisioning) -> None:
        address, name = event.slot.address, event.provisioner
        if event.stage in _PROVISIONING:
            type, text = _PROVISIONING[event.stage]
            self._hook(type, address, text.format(name), provisioner=name)
        for line in output_lines(event):
            self._hook("provision_progress", address, f"({name}): {line}", provisioner=name, output=line)

    def diagnostics(self, diagnostics: list[Diagnostic], **place: str) -> None:
        for each in in_order(diagnostics):
            level = "error" if each.severity == "error" else "warn"
            message = f"{each.severity.capitalize()}: {each.summary}"
            self.emit("diagnostic", message, level, **place, diagnostic=diagnostic_json(each))

    def plan(self, plan: Plan) -> None:
        for change in reported_drift(plan):
            data = _change(change)
            self.emit("resource_drift", f"{change.slot.address}: Drift detected ({data['action']})", change=data)
        self._planned(change for change in plan.changes if not change.is_empty)
        totals = Totals.of_plan(plan)
        self._summary(f"Plan: {totals.planned()}", totals, "plan")
        if plan.outputs:
            self._outputs(
                {
                    name: {"sensitive": is_sensitive(output), "action": _RENAMED.get(output.action, output.action)}
                    for name, output in sorted(plan.outputs.items())
                }
            )

    def saved_plan(self, plan: Plan) -> None:
        self._planned(change for change in plan.changes if change.action != "no-op")

    def _planned(self, changes: Iterable[Change]) -> None:
        for change in changes:
            data = _change(change)
            self.emit("planned_change", f"{change.slot.address}: Plan to {data['action']}", change=data)

    def next_step(self, plan: Plan, out: str | None, generated_config: str | None) -> None:
        """A program needs no advice."""

    def applied(self, result: Applied, *, destroy: bool) -> None:
        totals = Totals.of_apply(result)
        self._summary(totals.applied(destroy=destroy), totals, "destroy" if destroy else "apply")

    def _summary(self, message: str, totals: Totals, operation: str) -> None:
        counts = {
            "add": totals.add,
            "change": totals.change,
            "import": totals.imported,
            "remove": totals.remove,
            "forget": totals.forget,
        }
        self.emit("change_summary", message, changes={**counts, "operation": operation})

    def outputs(self, outputs: dict[str, StoredOutput]) -> None:
        described = {name: output_json(output) for name, output in sorted(outputs.items())}
        for output in described.values():
            if output["sensitive"]:
                del output["value"]
        self._outputs(described)

    def _outputs(self, outputs: dict[str, dict[str, Any]]) -> None:
        self.emit("outputs", f"Outputs: {len(outputs)}", outputs=outputs)

    def message(self, text: str) -> None:
        self.emit("log", text)


def _resource(address: InstanceAddress) -> dict[str, Any]:
    return {
        "addr": str(address),
        "module": format_module(address.module),
        "resource": str(InstanceAddress((), address.resource, address.key)),
        "implied_provider": address.resource.type.partition("_")[0],
        "resource_type": address.resource.type,
        "resource_name": address.resource.name,
        "resource_key": address.key,
    }


def _change(change: Change) -> dict[str, Any]:
    action = _RENAMED.get(change.action, change.action)
    if change.action == "no-op" and not change.is_empty:
        action = "move" if change.moved_from else "import"
    return present(
        resource=_resource(change.slot.address),
        previous_resource=change.moved_from and _resource(change.moved_from),
        action=action,
        reason=_RENAMED.get(change.reason, change.reason),
        importing=change.import_id is not None and {"id": change.import_id},
        generated_config=change.generated_config,
    )
