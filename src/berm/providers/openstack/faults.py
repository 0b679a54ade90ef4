"""Reads the error replies of OpenStack's services, which each have a shape of their own."""

from typing import TYPE_CHECKING

from berm.provider.errors import Refusal

if TYPE_CHECKING:
    from berm.provider.http import Response

# What a service says of a URL that it does not serve, or of an object that it hides.
_NO_SUCH_ROUTE = "The resource could not be found."


def refusal(response: "Response") -> Refusal:
    headers = response.headers
    request_id = headers.get("X-Openstack-Request-Id") or headers.get("X-Compute-Request-Id") or ""
    document = response.json()
    kind, fault = next(iter(document.items())) if len(document) == 1 else ("", document)
    if isinstance(fault, dict) and isinstance(fault.get("message"), str):
        kind, message = str(fault.get("type", kind)), fault["message"].strip()
        names_object = kind.endswith("NotFound") and not message.startswith(_NO_SUCH_ROUTE)
    else:
        kind, message, names_object = "", response.text, False
    return response.refusal(message, request_id, kind, missing=response.status == 404 and names_object)


def is_conflict(problem: Refusal) -> bool:
    return problem.status == 409


def is_in_use(problem: Refusal) -> bool:
    return is_conflict(problem) and problem.kind != "SecurityGroupCannotRemoveDefault"


def server_is_busy(problem: Refusal) -> bool:
    return is_conflict(problem) and ("task_state" in problem.message or "building" in problem.message)
