"""The caller's IP address, as far as it can be trusted."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

_MAX_HOPS = 20


def client_address(peer: str, forwarded_for: str, trusted: Sequence[IPv4Network | IPv6Network]) -> str:
    """The nearest hop that is not a trusted proxy. IPv6 counts by /64, since one host can hold that many."""
    address = _parse(peer)
    if address is None:
        return peer
    # Proxies append, so only the right end of the header is theirs: the rest is whatever the caller sent.
    for hop in reversed(forwarded_for.rsplit(",", _MAX_HOPS)):
        if not any(address in network for network in trusted) or (before := _parse(hop)) is None:
            break
        address = before
    return str(address if address.version == 4 else IPv6Network((int(address), 64), strict=False))


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    host = text.strip()
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
