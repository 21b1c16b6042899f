"""Gives each fetched email its verdict for each routine on the inbox."""

from collections.abc import Sequence

from sqlalchemy import insert

from rota import triggers
from rota.db import Transaction
from rota.inboxes import screening
from rota.inboxes.mail import Mail
from rota.tables.mailwatch import emails
from rota.text import storable_json
from rota.triggers import Objection, Offer
from rota_mailwatch import arrivals, backlog
from rota_mailwatch.backlog import Unread

_PAUSED = Objection("refused", "paused", "The routine was paused when this email arrived.")
_GONE = Objection("refused", "queue_full", "The email left the inbox while the queue was full.")


async def record(
    tx: Transaction, connection_id: str, taken: Sequence[tuple[Unread, Mail | None]]
) -> bool:
    """Returns whether any of the mail has to wait for room in a queue."""
    if not taken:
        return False
    # A server's clock may be ahead of ours.
    arrived = [min(mail.fetched.arrived_at, tx.now) if mail else tx.now for _, mail in taken]
    also = [unread.routine_id for unread, _ in taken if unread.routine_id]
    histories = await arrivals.histories(tx, connection_id, min(arrived), also)
    offers: list[tuple[Offer, Unread, Mail | None]] = []
    held: list[Unread] = []
    for (unread, mail), arrived_at in zip(taken, arrived, strict=True):
        for routine_id, history in histories.items():
            if unread.routine_id == routine_id:
                offers.append((_offer(routine_id, unread, mail, None), unread, mail))
            elif mail and not unread.routine_id and (period := history.at(arrived_at)):
                against = (
                    _PAUSED if period.is_paused else screening.objection(mail.email, period.start)
                )
                if history.has_held and not against:  # It takes its turn behind the older mail.
                    held.append(_held(routine_id, unread, mail))
                else:
                    offers.append((_offer(routine_id, unread, mail, against), unread, mail))
    outcomes = await triggers.record(tx, [offer for offer, _, _ in offers])
    for (offer, unread, mail), outcome in zip(offers, outcomes, strict=True):
        if mail and outcome.verdict == "held":
            held.append(_held(offer.routine_id, unread, mail))
        elif mail and outcome.verdict == "accepted":
            await _keep_attachments(tx, outcome.trigger_id, mail)
    await backlog.add(tx, connection_id, held)
    return bool(held)


def _offer(routine_id: str, unread: Unread, mail: Mail | None, against: Objection | None) -> Offer:
    if mail is None:
        return Offer(routine_id, "email", None, unread.message_id, unread.fingerprint, _GONE)
    # These two verdicts are about one delivery, so another copy of the email gets its own.
    this_copy = f" {against.reason}" if against and against.reason in ("paused", "dmarc") else ""
    return Offer(
        routine_id,
        "email",
        input=storable_json(mail.email.summary()) if against else mail.input,
        key=mail.key,
        fingerprint=mail.email.fingerprint + this_copy,
        objection=against,
        origin=mail.origin | ({"thread": [], "to": None} if against else {}),
        hops=mail.hops,
        counted=not unread.by_date,
    )


def _held(routine_id: str, unread: Unread, mail: Mail) -> Unread:
    return Unread(mail.fetched.ref, unread.by_date, routine_id, mail.key, mail.email.fingerprint)


async def _keep_attachments(tx: Transaction, trigger_id: str | None, mail: Mail) -> None:
    if mail.email.attachments and mail.fetched.whole:
        which = {"connection_id": mail.connection_id, "fingerprint": mail.email.fingerprint}
        await tx.execute(insert(emails), trigger_id=trigger_id, raw=mail.fetched.raw, **which)
