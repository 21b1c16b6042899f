import asyncio

import pytest

from rota import approvals, runs
from rota_runner import leases
from rota_runner.agents.attempt import Attempt
from rota_runner.agents.record import Record
from rota_runner.journal import LeaseLost
from rota_runner.perform import perform
from tests.support.model import call
from tests.support.waiting import until

NOTE = {"to": "ann@example.org", "text": "It shipped."}
POST = call("shop_post", **NOTE)
STEPS = [call("shop_lookup", order="7"), [POST, call("remember", text="A fact.")], "Done."]
ENTRIES = ["prompt", "reply", "outside", "result", "reply", "intent", "result", "result", "reply"]


def by_history(request):
    """The same step for the same request, as often as it is sent."""
    return STEPS[sum(each["role"] == "assistant" for each in request.json()["messages"])]


@pytest.fixture
def die_before(desk, monkeypatch):
    """The runner dies just before it notes that entry: what it had not stored is lost."""
    note, fatal = Record.note, []

    def dying(record, kind, *usage, **data):
        if len(record.steps) in fatal:
            fatal.clear()
            raise LeaseLost
        return note(record, kind, *usage, **data)

    async def rescued(work):
        try:
            return await perform(work)
        except LeaseLost:
            async with desk.db.begin() as tx:
                await leases.give_back(tx, work.run.id, work.run.attempt, crashed=True)
            raise

    monkeypatch.setattr(Record, "note", dying)
    desk.perform = rescued
    return fatal.append


async def test_after_a_crash_at_any_step_nothing_finished_is_repeated(
    desk, world, clerk, model, shop, die_before
):
    model.default = by_history
    for position, kind in enumerate(ENTRIES):
        model.requests.clear(), shop.calls.clear()
        routine = await desk.routine(clerk)
        await desk.grant(routine, "shop_post", per_day=1)
        die_before(position)

        run_id = await desk.start(routine)
        if ENTRIES[position - 1] == "intent":
            approval = await desk.pending()
            assert (approval.kind, approval.arguments) == ("unconfirmed", NOTE)
            await desk.decide(approval, False)
        run = await desk.reached(run_id, "succeeded")

        assert run.crashes == 1 and shop.calls_to("post") == [NOTE], position
        assert len(model.prompts) == 3 + (kind == "reply"), position
        assert len(shop.calls_to("lookup")) == 1 + (position in (2, 3)), position
        assert len(await world.rows("memories", run_id=run_id)) == 1, position
        assert run.input_tokens == 3000


async def test_an_approved_call_in_doubt_is_made_again_only_if_approved_again(
    desk, clerk, model, shop, die_before
):
    model.script(POST)
    await desk.run(await desk.routine(clerk))
    die_before(1)
    run = await desk.approved_run(await desk.pending(), "waiting")
    approval = await desk.pending()
    assert approval.kind == "unconfirmed" and len(shop.calls) == 1

    await desk.decide(approval)

    await desk.reached(run.id, "succeeded")
    assert shop.calls_to("post") == [NOTE, NOTE]


async def test_a_write_cut_off_by_the_time_limit_is_asked_about(
    desk, clerk, model, shop, monkeypatch
):
    monkeypatch.setattr(Attempt, "seconds_left", 2)  # When the write begins, however late that is.
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST)
    shop.hold()

    run = await desk.run(routine, status="waiting")
    await desk.decide(await desk.pending(), False)

    assert await desk.statuses(await desk.reached(run.id, "succeeded")) == ["unconfirmed"]
    assert len(shop.calls) == 1 and "may have taken effect" in model.text_of(role="tool")


async def test_a_write_in_doubt_is_asked_about_even_if_nothing_else_works(
    desk, world, clerk, model, shop, die_before
):
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST)
    shop.hold()
    die_before(3)
    run_id = await desk.start(routine)
    await until(lambda: shop.calls)
    await world.sql("UPDATE connections SET deleted_at = now()")
    await world.sql("UPDATE runs SET seconds_used = 10000")

    shop.release()

    await desk.reached(run_id, "waiting")
    assert (await desk.pending()).kind == "unconfirmed"


