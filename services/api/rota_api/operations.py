"""For the operator: dead letters, and putting logged events on the bus again."""

from datetime import datetime

from sqlalchemy import select

from rota import outbox, tables
from rota.bus import dead_letters
from rota.checks.faults import Body, parsed
from rota.db import Row, Transaction
from rota.problems import Problem, not_found
from rota.service import Service
from rota_api.views import Asked, Instant, Page, Paging, View, paged


class DeadLetter(View):
    id: str
    consumer: str
    subject: str
    body: str
    error: str
    created_at: datetime


class Republishing(Asked):
    since: Instant
    account_id: str | None = None


class Republished(View):
    count: int


async def list_letters(tx: Transaction, query: Paging) -> Page[DeadLetter]:
    return await paged(tx, select(tables.dead_letters), query, _view)


async def retry_letter(service: Service, letter_id: str) -> DeadLetter:
    """Publish it again, and take it off the list."""
    letter = await service.db.row(select(tables.dead_letters).filter_by(id=letter_id))
    if letter is None:
        raise not_found("dead letter")
    if not await service.bus.publish([dead_letters.again(letter)]):
        raise Problem(503, "unavailable", "The bus did not take it. Try again shortly.")
    async with service.db.begin() as tx:
        await dead_letters.discard(tx, [letter_id])
    return _view(letter)


async def discard_letter(tx: Transaction, letter_id: str) -> None:
    if not await dead_letters.discard(tx, [letter_id]):
        raise not_found("dead letter")


async def republish(service: Service, body: Body) -> Republished:
    """Publish the log again from a time. Each event keeps its ID."""
    asked = parsed(Republishing, body)
    try:
        count = await outbox.republish(service.db, service.bus, asked.since, asked.account_id)
    except ConnectionError as error:
        raise Problem(503, "unavailable", str(error)) from None
    return Republished(count=count)


def _view(letter: Row) -> DeadLetter:
    return DeadLetter.of(letter, body=letter.body.decode(errors="replace"))
