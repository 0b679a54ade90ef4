"""Checks that a listener, its pools and their monitors fit together, as Octavia requires."""

from berm.provider.comparison import is_known
from berm.provider.rules import check
from berm.provider.survey import Rule
from berm.providers.openstack.load_balancing.kinds import LISTENER, POOL
from berm.providers.openstack.preflight.catalogs import Catalog, Planned

_PROXY = ("PROXY", "PROXYV2")
_DATAGRAMS = ("UDP", "SCTP")
# By a listener's protocol, those that its pools can have.
_CARRIED = {
    "TCP": ("TCP", "HTTP", "HTTPS", *_PROXY),
    "HTTP": ("HTTP", *_PROXY),
    "HTTPS": ("HTTPS", "TCP", *_PROXY),
    "TERMINATED_HTTPS": ("HTTP", *_PROXY),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
    "PROMETHEUS": (),
}
_STREAM_MONITORS = ("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO")
_DATAGRAM_MONITORS = ("HTTP", "SCTP", "TCP", "UDP-CONNECT")
_FORWARDED = ("X-Forwarded-For", "X-Forwarded-Port", "X-Forwarded-Proto")
_CLIENT_FACTS = ("Verify", "Has-Cert", "DN", "CN", "SHA1", "Not-Before", "Not-After")
# By a listener's protocol, those that it can insert.
_HEADERS = {
    "HTTP": _FORWARDED,
    "TERMINATED_HTTPS": (*_FORWARDED, "X-SSL-Issuer", *(f"X-SSL-Client-{fact}" for fact in _CLIENT_FACTS)),
}
_TLS_ONLY = {
    **dict.fromkeys(
        ("default_tls_container_ref", "sni_container_refs", "client_ca_tls_container_ref"),
        ("TERMINATED_HTTPS", "PROMETHEUS"),
    ),
    "hsts_max_age": ("TERMINATED_HTTPS",),
}


def _sends(item: Planned, name: str) -> bool:
    """What an object has already is not judged: older releases allowed more."""
    value = item.wanted[name]
    return bool(value) and is_known(value) and item.changes(name)


def _refuse(item: Planned, name: str, problem: str) -> None:
    item.fail("Invalid combination of arguments", f'"{name}" {problem}', (name,))


async def _protocol(item: Planned, catalog: Catalog, argument: str) -> str | None:
    """That of the object that an argument names, or without an argument the item's own."""
    values = item.wanted
    if argument:
        id = item.wanted[argument]
        if not (id and (key := item.survey.key(id))):
            return None
        planned = [each.wanted for each in catalog.managed(item, "id", key) if each.wanted]
        values = planned[0] if planned else await catalog.if_any(item, id) or {}
    return values["protocol"] if isinstance(values.get("protocol"), str) else None


def pool_fits_listener(*, listener: str = "", pool: str = "") -> Rule:
    """Each is the argument that names one. The one that is left out is the item itself."""

    async def examine(item: Planned) -> None:
        if not (item.wanted[pool or listener] and item.changes(pool or listener)):
            return
        outer, inner = await _protocol(item, LISTENER, listener), await _protocol(item, POOL, pool)
        if outer in _CARRIED and inner and inner not in _CARRIED[outer]:
            choices = ", ".join(_CARRIED[outer])
            rule = f"that of its pool must be one of {choices}" if choices else "it takes no pool"
            detail = f"The listener's protocol is {outer}, so {rule}."
            item.fail("The pool does not fit its listener", detail, (pool or "protocol",))

    return check(examine)


@check
async def monitor_fits_pool(item: Planned) -> None:
    if _sends(item, "type") and (protocol := await _protocol(item, POOL, "pool_id")):
        types = _DATAGRAM_MONITORS if protocol in _DATAGRAMS else _STREAM_MONITORS
        if item.wanted["type"] not in types:
            detail = f'The pool\'s protocol is {protocol}, so "type" must be one of {", ".join(types)}.'
            item.fail("The monitor does not fit its pool", detail, ("type",))


@check
def listener_settings_fit(item: Planned) -> None:
    wanted = item.wanted
    if not wanted["client_ca_tls_container_ref"]:
        for name in ("client_authentication", "client_crl_container_ref"):
            if _sends(item, name) and wanted[name] != "NONE":
                _refuse(item, name, 'needs "client_ca_tls_container_ref".')
    if not is_known(protocol := wanted["protocol"]):
        return
    for name, protocols in _TLS_ONLY.items():
        if _sends(item, name) and protocol not in protocols:
            _refuse(item, name, f'needs a "protocol" of {" or ".join(protocols)}.')
    if _sends(item, "insert_headers") and (sent := {k for k, v in wanted["insert_headers"].items() if v is not None}):
        if protocol not in _HEADERS:
            _refuse(item, "insert_headers", f'needs a "protocol" of {" or ".join(_HEADERS)}.')
        elif not sent.issubset(_HEADERS[protocol]):
            _refuse(item, "insert_headers", f"can hold only these for {protocol}: {', '.join(_HEADERS[protocol])}.")


@check
def pool_settings_fit(item: Planned) -> None:
    wanted = item.wanted
    changed = item.changes("crl_container_ref", "ca_tls_container_ref")
    crl = wanted["crl_container_ref"]
    if changed and crl and is_known(crl) and not wanted["ca_tls_container_ref"]:
        _refuse(item, "crl_container_ref", 'needs "ca_tls_container_ref".')
    by_cookie = _sends(item, "persistence") and wanted["persistence"][0]["type"] != "SOURCE_IP"
    if by_cookie and wanted["protocol"] in _DATAGRAMS:
        _refuse(item, "persistence", 'must have the "type" SOURCE_IP in a UDP or SCTP pool.')
