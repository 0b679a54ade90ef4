"""Checks exchanges against KKP's published Swagger 2.0 document, with jsonschema."""

import json
import re
from functools import cache
from urllib.parse import parse_qsl, urlsplit

from jsonschema import Draft4Validator

# The document has this path without "/v2". The server routes it with.
MISPRINTED = "/api/projects/{project_id}/clusters/{cluster_id}/sshkeys/{key_id}"
# It types a merge patch as any object. These are what the patches apply to.
PATCHED = {"patchClusterV2": "Cluster", "patchMachineDeployment": "NodeDeployment"}


def _edited(schema, edit):
    if isinstance(schema, list):
        return [_edited(each, edit) for each in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: _edited(value, edit) for key, value in schema.items()}
    return edit(inner) if inner.get("type") == "object" and "properties" in inner else inner


def _without_nulls(patch):
    if not isinstance(patch, dict):
        return patch
    return {key: _without_nulls(value) for key, value in patch.items() if value is not None}


class Contract:
    """Stricter than the document: the server drops a field that it does not know, so here that is a fault."""

    def __init__(self, path):
        self._whole = _edited(json.loads(path.read_text()), lambda schema: {"additionalProperties": False} | schema)
        self._partial = _edited(self._whole, lambda schema: {k: v for k, v in schema.items() if k != "required"})
        self._operations = [
            (method.upper(), re.compile(re.sub(r"{\w+}", "[^/]+", _as_served(template))), operation)
            for template, methods in self._whole["paths"].items()
            for method, operation in methods.items()
        ]

    def _operation(self, request):
        path = urlsplit(request.url).path
        fitting = (each for method, form, each in self._operations if method == request.method and form.fullmatch(path))
        return next(fitting, None)

    def _faults(self, schema, body, document):
        # Go's []byte is published as an array of integers, and travels as it is.
        raw = schema.get("items", {}).get("format") == "uint8"
        value = list(body) if raw else json.loads(body)
        value = _without_nulls(value) if document is self._partial else value
        validator = Draft4Validator({**schema, "definitions": document["definitions"]})
        return [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(value)]

    def request_faults(self, request):
        if not (operation := self._operation(request)):
            return ["no such operation"]
        parameters = operation.get("parameters", [])
        allowed = {each["name"] for each in parameters if each["in"] == "query"}
        faults = [f"no parameter {name}" for name, _ in parse_qsl(urlsplit(request.url).query) if name not in allowed]
        if not request.headers.get("Authorization"):
            faults.append("no Authorization header")
        schema = next((each["schema"] for each in parameters if each["in"] == "body"), None)
        if bool(schema) != bool(request.body):
            return [*faults, "a body is missing, or surplus"]
        if target := PATCHED.get(operation["operationId"]):
            return faults + self._faults({"$ref": f"#/definitions/{target}"}, request.body, self._partial)
        return faults + (self._faults(schema, request.body, self._whole) if schema else [])

    def reply_faults(self, request, reply):
        responses = (self._operation(request) or {}).get("responses", {})
        response = responses.get(str(reply.status)) or (reply.status >= 400 and responses.get("default"))
        if not response:
            return [f"no status {reply.status}"]
        if "$ref" in response:
            response = self._whole["responses"][response["$ref"].rpartition("/")[2]]
        return self._faults(response["schema"], reply.body, self._whole) if "schema" in response else []


def _as_served(template):
    return template.replace("/api/", "/api/v2/") if template == MISPRINTED else template


load = cache(Contract)