async def test_a_grant_does_not_repeat_a_write_that_a_person_let_go(
    desk, clerk, model, shop, die_before
):
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST, call("shop_post", **NOTE | {"text": "It has shipped."}))
    die_before(3)
    run = await desk.run(routine, status="waiting")

    await desk.decide(await desk.pending(), False)

    assert await desk.statuses(await desk.reached(run.id)) == ["unconfirmed", "deferred"]
    assert len(shop.calls) == 1


async def test_a_hand_over_lets_a_write_finish(idle_desk, world, clerk, model, shop):
    desk, routine = idle_desk, await idle_desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST)
    shop.hold()
    async with desk.runner():
        run_id = await desk.start(routine)
        await until(lambda: shop.calls)
        asyncio.get_running_loop().call_later(0.2, shop.release)

    async with desk.runner():
        run = await desk.reached(run_id, "succeeded")

    assert (run.attempt, run.crashes, len(shop.calls)) == (2, 0, 1)
    assert await world.rows("approvals") == []


async def test_a_runner_that_has_lost_its_run_starts_no_write(desk, world, clerk, model, shop):
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST)
    model.hold()

    async def watched(work):
        try:
            return await perform(work)
        finally:
            lost.set()

    desk.perform, lost = watched, asyncio.Event()
    run_id = await desk.start(routine)
    await until(lambda: model.requests)
    await world.sql("UPDATE runs SET attempt = attempt + 1")

    model.release()
    await lost.wait()

    assert not shop.calls
    assert [row.kind for row in await world.rows("journal", run_id=run_id)] == ["prompt"]


async def stop(tx, run_id):
    await runs.end(tx, run_id, runs.Ending("stopped", "by_member", "Ann stopped it."))


async def crash_a_third_time(tx, run_id):
    await tx.execute("UPDATE runs SET crashes = 2, lease_until = now() - interval '1 second'")
    await leases.rescue(tx)


async def lose_its_agent_while_queued(tx, run_id):
    await tx.execute("UPDATE agents SET deleted_at = now()")
    await leases.give_back(tx, run_id, 1)


@pytest.mark.parametrize("end", [stop, crash_a_third_time, lose_its_agent_while_queued])
@pytest.mark.parametrize("is_answered", [False, True])
async def test_a_run_that_is_ended_names_its_write_if_that_has_no_answer(
    desk, clerk, model, shop, end, is_answered
):
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(lambda request: (model if is_answered else shop).hold() or POST)
    run_id = await desk.start(routine)
    await until(lambda: shop.calls and len(model.requests) == 1 + is_answered)

    async with desk.db.begin() as tx:
        await end(tx, run_id)

    shop.release()
    run = await desk.reached(run_id)
    assert ("shop_post was sent and never answered" in run.message) is not is_answered


async def test_a_write_in_doubt_is_still_named_when_its_card_expires(
    desk, world, clerk, model, die_before
):
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST)
    die_before(3)
    await desk.run(routine, status="waiting")
    await world.sql("UPDATE approvals SET expires_at = now()")

    async with desk.db.begin() as tx:
        await approvals.expire(tx)

    assert "shop_post was sent and never answered" in (await world.one("messages")).text


async def test_an_error_inside_rota_during_a_write_leaves_it_in_doubt(
    desk, clerk, model, shop, monkeypatch
):
    monkeypatch.setattr("rota.tools.mcp._text_of", None)
    routine = await desk.routine(clerk)
    await desk.grant(routine, "shop_post")
    model.script(POST)

    await desk.run(routine, status="waiting")

    assert (await desk.pending()).kind == "unconfirmed" and len(shop.calls) == 1
