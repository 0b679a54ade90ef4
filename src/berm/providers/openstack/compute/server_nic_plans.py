"""Plans a change to a server's network blocks. A NIC is known by its port, or else by its network and address."""

from collections import defaultdict

from berm.provider.comparison import equal, is_known
from berm.provider.fields import Data
from berm.provider.planning import Draft, plan_block
from berm.providers.openstack.compute.server_nics import ADDRESSES, NETWORK, access_address
from berm.providers.openstack.compute.server_pairing import Pairing
from berm.values import UNKNOWN


def _naming(block: Data) -> list[str]:
    """The arguments that say which NIC a block means."""
    if block["port"] and (is_known(block["port"]) or not (block["uuid"] or block["name"])):
        return ["port"]
    return ["port", "uuid" if block["uuid"] else "name", *(name for name in ADDRESSES if block[name])]


def is_decided(block: Data) -> bool:
    return all(is_known(block[name]) for name in _naming(block))


def _is_vague(block: Data) -> bool:
    return not any(block[name] for name in ("port", *ADDRESSES))


def describes(block: Data, nic: Data) -> bool:
    return all(equal(NETWORK[name], block[name], nic[name]) for name in _naming(block))


def pair_nics(old: list[Data], new: list[Data]) -> Pairing:
    """`new` holds blocks as configured. Those that name only a network take its remaining NICs, in order."""
    pairing = Pairing(old, new)
    for index in sorted(range(len(new)), key=lambda index: _is_vague(new[index])):
        if (match := next((each for each in pairing.leaving if describes(new[index], old[each])), None)) is not None:
            pairing.origins[index] = match
    rivals = defaultdict(list)
    for index, before in pairing.origins.items():
        if _is_vague(new[index]):
            rivals[old[before]["uuid"]].append(before)
    for before in pairing.leaving:
        if not old[before]["port"] and old[before]["uuid"] in rivals:
            pairing.ambiguous += [*rivals.pop(old[before]["uuid"]), before]
    return pairing


def _may_lose_its_nic(blocks: list[Data], index: int) -> bool:
    """Whether a block that is not known yet could turn out to have the better claim."""
    return _is_vague(blocks[index]) and any(
        not is_decided(other) and _naming(other) != ["port"] and (place < index or not _is_vague(other))
        for place, other in enumerate(blocks)
    )


def wanted_nics(prior: Data, config: Data) -> list[Data] | None:
    """The blocks that the server is to have, or None if the configuration leaves its NICs as they are."""
    mode = config["network_mode"]
    if isinstance(mode, str) and mode.lower() == "none" != (prior["network_mode"] or "").lower():
        return []
    return config["network"] or None


def plan_nics(draft: Draft) -> None:
    assert draft.prior
    old, blocks = draft.prior["network"] or [], wanted_nics(draft.prior, draft.config)
    mode = draft.planned["network_mode"]
    # Only a new server can have Nova choose or make a network.
    if draft.changes("network_mode") and (not is_known(mode) or ((mode or "").lower() == "auto" and not old)):
        draft.forced.append(("network_mode",))
    if blocks is None or (blocks and not isinstance(draft.planned["network"], list)):
        return
    origins = pair_nics(old, blocks).origins
    planned = draft.planned["network"] = [
        plan_block(NETWORK, old[origins[i]] if i in origins and not _may_lose_its_nic(blocks, i) else None, block)
        for i, block in enumerate(blocks)
    ]
    for version in ("v4", "v6"):
        name, address = f"access_ip_{version}", access_address(planned, version)
        if not is_known([nic["access_network"] for nic in planned]):
            draft.planned[name] = UNKNOWN
        elif planned == old or address == access_address(old, version):
            draft.planned[name] = draft.prior[name]
        else:
            draft.planned[name] = address or UNKNOWN
