import asyncio
import re
from pathlib import Path

import nats
import pytest
from nats.errors import NoRespondersError
from nats.js.api import ConsumerConfig

import rota_contracts
from rota import runs
from rota.bus import provision
from rota.db import Announcement
from rota_cli.embedded.nats import Nats
from tests.support.servers import embedded
from tests.support.waiting import until
from tests.support.world import settings_for

ROOT = Path(__file__).parents[2]


class NatsWithAccounts(Nats):
    def _launch(self, command, **options):
        recipe = (ROOT / "deploy/nats/subscriber.conf").read_text()
        own = f'listen: "127.0.0.1:{self.port}"\njetstream {{ store_dir: "." }}\n'
        (self.folder / "nats.conf").write_text(own + recipe)
        passwords = {"ROTA_PASSWORD": "for-rota", "BILLING_PASSWORD": "for-billing"}
        return super()._launch(command, env=passwords)


async def a_finished_run(world):
    queued = await world.run_now(await world.routine(name="Orders"))
    async with world.db.begin() as tx:
        await runs.end(tx, queued.run_id, runs.Ending("stopped", "by_member"))
    event = await world.one("events", type="rota.run.finished.v1")
    return Announcement(event.id, f"rota.run.finished.{event.account_id}", event.body, None)


async def test_the_subscriber_in_the_docs_works(world, capsys):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/events.md").read_text(), re.S)
    names = {}
    exec(code, names)
    event = await a_finished_run(world)
    await provision(world.settings)
    async with await nats.connect(world.settings.nats_url) as client:
        await client.jetstream().publish(event.subject, event.body)

    following = asyncio.create_task(names["follow"](world.settings.nats_url, world.account.id))

    assert await until(lambda: capsys.readouterr().out) == "Orders stopped 0.0\n"
    following.cancel()


async def test_the_recipes_subscriber_sees_one_account_and_can_publish_no_event(world):
    event = await a_finished_run(world)
    own, other = "rota.run.finished.acc_example", "rota.run.finished.acc_other"
    with embedded(NatsWithAccounts) as server:
        rota_url = f"nats://rota:for-rota@127.0.0.1:{server.port}"
        await provision(settings_for(world.settings.database_url, rota_url))
        async with (
            await nats.connect(rota_url) as rota,
            await nats.connect(f"nats://billing:for-billing@127.0.0.1:{server.port}") as billing,
        ):
            overheard = await billing.subscribe("rota.>")
            for subject in (other, own):
                await rota.jetstream().publish(subject, event.body)
            jetstream = billing.jetstream(prefix="ROTA.API", timeout=10)

            for name, subject in [("billing", "rota.>"), ("billing", other), ("spy", own)]:
                with pytest.raises((NoRespondersError, nats.js.errors.Error)):
                    config = ConsumerConfig(name=name, durable_name=name, filter_subject=subject)
                    await jetstream.add_consumer("ROTA_EVENTS", config)
            await billing.publish(own, b"forged")
            assert (await overheard.next_msg(10)).data == b"forged"
            events = await jetstream.pull_subscribe(
                "rota.run.*.acc_example", "billing", "ROTA_EVENTS"
            )
            [message] = await events.fetch(10, timeout=10)
            await message.ack_sync(10)
            await billing.publish("ROTA.API.CONSUMER.INFO.ROTA_EVENTS.billing", reply=other)
            await overheard.next_msg(10)  # The answer stays in the subscriber's own account.

            assert message.subject == own
            assert rota_contracts.parse(message.data).data.routine_name == "Orders"
            assert overheard.pending_msgs == 0
            assert (await rota.jetstream().stream_info("ROTA_EVENTS")).state.messages == 2
