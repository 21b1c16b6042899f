"""The one way out: every request to a member's URL or host passes through here."""

from rota.egress.addresses import AddressNotAllowed, InvalidUrl, host_of
from rota.egress.clients import ResponseTooLarge
from rota.egress.guard import Egress

__all__ = ["AddressNotAllowed", "Egress", "InvalidUrl", "ResponseTooLarge", "host_of"]
