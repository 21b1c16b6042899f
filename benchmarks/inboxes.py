"""Time from an email's delivery to its run's start, with many IMAP inboxes in one mailwatch.

python -m benchmarks.inboxes [--inboxes 1000] [--mails 1200] [--rate 10]

The time includes the half second that Dovecot waits before it tells an idling client.
"""

import argparse
import asyncio
import os
import random
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path

from rota.db import Database
from tests.support.dovecot import Dovecot, Mailbox, letter
from tests.support.stack import Stack
from tests.support.waiting import until
from tests.support.world import SECRET_KEY, World, settings_for

TARGET_SECONDS = 2
INBOXES_PER_ACCOUNT = 5
QUIET_SECONDS = 10
# Linux gives a user 128 inotify instances, and each Dovecot process needs one to notice mail.
SHARED_PROCESSES = """
service imap {
  client_limit = 100
  process_limit = 100
  service_count = 0
  vsz_limit = 0
}
service imap-login {
  service_count = 0
}
"""
_STARTS = """
    SELECT t.key, r.started_at FROM triggers t JOIN runs r ON r.id = t.run_id
    WHERE r.status = 'succeeded'
"""


async def watch(db, dovecot, count):
    mailboxes = [Mailbox(dovecot) for _ in range(count)]
    for n, mailbox in enumerate(mailboxes):
        if n % INBOXES_PER_ACCOUNT == 0:
            world = await World(db).populate(mail_poll_seconds=120)
        connection = await world.connection(**mailbox.connection(name=mailbox.username))
        start = {"kind": "email", "connection_id": connection.id}
        await world.routine(start, notify="never")

    async def all_checked():
        return (await db.row("SELECT count(checked_at) FROM watches")).count == count

    await until(all_checked, "every inbox's first check", 300)
    return mailboxes


async def deliver(mailboxes, count, rate):
    """When each email was handed to the server, by its Message-ID."""
    delivered, chosen = {}, random.Random(1).choices(mailboxes, k=count)

    def append(mailbox, key):
        with mailbox.client() as client:
            raw = bytes(letter(message_id=f"<{key}>"))
            delivered[key] = datetime.now(UTC)
            client.append("INBOX", raw)

    async with asyncio.TaskGroup() as appends:
        for n, mailbox in enumerate(chosen):
            appends.create_task(asyncio.to_thread(append, mailbox, f"{n}@example.org"))
            await asyncio.sleep(1 / rate)
    return delivered


def usage(pid):
    """CPU seconds, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 2**20


async def measure(stack, dovecot, options):
    db = Database(settings_for(stack.info["database_url"], stack.info["nats_url"]))
    [pid] = stack.pids("mailwatch")
    try:
        mailboxes = await watch(db, dovecot, options.inboxes)
        before, began = usage(pid)[0], time.monotonic()
        await asyncio.sleep(QUIET_SECONDS)
        cpu, megabytes = usage(pid)
        share = (cpu - before) / (time.monotonic() - began)
        print(f"{options.inboxes} idle inboxes: {share:.1%} of a core, {megabytes:.0f} MB resident")

        delivered = await deliver(mailboxes, options.mails, options.rate)

        async def all_run():
            rows = await db.rows(_STARTS)
            return len(rows) >= options.mails and rows

        rows = await until(all_run, "a run for each email", 150)
    finally:
        await db.close()
    assert sorted(row.key for row in rows) == sorted(delivered), "Not one run for each email."
    seconds = [(row.started_at - delivered[row.key]).total_seconds() for row in rows]
    p99 = statistics.quantiles(seconds, n=100, method="inclusive")[-1]
    print(
        f"{options.mails} emails at {options.rate:g} a second, delivery to run start: "
        f"median {statistics.median(seconds):.2f} s, p99 {p99:.2f} s (target {TARGET_SECONDS} s)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--inboxes", type=int, default=1000)
    parser.add_argument("--mails", type=int, default=1200, help="by default, enough to span a poll")
    parser.add_argument("--rate", type=float, default=10, help="emails a second")
    options = parser.parse_args()
    env = {"ROTA_SECRET_KEY": SECRET_KEY, "ROTA_LEASE_SECONDS": "30"}
    with Dovecot(SHARED_PROCESSES) as dovecot, Stack(env=env) as stack:
        asyncio.run(measure(stack, dovecot, options))


if __name__ == "__main__":
    main()
