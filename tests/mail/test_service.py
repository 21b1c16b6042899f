"""Whole mailwatch services, side by side."""

import asyncio
import socket
from contextlib import asynccontextmanager

from prometheus_client import REGISTRY

from rota_mailwatch.main import serve
from tests.support.dovecot import Dovecot, Mailbox, letter
from tests.support.waiting import until

ARRIVED = [("A question", "accepted")]


@asynccontextmanager
async def mailwatch(world, **settings):
    async with world.service("mailwatch", **settings).running() as service:
        serving = asyncio.create_task(serve(service))
        try:
            yield service
        finally:
            service.stopping.set()
            await serving


async def first_check(desk):
    async def checked():
        rows = await desk.world.rows("watches", connection_id=desk.connection.id)
        return rows and rows[0].checked_at

    await until(checked, "the first check")


async def arrivals(desk, routine, count):
    async def arrived():
        return await desk.verdicts(routine) == ARRIVED * count

    await until(arrived, f"{count} triggers")


async def test_servers_that_hang_delay_no_other_inbox(desk, mailbox):
    await desk.world.limit(mail_poll_seconds=3600)
    with socket.create_server((mailbox.host, 0), backlog=64) as silent:
        for n in range(40):
            await desk.connect(mailbox, name=f"silent {n}", port=silent.getsockname()[1])
            await desk.routine()
        await desk.connect(mailbox)
        routine = await desk.routine()
        async with mailwatch(desk.world):
            await first_check(desk)
            mailbox.deliver(letter())
            await arrivals(desk, routine, 1)
            assert REGISTRY.get_sample_value("rota_inboxes_watched") == 41


async def test_a_replica_that_stops_hands_its_inboxes_to_another(desk, mailbox):
    await desk.connect(mailbox)
    routine = await desk.routine()
    async with mailwatch(desk.world, lease_seconds=3600) as first:
        await first_check(desk)
        async with mailwatch(desk.world):
            mailbox.deliver(letter())
            await arrivals(desk, routine, 1)
            assert (await desk.world.one("watches")).attempt == 1
            first.stopping.set()
            await until(lambda: desk.world.rows("watches", attempt=2), "the hand-over")
            mailbox.deliver(letter())
            await arrivals(desk, routine, 2)


async def test_a_new_replica_takes_its_share_of_the_inboxes_and_no_mail_runs_twice(desk, mailbox):
    routines = []
    for n in range(5):
        await desk.connect(mailbox, name=f"inbox {n}")
        routines.append(await desk.routine())
    async with mailwatch(desk.world, lease_seconds=3600):
        await first_check(desk)
        await until(lambda: desk.world.rows("presences"), "the first replica's heartbeat")
        await desk.world.sql("UPDATE presences SET seen_at = now() + interval '1 hour'")
        async with mailwatch(desk.world):
            await until(lambda: desk.world.rows("watches", attempt=2), "inboxes to move")
            mailbox.deliver(letter())
            for routine in routines:
                await arrivals(desk, routine, 1)
            attempts = sorted(watch.attempt for watch in await desk.world.rows("watches"))
            assert attempts == [1, 1, 1, 2, 2]


async def test_a_server_without_idle_is_polled(desk):
    with Dovecot("imap_capability = IMAP4rev1") as server:
        mailbox = Mailbox(server)
        await desk.connect(mailbox)
        routine = await desk.routine()
        async with mailwatch(desk.world):
            await first_check(desk)
            mailbox.deliver(letter())
            await arrivals(desk, routine, 1)


async def test_a_mended_connection_is_tried_without_waiting_for_the_next_poll(desk, mailbox):
    await desk.world.limit(mail_poll_seconds=3600)
    await desk.connect(mailbox, password="wrong")
    routine = await desk.routine()
    mailbox.deliver(letter())
    async with mailwatch(desk.world):
        await until(lambda: desk.world.rows("watches", alerted=True), "the alert")
        await desk.edit(password=mailbox.password)
        await arrivals(desk, routine, 1)
