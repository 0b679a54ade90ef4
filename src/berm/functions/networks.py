"""Arithmetic on IP networks."""

import re
from functools import lru_cache
from ipaddress import AddressValueError, IPv4Address, IPv6Address

from msgspec import Struct

from berm.functions.declare import NULLABLE, STRINGS, QuotingError, builtin, whole
from berm.hcl.interface import FunctionError
from berm.values import BOOL, NUMBER, STRING, List, Number, Value, format_number, quote

_MAPPED_IPV4 = 0xFFFF  # the upper 96 bits of an IPv4 address written as IPv6


class _Network(Struct, frozen=True):
    first: int
    length: int
    bits: int

    @property
    def size(self) -> int:
        return 1 << self.bits - self.length

    def plain(self) -> "_Network":
        """A network inside ::ffff:0:0/96 counts, and is printed, as IPv4."""
        if self.first >> 32 == _MAPPED_IPV4 and self.length >= 96:
            return _Network(self.first & 0xFFFFFFFF, self.length - 96, 32)
        return self

    def address(self, offset: int = 0) -> str:
        host = _Network(self.first + offset, self.bits, self.bits).plain()
        return str(IPv4Address(host.first) if host.bits == 32 else IPv6Address(host.first))

    def __str__(self) -> str:
        return f"{self.address()}/{self.plain().length}"


def _parse_address(address: str) -> _Network | None:
    # The peers read leading zeros as decimal, where Python refuses them.
    address = re.sub(r"(?<![0-9a-fA-F])0+(?=[0-9a-fA-F])", "", address)
    try:
        parsed = IPv6Address(address) if ":" in address and "%" not in address else IPv4Address(address)
    except AddressValueError:
        return None
    return _Network(int(parsed), parsed.max_prefixlen, parsed.max_prefixlen)


@lru_cache(maxsize=512)
def _parse(prefix: str, position: int | None = None) -> _Network:
    match = re.fullmatch(r"([^/]+)/0*([0-9]{1,3})", prefix)
    host = _parse_address(match[1]) if match else None
    if not match or not host or int(match[2]) > host.bits:
        raise QuotingError("invalid CIDR address {}", quote(prefix), argument=position)
    spare = host.bits - int(match[2])
    return _Network(host.first >> spare << spare, int(match[2]), host.bits)


def _ordinal(number: Number) -> int:
    if not isinstance(number, int):
        raise FunctionError("value must be a whole number")
    return number


@builtin(STRING, prefix=STRING, hostnum=NUMBER)
def cidrhost(prefix: str, host: Number) -> Value:
    number, network = _ordinal(host), _parse(prefix)
    if not -network.size <= number < network.size:
        raise QuotingError("prefix of {} does not accommodate a host numbered {}", network.length, format_number(host))
    return network.address(number % network.size)


@builtin(STRING, prefix=STRING)
def cidrnetmask(prefix: str) -> Value:
    network = _parse(prefix).plain()
    if network.bits != 32:
        raise QuotingError("IPv6 addresses cannot have a netmask: {}", prefix)
    return str(IPv4Address((1 << 32) - network.size))


@builtin(STRING, prefix=STRING, newbits=NUMBER, netnum=NUMBER)
def cidrsubnet(prefix: str, newbits: Number, netnum: Number) -> Value:
    extra, number, network = whole(newbits), _ordinal(netnum), _parse(prefix)
    length = network.length + extra
    if not 0 <= length <= network.bits:
        raise QuotingError("insufficient address space to extend prefix of {} by {}", network.length, extra)
    # A negative extension widens the prefix, and the peers then leave the address as it is.
    if not 0 <= number < 1 << (length if extra < 0 else extra):
        message = "prefix extension of {} does not accommodate a subnet numbered {}"
        raise QuotingError(message, extra, format_number(number))
    return str(_Network(network.first | number << network.bits - length, length, network.bits))


@builtin(STRINGS, prefix=STRING, newbits=NUMBER)
def cidrsubnets(prefix: str, *newbits: Number) -> Value:
    network = _parse(prefix, 0)
    subnets: list[str] = []
    free = network.first
    for position, bits in enumerate(newbits, 1):
        if not 1 <= (extra := whole(bits, position)) <= 32:
            raise FunctionError("must extend the prefix by at least one bit and at most 32", position)
        if (length := network.length + extra) > network.bits:
            too_long = f"which is too long for an IPv{4 if network.bits == 32 else 6} address"
            raise QuotingError(f"would extend prefix to {{}} bits, {too_long}", length, argument=position)
        size = network.size >> extra
        first = free + -free % size
        if (free := first + size) > network.first + network.size:
            message = "not enough remaining address space for a subnet with a prefix of {} bits after {}"
            raise QuotingError(message, length, subnets[-1], argument=position)
        subnets.append(str(_Network(first, length, network.bits)))
    return List(subnets, STRING)


@builtin(BOOL, NULLABLE, containing_prefix=STRING, contained_ip_or_prefix=STRING)
def cidrcontains(prefix: str, candidate: str) -> Value:
    outer = _parse(prefix).plain()
    inner = (_parse_address(candidate) or _parse(candidate)).plain()
    if inner.bits != outer.bits:
        raise QuotingError("address family mismatch: {} vs. {}", prefix, candidate)
    return outer.first <= inner.first and inner.first + inner.size <= outer.first + outer.size
