"""`terraform_data`: keeps a value in the state, and is replaced when another changes."""

from typing import Any
from uuid import uuid4

from berm.provider import Instance, PlanReply, PlanRequest
from berm.schema import AttributeSchema, BlockSchema, Schema
from berm.values import (
    DYNAMIC,
    STRING,
    Null,
    Object,
    Unknown,
    Value,
    from_plain,
    from_stored,
    identical,
    is_known,
    type_of,
)

SCHEMA = Schema(
    BlockSchema(
        {
            "id": AttributeSchema(STRING, computed=True),
            "input": AttributeSchema(DYNAMIC, optional=True),
            "output": AttributeSchema(DYNAMIC, computed=True),
            "triggers_replace": AttributeSchema(DYNAMIC, optional=True),
        }
    )
)

_NEW_ID = Unknown(STRING, not_null=True)


def _unchanged(old: Value, new: Value) -> bool:
    return identical(old, new) and type_of(old) is type_of(new)


def from_null_resource(stored: dict[str, Any], flat: bool) -> Object:
    triggers = stored.get("triggers")
    if flat and "triggers.%" in stored:
        names = (key for key in stored if key.startswith("triggers.") and key != "triggers.%")
        triggers = {key.removeprefix("triggers."): stored[key] for key in names}
    # An object, since that is what `triggers_replace = { ... }` gives, and another type would force a replacement.
    return Object(SCHEMA.block.empty, id=from_stored(stored.get("id"), STRING), triggers_replace=from_plain(triggers))


def plan(request: PlanRequest) -> PlanReply:
    planned = Object(request.proposed)
    prior = request.prior.value if request.prior else None
    given = planned["input"]
    if prior is None or not _unchanged(prior["triggers_replace"], planned["triggers_replace"]):
        planned.update(id=_NEW_ID, output=given if isinstance(given, Null) else Unknown(type_of(given)))
        return PlanReply(Instance(planned), (("triggers_replace",),) if prior else (), recoverable=True)
    if not _unchanged(prior["input"], given):
        planned["output"] = Unknown(type_of(given))
    return PlanReply(Instance(planned))


def apply(planned: Object) -> Object:
    result = Object(planned)
    if not is_known(planned["output"]):
        result["output"] = planned["input"]
    if not is_known(planned["id"]):
        result["id"] = str(uuid4())
    return result
