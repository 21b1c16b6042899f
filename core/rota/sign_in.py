"""Links that sign a member in to the console, once."""

from datetime import timedelta

from rota.db import Transaction
from rota.secrets import hashed, new_token
from rota.tables.sign_in import sign_in_links

LINK_LASTS = timedelta(minutes=15)


def link_for(
    tx: Transaction,
    member_id: str,
    lasts: timedelta = LINK_LASTS,
    *,
    mailed_to: str | None = None,
    next_path: str | None = None,
) -> str:
    token = new_token()
    tx.add(
        sign_in_links,
        hash=hashed(token),
        member_id=member_id,
        expires_at=tx.now + lasts,
        mailed_to=mailed_to,
        next_path=next_path,
    )
    return f"{tx.settings.public_url}/sign-in/link/{token}"
