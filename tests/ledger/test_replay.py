import asyncio
import json

import pytest
from pydantic import ValidationError

from rota import ledger, routines, triggers
from rota.ledger import Selection, bulk
from rota.problems import Problem
from rota.triggers import Objection

UNMATCHED = Objection("filtered", "filter", "No match.")
DAILY = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "0 8 * * *"}}


@pytest.fixture
def replay(world, egress):
    return lambda routine, trigger_id: ledger.replay(world.db, egress, routine, trigger_id)


@pytest.fixture
def replay_many(world, egress):
    return lambda routine, **how: ledger.replay_many(world.db, egress, routine, Selection(**how))


async def refusal(attempt):
    with pytest.raises(Problem) as raised:
        await attempt
    return raised.value.status, raised.value.code


async def bodies_of(world, trigger_ids):
    stored = [await world.one("bodies", trigger_id=each) for each in trigger_ids]
    return [json.loads(body.input)["body"] for body in stored]


async def filtered(world, routine, bodies):
    return [(await world.offer(routine, b, objection=UNMATCHED)).trigger_id for b in bodies]


async def test_a_replay_is_a_new_linked_trigger_that_uses_no_rate(world, replay):
    await world.limit(webhook_calls_per_minute=1)
    routine = await world.routine()
    first = (await world.offer(routine, {"n": 2**70}, key="k", hops=2)).trigger_id

    new = await world.one("triggers", id=await replay(routine, first))

    assert (new.verdict, new.original_id, new.key, new.hops) == ("accepted", first, "k", 2)
    assert await bodies_of(world, [new.id]) == [{"n": 2**70}]
    assert (await world.offer(routine, {}, key="k")).trigger_id == first


async def test_a_filtered_call_and_a_duplicate_can_be_replayed(world, replay):
    routine = await world.routine({"kind": "webhook", "filter": "body.never"})
    for _ in range(2):
        await world.offer(routine, "kept", key="k", objection=UNMATCHED)

    replays = [await replay(routine, old.id) for old in await world.rows("triggers")]

    assert await bodies_of(world, replays) == ["kept", "kept"]


async def test_what_was_only_counted_or_must_not_repeat_is_refused(world, replay):
    routine, other = await world.routine(), await world.routine()
    forged = await world.offer(routine, objection=Objection("refused", "bad_signature", "Forged."))
    async with world.db.begin() as tx:
        approved = triggers.start(
            tx,
            "approval",
            account_id=routine.account_id,
            routine_id=routine.id,
            queue_id=None,
            agent_id=routine.agent_id,
            member_id=routine.created_by,
            conversation_id=None,
            input=b"{}",
        )

    for old in (forged, approved):
        assert await refusal(replay(routine, old.trigger_id)) == (409, "not_replayable")
    assert await refusal(replay(other, forged.trigger_id)) == (404, "not_found")


async def test_a_replay_that_cannot_be_taken_leaves_no_trace(world, replay):
    await world.limit(waiting_triggers=1)
    routine = await world.routine()
    old = (await world.offer(routine, {})).trigger_id

    assert await refusal(replay(routine, old)) == (429, "queue_full")
    await world.change(routine, routines.pause, "by_member")
    assert await refusal(replay(routine, old)) == (409, "paused")
    await world.change(routine, routines.delete)
    assert await refusal(replay(routine, old)) == (409, "not_replayable")
    assert len(await world.rows("triggers")) == 1 and not await world.rows("notice_requests")


async def test_a_manual_start_is_replayed_once_finished_and_a_dry_run_never(world, replay, run_all):
    routine = await world.routine()
    real = await world.run_now(routine, input=ledger.given_input(1))
    dry = await world.run_now(routine, dry_run=True)

    assert await refusal(replay(routine, real.trigger_id)) == (409, "previous_run_active")
    await run_all("succeeded")

    assert await refusal(replay(routine, dry.trigger_id)) == (409, "not_replayable")
    assert await bodies_of(world, [await replay(routine, real.trigger_id)]) == [1]


async def test_a_due_times_replay_waits_for_the_run_before_it(world, replay, start_runs):
    routine = await world.routine(DAILY)
    old = await world.offer(routine, due_at=routine.created_at, fingerprint="08:00")
    await start_runs()

    await replay(routine, old.trigger_id)

    await start_runs()
    assert [run.status for run in await world.rows("runs")] == ["running", "queued"]


async def test_failed_runs_are_replayed_oldest_first_and_once_however_often_asked(
    world, replay_many, run_all
):
    routine = await world.routine()
    await world.offer(routine, "fine")
    await run_all("succeeded")
    for number in range(7):
        await world.offer(routine, number)
    await run_all("failed", "model_error", "Down.")

    answers = await asyncio.gather(*(replay_many(routine, run_status="failed") for _ in range(3)))

    made = [each for answer in answers for each in answer.trigger_ids]
    assert await bodies_of(world, made) == list(range(7))
    assert [answer.left_out for answer in answers].count({"already_replayed": 7}) == 2


async def test_after_a_filter_is_mended_only_calls_that_now_pass_are_replayed(world, replay_many):
    routine = await world.routine({"kind": "webhook", "filter": "body > `1`"})
    [first, *_] = await filtered(world, routine, [1, 2, 3])

    mended = await replay_many(routine, verdict="filtered")
    named = await replay_many(routine, trigger_ids=[first])

    assert await bodies_of(world, mended.trigger_ids + named.trigger_ids) == [2, 3, 1]
    assert mended.left_out == {"still_filtered": 1}


async def test_pages_end_and_leave_out_what_is_still_to_run(world, replay_many, monkeypatch):
    monkeypatch.setattr(bulk, "MOST_TRIGGERS", 2)
    routine = await world.routine()
    await filtered(world, routine, range(4))
    await world.offer(routine, "waiting")

    pages = [await replay_many(routine, since=routine.created_at)]
    while cursor := pages[-1].next_cursor:
        pages.append(await replay_many(routine, since=routine.created_at, cursor=cursor))

    assert [await bodies_of(world, page.trigger_ids) for page in pages] == [[0, 1], [2, 3], []]
    assert pages[-1].left_out == {"unfinished": 1}


async def test_a_bulk_replay_stops_at_a_full_queue_and_can_go_on(world, replay_many, run_all):
    await world.limit(waiting_triggers=2)
    routine = await world.routine()
    await filtered(world, routine, range(3))

    first = await replay_many(routine, verdict="filtered")
    onward = {"verdict": "filtered", "cursor": first.next_cursor}
    assert await refusal(replay_many(routine, **onward)) == (429, "queue_full")
    await run_all("succeeded")
    second = await replay_many(routine, **onward)

    assert await bodies_of(world, first.trigger_ids + second.trigger_ids) == [0, 1, 2]
    assert second.next_cursor is None and not await world.rows("triggers", verdict="refused")


def test_an_empty_selection_is_not_everything():
    with pytest.raises(ValidationError, match="Say what to replay"):
        Selection()


@pytest.mark.parametrize("scheme", [None, "stripe", "hmac"])
def test_a_sample_event_is_shaped_like_a_call_and_marked_as_made_up(scheme):
    sample, given = json.loads(ledger.sample_input(scheme)), json.loads(ledger.given_input({}))

    assert sample["made_up"] is True and sample["body"]
    assert sample.keys() - given.keys() == {"made_up", "note"}
