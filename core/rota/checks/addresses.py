"""The check of an address as it is saved. Every later connection to it is checked again."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from rota.checks.faults import Faults
from rota.db import Transaction
from rota.egress import AddressNotAllowed, Egress, InvalidUrl, host_of
from rota.webhooks import standard_key

# The transaction stays open meanwhile, and may idle for two seconds at the least.
_LOOKUP_SECONDS = 0.75
_LONGEST_URL = 2000


async def check_url(tx: Transaction, faults: Faults, field: str) -> None:
    url = faults.sound(field)
    if url is None:
        return
    try:
        if len(url) > _LONGEST_URL:
            raise InvalidUrl(f"A URL has at most {_LONGEST_URL} characters.")
        await check_hosts(tx, faults, {field: host_of(url.strip())})
    except InvalidUrl as error:
        faults.add(field, str(error))


async def check_hosts(tx: Transaction, faults: Faults, hosts: Mapping[str, str]) -> None:
    """`hosts` holds each field's host. One that does not resolve in time passes."""
    egress = Egress(tx.settings.egress_allow)

    async def check(field: str, host: str) -> None:
        try:
            await egress.check_host(host)
        except AddressNotAllowed as error:
            faults.add(field, str(error), "address_not_allowed")

    with suppress(TimeoutError):
        async with asyncio.timeout(_LOOKUP_SECONDS):
            await asyncio.gather(*(check(*each) for each in hosts.items()))


def check_signing_secret(faults: Faults, field: str) -> None:
    if (secret := faults.sound(field)) is not None:
        try:
            standard_key(secret.strip())
        except ValueError as error:
            faults.add(field, str(error))
