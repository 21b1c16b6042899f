"""Working the delivery queue: a task for each destination, so that a slow one holds up no other."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched

from rota import tracing
from rota.db import Row, Unavailable
from rota.secrets import WrongKey
from rota.service import Service
from rota_notifier import deliveries, destinations
from rota_notifier.outcomes import Outcome
from rota_notifier.senders import Send, Sender, senders

log = logging.getLogger(__name__)

MOST_DESTINATIONS = 500
# Then the destination goes back in line, behind those that have waited for room.
_TURN = 20
_STOP_SECONDS = 5
_SOON_SECONDS = 0.05


class Courier:
    def __init__(self, service: Service) -> None:
        self._service, self._db = service, service.db
        self._senders = senders(service)
        self._turns: dict[str, asyncio.Task[None]] = {}
        self.chore = service.chore("deliveries", self.step)

    async def step(self) -> float | None:
        room = MOST_DESTINATIONS - len(self._turns)
        if not room or self._service.stopping.is_set():
            return None
        async with self._db.begin(keyed=True) as tx:
            claimed = await destinations.claim(tx, room, list(self._turns))
            wanted_in = await destinations.next_due_in(tx)
        for held in claimed:
            self._turns[held.id] = self._service.spawn(self._take_turn(held))
        return None if wanted_in is None else max(wanted_in, _SOON_SECONDS)

    async def finish(self) -> None:
        """Let what is under way end, so that a restart seldom sends anything twice."""
        if self._turns:
            await asyncio.wait(self._turns.values(), timeout=_STOP_SECONDS)

    async def _take_turn(self, held: Row) -> None:
        heartbeat = asyncio.create_task(self._keep(held))
        try:
            await self._work(held)
        except Unavailable as error:  # The lease runs out, and the destination is claimed again.
            log.warning("%s", error)
        except Exception:
            log.exception("A destination's turn failed.", extra={"destination": held.id})
        finally:
            heartbeat.cancel()
            del self._turns[held.id]
            self.chore.wake()

    async def _keep(self, held: Row) -> None:
        while True:
            await asyncio.sleep(self._service.settings.heartbeat_seconds)
            with suppress(Unavailable):
                async with self._db.begin(keyed=True) as tx:
                    await destinations.renew(tx, held)

    async def _work(self, held: Row) -> None:
        async with self._db.begin(keyed=True) as tx:
            due = await deliveries.due(tx, held.id, _TURN)
        tried: list[Outcome] = []
        longest_rest = 0.0
        if due:
            sender = self._senders[due[0].kind]
            tried, longest_rest = await self._send(held, sender, due), sender.longest_rest
        trouble = next((outcome for outcome in tried if outcome.rests), None)
        if trouble and not held.failures:
            log.warning("%s", trouble.message, extra={"destination": held.id})
        has_worked = any(outcome.kind == "delivered" for outcome in tried)
        async with self._db.begin(keyed=True) as tx:
            await destinations.release(tx, held, trouble, has_worked, longest_rest)

    async def _send(self, held: Row, sender: Sender, due: Sequence[Row]) -> list[Outcome]:
        tried: list[Outcome] = []
        at_once = 1 if held.failures else sender.at_once
        async with sender.open() as send:
            for some in batched(due, at_once, strict=False):
                ended = await asyncio.gather(*(_try(send, delivery) for delivery in some))
                tried += ended
                async with self._db.begin(keyed=True) as tx:
                    is_held = await destinations.renew(tx, held)
                    for delivery, outcome in zip(some, ended, strict=True):
                        if is_held or outcome.kind == "delivered":
                            await deliveries.record(tx, delivery, outcome, sender.longest_rest)
                if not is_held or any(o.rests for o in ended) or self._service.stopping.is_set():
                    break
        return tried


async def _try(send: Send, delivery: Row) -> Outcome:
    about = {"delivery_id": delivery.id, "run_id": delivery.run_id}
    with tracing.span(f"deliver {delivery.kind}", delivery.traceparent, **about) as span:
        try:
            outcome = await send(delivery)
        except WrongKey as error:
            outcome = Outcome("deferred", str(error))
        except Exception as error:  # Its text could quote a secret URL.
            log.error("A delivery met a %s.", type(error).__name__, extra=about)
            outcome = Outcome("deferred", "Rota met an internal error.")
        span.set_attribute("rota.outcome", outcome.kind)
        return outcome
