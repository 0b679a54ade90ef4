"""Reads the error replies of OpenStack's services, which each have a shape of their own."""

import re
from typing import TYPE_CHECKING

from berm.provider.errors import Refusal
from berm.provider.fields import Data
from berm.provider.masking import SECRET_REQUEST_ID
from berm.provider.wire import leniently

if TYPE_CHECKING:
    from berm.provider.http import Response

# What a service says of a URL that it does not serve, or of an object that it hides.
_NO_SUCH_ROUTE = "The resource could not be found."

_NEXT_STEPS = {
    400: "Change the argument that the message names, and apply again.",
    401: 'The cloud does not take the token. Check the credentials, and that "allow_reauth" is not off.',
    403: "The cloud's policy forbids this to your roles. Use other credentials, or ask its operator.",
    404: "Check the IDs, and that what they name is in this project and region.",
    405: "The cloud does not offer this call. Its operator can tell whether the feature is turned off.",
    409: "Another object, or the state that this one is in, stands in the way. Resolve that, and try again.",
    429: 'The cloud limits how fast you may call it. Try again with a lower -parallelism, or raise "max_retries".',
}
_OVER_QUOTA = 'Free some of these, or ask the operator for more. "openstack quota show --usage" lists the quotas.'
_CLOUDS_FAULT = 'Try again later, or raise "max_retries". If it lasts, give the cloud\'s operator this message.'


def request_id_of(response: "Response") -> str:
    return response.headers.get("X-Openstack-Request-Id") or response.headers.get("X-Compute-Request-Id") or ""


def refusal(response: "Response", *, advise: bool = True) -> Refusal:
    request_id = request_id_of(response)
    if request_id and response.uncertain and SECRET_REQUEST_ID.get():
        request_id = f"{request_id[:12]}..."  # enough to search the cloud's log, and too little to guess the rest
    document = response.json()
    kind, fault = next(iter(document.items())) if len(document) == 1 else ("", document)
    if "title" in document and "code" in document:  # Glance, with markup, and Barbican
        message = re.sub(r"<br */>", " ", str(document.get("message") or document.get("description") or "")).strip()
        names_object = bool(request_id and message) and not message.startswith(_NO_SUCH_ROUTE)
    elif "faultstring" in document:  # Octavia
        kind, message, names_object = (
            "",
            str(document["faultstring"]),
            str(document["faultstring"]).endswith(" not found."),
        )
    elif {"code", "type", "request_id"} <= document.keys():  # Designate
        kind, message = str(document["type"]), _designate_message(document)
        names_object = kind.endswith("_not_found")
    elif isinstance(fault, dict) and isinstance(fault.get("message"), str):
        kind, message = str(fault.get("type", kind)), fault["message"].strip()
        # Keystone gives its errors a title instead of a type.
        not_found = kind.endswith("NotFound") or (kind == "error" and fault.get("title") == "Not Found")
        names_object = not_found and not message.startswith(_NO_SUCH_ROUTE)
    else:
        # Swift's errors have no body to speak of, but only it gives them a transaction ID.
        kind, message, names_object = "", response.text, "X-Trans-Id" in response.headers
    advice = _next_step(response.status, f"{kind} {message}") if advise else ""
    return response.refusal(message, request_id, kind, response.status == 404 and names_object, advice)


def _designate_message(document: Data) -> str:
    if "errors" in document:
        with leniently():
            return "; ".join(each["message"] for each in document["errors"]["errors"])
    return str(document.get("message") or document["type"]).strip()


def _next_step(status: int, message: str) -> str:
    if status in (403, 409, 413) and re.search("quota|LimitExceeded", message, re.IGNORECASE):
        return _OVER_QUOTA
    status = {498: 429, 501: 405}.get(status, status)
    return _CLOUDS_FAULT if status >= 500 else _NEXT_STEPS.get(status, "")


def is_passing(response: "Response") -> bool:
    """A conflict with work that the cloud is doing itself."""
    problem = refusal(response)
    return server_is_busy(problem) or (is_conflict(problem) and bool(re.search("(?i)concurrent", problem.detail)))


def is_conflict(problem: Refusal) -> bool:
    return problem.status == 409


def is_in_use(problem: Refusal) -> bool:
    return is_conflict(problem) and problem.kind != "SecurityGroupCannotRemoveDefault"


def server_is_busy(problem: Refusal) -> bool:
    return is_conflict(problem) and ("task_state" in problem.message or "building" in problem.message)
