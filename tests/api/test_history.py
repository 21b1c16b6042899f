import asyncio
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import httpx
import pytest

from rota import callbacks, routines, tables
from rota.bus import dead_letters
from rota.ids import new_id
from rota.triggers import Objection
from tests.api.team import problem


async def test_triggers_are_found_by_key_verdict_and_time_and_replayed(team):
    routine = await team.creator.routine()
    routine.kind = "webhook"
    first = await team.world.offer(routine, {"order": 1}, key="<one@example.org>")
    between = datetime.now(UTC).isoformat()
    objection = Objection("filtered", "filter", "It is from kim.")
    second = await team.world.offer(routine, {"order": 2}, key="two", objection=objection)

    for query, outcome in [
        ({"key": "one@example.org"}, first),
        ({"key": "two"}, second),
        ({"verdict": "filtered"}, second),
        ({"until": between}, first),
        ({"since": between, "routine_id": routine.id}, second),
    ]:
        assert await team.creator.ids("/triggers", **query) == [outcome.trigger_id], query
    assert await team.teammate.items("/triggers", key="two") == []
    assert "kim" not in str(await team.teammate.items("/triggers"))

    again = await team.creator.post(f"/triggers/{second.trigger_id}/replay")
    assert (again["original_id"], again["input"]["body"]) == (second.trigger_id, {"order": 2})


async def test_a_transcript_reads_oldest_first_from_a_cursor(team):
    run_id = (await team.run(await team.creator.routine()))["run_id"]
    async with team.world.db.begin() as tx:
        for position in range(3):
            data = json.dumps({"text": f"Step {position}", "calls": []}).encode()
            tx.add(tables.journal, run_id=run_id, position=position, kind="reply", data=data)

    first = await team.creator.get(f"/runs/{run_id}/transcript", limit=2)
    rest = await team.creator.get(f"/runs/{run_id}/transcript", cursor=first["next_cursor"])

    steps = [(step["text"], step["calls"]) for step in first["items"] + rest["items"]]
    assert steps == [("Step 0", []), ("Step 1", []), ("Step 2", [])]


async def test_usage_is_summed_four_ways_and_an_unknown_cost_is_not_zero(team):
    routine, agent = await team.creator.routine(name="Orders"), team.world.echo
    rows = [
        ("2026-03-01", routine.id, "priced", 1.5),
        ("2026-03-02", routine.id, "priced", 2.0),
        ("2026-03-02", "", "unpriced", 0),
        ("2026-04-01", routine.id, "priced", 9.0),
    ]
    async with team.world.db.begin() as tx:
        for day, routine_id, model, cost in rows:
            whose = {"account_id": agent.account_id, "routine_id": routine_id, "agent_id": agent.id}
            used = {"input_tokens": 10, "cost_usd": cost, "has_unknown_cost": not cost}
            tx.add(tables.spend, day=day, model=model, **whose, **used)

    usage = await team.viewer.get("/usage", since="2026-03-01", until="2026-03-31T10:00:00Z")

    def costs(part, key):
        return {each[key]: each["cost_usd"] for each in usage[part]}

    assert costs("items", "day") == {"2026-03-02": 2.0, "2026-03-01": 1.5}
    assert costs("by_routine", "name") == {"Orders": 3.5, "Chat": None}
    assert costs("by_model", "model") == {"priced": 3.5, "unpriced": None}
    assert costs("by_agent", "name") == {agent.name: 3.5}
    assert (usage["total"]["input_tokens"], usage["total"]["has_unknown_cost"]) == (30, True)


async def test_notices_are_each_members_own(team):
    async with team.world.db.begin() as tx:
        for member in (team.creator, team.teammate):
            about = {"cause": "failed", "title": "It failed", "text": "", "path": "/"}
            whose = {"account_id": team.world.account.id, "member_id": member.id}
            tx.add(tables.notifier.notices, id=new_id("ntc"), **whose, **about)

    assert await team.creator.post("/notices/read") == {"count": 1}

    assert await team.creator.items("/notices", unread=True) == []
    assert len(await team.teammate.items("/notices", unread=True)) == 1


async def test_a_callback_needs_only_its_url_and_takes_any_text(team):
    routine = await team.creator.routine()
    run_id = (await team.creator.post(f"{routine.path}/run"))["run_id"]
    path = callbacks.url_for("", team.world.db.secrets, run_id).removeprefix("/v1")

    forged = await team.nobody.ask("POST", path[:-5], {"result": "Forged."})
    await team.nobody.post(path, result="Done\x00", unknown="\x00")

    assert problem(forged) == (404, "not_found")
    assert (await team.world.one("callbacks")).answer["result"] == "Done\ufffd"


@pytest.fixture
def follow(team, url):
    @asynccontextmanager
    async def follow(person, **headers):
        headers |= person.headers | {"Accept": "text/event-stream"}
        async with (
            httpx.AsyncClient(trust_env=False, timeout=60) as http,
            http.stream("GET", f"{url}/v1/events?type=routine.paused", headers=headers) as answer,
        ):
            yield (json.loads(line[5:]) async for line in answer.aiter_lines() if "data:" in line)

    return follow


async def test_the_stream_resumes_after_the_last_event_seen(team, follow):
    await team.creator.routine(name="Before", state="paused")
    async with follow(team.viewer) as events:
        await team.creator.routine(name="First", state="paused")
        first = await anext(events)
    await team.creator.routine(name="Missed", state="paused")

    async with follow(team.viewer, **{"Last-Event-ID": first["id"]}) as events:
        missed = await anext(events)

    assert [each["data"]["routine_name"] for each in (first, missed)] == ["First", "Missed"]
    assert (await team.viewer.items("/events", type="rota.routine.paused.v1"))[:2] == [
        missed,
        first,
    ]


async def test_the_stream_skips_no_event_that_commits_late(team, follow):
    slow = await team.creator.routine(name="Slow")

    async with follow(team.viewer) as events:
        reading = asyncio.ensure_future(anext(events))
        async with team.world.db.begin() as tx:
            await routines.pause(tx, await routines.lock(tx, slow.id), "by_member")
            await team.creator.routine(name="Quick", state="paused")
            await asyncio.wait([reading], timeout=0.5)  # Room to go wrong, not a deadline.
        names = [event["data"]["routine_name"] for event in (await reading, await anext(events))]

    assert names == ["Slow", "Quick"]


async def test_the_stream_ends_when_its_member_is_removed(team, follow):
    async with follow(team.viewer) as events:
        await team.admin.delete(f"/members/{team.viewer.id}")
        await team.creator.routine(state="paused")

        assert [event async for event in events] == []


async def test_the_operator_retries_a_dead_letter_and_republishes(team, service, url):
    await team.creator.routine()
    subject, heard = f"rota.run.started.{team.world.account.id}", asyncio.Queue()
    async with team.world.db.begin() as tx:
        dead_letters.keep(tx, "notifier", subject, b"\xff", "It failed.")
    [letter_id] = await team.operator.ids("/dead-letters")

    async with service.bus.listen(subject, heard.put_nowait):
        await team.operator.post(f"/dead-letters/{letter_id}/retry")
        assert await heard.get() == b"\xff"

    assert await team.operator.items("/dead-letters") == []
    assert await team.operator.post("/events/republish", since="2020-01-01T00:00Z") == {"count": 1}
