"""What Neutron says about itself: versions, extensions, zones and quotas."""

from ..api import Call, Reply, Routes, webob_error_body
from ..quotas import UNLIMITED, exceeds, with_usage
from ..store import Json
from .fields import boolean, forbidden, integer, malformed
from .kind import QUOTAS
from .rest import request_body, unwrapped

routes = Routes()

EXTENSIONS = """
    address-group allowed-address-pairs availability_zone binding dns-domain-ports dns-integration dvr
    empty-string-filtering ext-gw-mode external-net extra_dhcp_opt extraroute extraroute-atomic filter-validation
    fip-port-details ip-substring-filtering l3-ha multi-provider net-mtu net-mtu-writable network_availability_zone
    pagination port-security port-security-groups-filtering project-id provider qos qos-fip qos-gateway-ip
    quota-check-limit quota_details quotas revision-if-match router router_availability_zone security-group
    security-groups-normalized-cidr security-groups-remote-address-group sorting standard-attr-description
    standard-attr-revisions standard-attr-tag standard-attr-timestamp stateful-security-group
    subnet-dns-publish-fixed-ip subnet-external-network subnet-service-types subnet_allocation tag-creation
""".split()  # noqa: SIM905


@routes("GET", "/", public=True)
def versions(call: Call) -> Json:
    return {"versions": [{"id": "v2.0", "status": "CURRENT", "links": [{"rel": "self", "href": f"{call.root}/v2.0/"}]}]}


@routes("GET", "/v2.0/extensions")
def extensions(call: Call) -> Json:
    return {"extensions": [_extension(alias) for alias in EXTENSIONS]}


def _extension(alias: str) -> Json:
    return {"name": alias, "alias": alias, "description": alias, "updated": "2012-07-20T10:00:00-00:00", "links": []}


@routes("GET", "/v2.0/extensions/{alias}")
def extension(call: Call, alias: str) -> Json | Reply:
    if alias not in EXTENSIONS:
        detail = f"Extension with alias {alias} does not exist"
        return Reply(404, webob_error_body(404, "The resource could not be found.", f"{detail}\n\n"))
    return {"extension": _extension(alias)}


@routes("GET", "/v2.0/availability_zones")
def zones(call: Call) -> Json:
    return {"availability_zones": []}


@routes("GET", "/v2.0/quotas/{project}")
def quota(call: Call, project_id: str) -> Json:
    if not call.caller.acts_for(project_id):
        raise forbidden("get_quota")
    return {"quota": QUOTAS.limits(call, project_id)}


@routes("GET", "/v2.0/quotas/{project}/default")
def default_quota(call: Call, project_id: str) -> Json:
    return {"quota": {name: QUOTAS.defaults[name] for name in quota(call, project_id)["quota"]}}


@routes("GET", "/v2.0/quotas/{project}/details")
@routes("GET", "/v2.0/quotas/{project}/details.json")
def quota_details(call: Call, project_id: str) -> Json:
    return {"quota": with_usage(call, project_id, quota(call, project_id)["quota"], "used")}


@routes("PUT", "/v2.0/quotas/{project}")
def update_quota(call: Call, project_id: str) -> Json:
    if not call.caller.admin:
        raise forbidden("update_quota")
    given = unwrapped(request_body(call), "quota")
    force = boolean(given.pop("force", False))
    given.pop("check_limit", None)  # the default
    if unknown := [name for name in given if name not in QUOTAS.defaults]:
        raise malformed(f"Unrecognized attribute(s) '{', '.join(unknown)}'")
    limits = {name: integer(value) for name, value in given.items()}
    for name, limit in limits.items():
        if limit < UNLIMITED:
            raise malformed(f"Invalid input for {name}. Reason: '{limit}' is too small - must be at least '-1'.")
        if not force and exceeds(used := call.store.used(project_id, name), limit):
            raise malformed(f"Quota limit {limit} for {name} must be greater than or equal to already used {used}")
    QUOTAS.update(call, project_id, limits)
    return quota(call, project_id)


@routes("DELETE", "/v2.0/quotas/{project}")
def reset_quota(call: Call, project_id: str) -> Reply:
    if not call.caller.admin:
        raise forbidden("delete_quota")
    QUOTAS.reset(call, project_id)
    return Reply(204)
