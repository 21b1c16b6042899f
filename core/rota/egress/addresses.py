"""Which addresses are public, and which URLs Rota can call at all."""

from ipaddress import IPv4Address, IPv6Address, ip_network
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
# All public IPv6 unicast is in here. `is_global` alone passes site-local and IPv4-compatible forms.
_GLOBAL_UNICAST = ip_network("2000::/3")
# Protocol assignments. Two of them count as global, but lead to the local network's servers.
_IETF = ip_network("192.0.0.0/24")


class AddressNotAllowed(Exception):
    """A host is neither public nor within ROTA_EGRESS_ALLOW. Trying again will not help."""

    def __init__(self, host: str) -> None:
        super().__init__(
            f"{host} is not a public address. "
            "An operator can allow its range with ROTA_EGRESS_ALLOW."
        )


class InvalidUrl(ValueError):
    """Its message never repeats the URL, which may hold a secret."""


def destination(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it stands for one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and address not in _IETF


def host_of(url: str) -> str:
    """The lower-case host of an http or https URL."""
    if any(character.isspace() or not character.isprintable() for character in url):
        raise InvalidUrl("A URL cannot hold spaces or control characters.")
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 (reading it is what validates it)
    except ValueError:
        raise InvalidUrl("The URL's host or port is malformed.") from None
    if parts.scheme not in ("http", "https"):
        raise InvalidUrl("A URL must start with http:// or https://.")
    # Parsers disagree on where a host with a backslash ends.
    if not parts.hostname or "\\" in parts.netloc:
        raise InvalidUrl("The URL has no valid host.")
    return parts.hostname
