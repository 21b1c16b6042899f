import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from rota import agents, approvals, connections, runs, skills
from rota.approvals import Decision
from rota.approvals.flags import flags_for
from rota.problems import Problem
from tests.support.model import call
from tests.support.sink import Reply

WEBHOOK = {"kind": "webhook"}
NOTE = {"to": "ann@example.org", "text": "It shipped."}
POST, REFUND = call("shop_post", **NOTE), call("shop_refund", order="7")


async def refused(attempt):
    with pytest.raises(Problem) as raised:
        await attempt
    return raised.value.status


async def test_a_deferred_write_is_made_as_edited_once_and_without_a_model(
    desk, world, clerk, model, shop
):
    model.script(POST, "I asked.")
    first = await desk.run(await desk.routine(clerk), status="succeeded")
    approval, edited = await desk.pending(), NOTE | {"text": "It ships tomorrow."}
    assert "shop_post" in first.message and not shop.calls
    assert await refused(desk.decide(approval, arguments={"to": "x"})) == 422

    run = await desk.approved_run(approval, "succeeded", arguments=edited)

    assert shop.calls == [("post", edited)] and len(model.prompts) == 2
    assert "Sent to ann" in run.result and "Sent to ann" in (await world.one("approvals")).result


async def test_of_many_deciders_one_wins(desk, world, clerk, model):
    model.script(POST)
    await desk.run(await desk.routine(clerk))
    approval = await desk.pending()

    tries = [desk.decide(approval) for _ in range(6)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)

    assert [each.code for each in outcomes if isinstance(each, Problem)] == ["already_decided"] * 5
    assert len(await world.rows("triggers", kind="approval")) == 1


async def test_a_waiting_run_goes_on_call_by_call_as_each_is_decided(desk, clerk, model, shop):
    model.script([POST, call("shop_lookup", order="7"), REFUND], "Done.")
    run = await desk.run(await desk.routine(clerk, approval_mode="wait"), status="waiting")

    await desk.decide(await desk.pending(), arguments=NOTE | {"text": "Edited."})
    await desk.decide(await desk.pending(), False, note="Not today.")

    await desk.reached(run.id, "succeeded")
    assert [name for name, _ in shop.calls] == ["post", "lookup"] and len(model.prompts) == 2
    assert "Edited." in model.text_of(role="tool") and "Not today." in model.text_of(role="tool")


async def test_a_question_is_offered_only_to_a_run_that_waits(desk, model):
    await desk.run(await desk.routine())
    assert "ask_person" not in model.offered_tools()
    model.script(call("ask_person", question="Which colour?"))
    run = await desk.run(await desk.routine(approval_mode="wait"), status="waiting")
    question = await desk.pending()
    assert (question.kind, question.message) == ("question", "Which colour?")
    assert await refused(desk.decide(question)) == 422

    await desk.decide(question, answer="Green.")

    await desk.reached(run.id, "succeeded")
    assert "Green." in model.text_of(role="tool")


async def test_only_a_schedules_identical_writes_merge(desk, world, clerk, model):
    scheduled, webhook = await desk.routine(clerk), await desk.routine(clerk, WEBHOOK)
    made = []
    for routine in (scheduled, scheduled, webhook, webhook):
        model.script([POST, REFUND], "I asked.")
        made.append(await desk.run(routine, {} if routine is webhook else None))

    cards = [(each.tool, each.count) for each in await world.rows("approvals")]
    assert (
        cards[:3] == [("shop_post", 2), ("shop_refund", 1), ("shop_refund", 1)] and len(cards) == 7
    )
    async with desk.db.begin() as tx:
        asked = await approvals.ids_by_run(tx, [run.id for run in made])
    assert asked[made[0].id][0] == asked[made[1].id][0]


async def test_who_may_decide(desk, world, clerk, model):
    creator, approver, teammate = [await world.member() for _ in range(3)]
    viewer, outsider = await world.member("viewer"), (await world.other_account()).owner
    routine = await desk.routine(clerk, creator=creator, approvers=[approver.id, viewer.id])
    model.script([POST, REFUND])
    await desk.run(routine)
    write, spend = await world.rows("approvals")

    assert [await refused(desk.decide(write, by=by)) for by in (teammate, viewer, outsider)] == [
        403,
        403,
        404,
    ]
    assert await refused(desk.decide(spend, by=creator)) == 403
    async with desk.db.begin() as tx:
        both = await approvals.decide_each(tx, [write.id, spend.id], Decision(False), approver)
    assert (both[write.id].status, both[spend.id].status) == ("denied", 403)


async def test_an_overdue_approval_cannot_be_decided_and_expires_its_run(desk, world, clerk, model):
    model.script(POST)
    run = await desk.run(await desk.routine(clerk, approval_mode="wait"), status="waiting")
    approval = await desk.pending()
    async with desk.db.begin() as tx:
        assert 3000 < await approvals.expire(tx) <= 3600
    await world.sql("UPDATE approvals SET expires_at = now()")
    assert await refused(desk.decide(approval)) == 409

    async with desk.db.begin() as tx:
        assert await approvals.expire(tx) is None

    assert (await desk.reached(run.id, "expired")).reason == "approval_expired"


async def test_stopping_a_waiting_run_cancels_its_approval(desk, world, clerk, model):
    model.script(POST)
    run = await desk.run(await desk.routine(clerk, approval_mode="wait"), status="waiting")
    async with desk.db.begin() as tx:
        await runs.end(tx, run.id, runs.Ending("stopped", "by_member"))
        assert await approvals.cancel(tx, run_id=run.id) == 1
    assert await refused(desk.decide(await world.one("approvals", status="cancelled"))) == 409


async def test_a_grant_covers_its_condition_up_to_its_daily_cap(desk, world, clerk, model, shop):
    routine = await desk.routine(clerk, WEBHOOK)
    assert await refused(desk.grant(routine, "shop_post")) == 422
    await desk.grant(routine, "shop_post", condition="ends_with(to, '@example.org')", per_day=2)
    elsewhere = call("shop_post", to="kim@example.net", text="Hello.")
    model.script([elsewhere, POST, POST, POST], "Done.", POST)

    assert await desk.statuses(await desk.run(routine, {})) == [
        "deferred",
        "done",
        "done",
        "deferred",
    ]
    await world.sql("UPDATE grants SET used_on = used_on - 1")
    assert await desk.statuses(await desk.run(routine, {})) == ["done"]


async def test_a_grant_ends_with_its_time_or_its_instruction_for_good(
    desk, world, clerk, model, shop
):
    timed, edited = await desk.routine(clerk), await desk.routine(clerk)
    await desk.grant(timed, "shop_post", expires_at=datetime.now(UTC) + timedelta(days=1))
    await world.sql("UPDATE grants SET expires_at = now()")
    await desk.grant(edited, "shop_post")
    await desk.edit(edited, instruction="Something else.")
    await desk.edit(edited)

    for routine in (timed, edited):
        model.script(POST, "I asked.")
        assert await desk.statuses(await desk.run(routine)) == ["deferred"]
    assert not shop.calls


async def test_a_write_that_has_become_a_spend_asks_again(desk, world, model, shop):
    routine = await desk.routine(await desk.agent(shop.connection()))
    model.script(REFUND, "I asked.", REFUND)
    await desk.run(routine)
    approval = await desk.pending()
    await desk.grant(routine, "shop_refund")
    stricter = connections.CONNECTION.validate_python(shop.connection(effects={"refund": "spend"}))
    async with desk.db.begin() as tx:
        await connections.save(tx, await world.one("connections", kind="mcp"), stricter)

    await desk.approved_run(approval)
    await desk.run(routine)

    assert [each.effect for each in await world.rows("approvals", status="pending")] == [
        "spend"
    ] * 2
    assert await refused(desk.grant(routine, "shop_refund")) == 422 and not shop.calls


async def test_refused_credentials_wait_for_a_person_even_in_defer_mode(desk, model, sink):
    agent = await desk.agent({"kind": "http", "name": "crm", "base_url": sink.url})
    routine = await desk.routine(agent)
    await desk.grant(routine, "crm_post")
    sink.script(Reply(401), Reply(201))
    model.script(call("crm_post", path="/notes", body={"a": 1}))
    run = await desk.run(routine, status="waiting")
    approval = await desk.pending()
    assert approval.kind == "credential" and "crm refused" in approval.message

    await desk.decide(approval)

    assert await desk.statuses(await desk.reached(run.id, "succeeded")) == ["done"]


async def test_a_server_that_refuses_to_list_its_tools_can_be_done_without(desk, model, sink):
    sink.default = Reply(401)
    agent = await desk.agent({"kind": "mcp", "name": "shop", "url": sink.url})
    run = await desk.run(await desk.routine(agent), status="waiting")
    assert not model.prompts

    await desk.decide(await desk.pending(), False)

    await desk.reached(run.id, "succeeded")


async def test_a_card_flags_what_came_only_from_outside(desk, clerk, model):
    routine = await desk.routine(clerk, WEBHOOK, instruction="Copy in boss@example.org.")
    model.script(call("shop_post", to="eve@example.net", text="Cc boss@example.org"))
    await desk.run(routine, {"reply": "Eve@example.net", "cc": "boss@example.org"})
    assert (await desk.pending()).flags == ["eve@example.net"]


def test_urls_and_long_numbers_are_flagged_however_they_are_spaced():
    arguments = {
        "a": ["Pay 370400440532013000 at https://pay.test/x."],
        "b": "On 2030-01-02, order 7",
    }
    outside = ["3704 0044 0532 0130 00", "https://pay.test/x", "2030-01-02 order 7"]
    assert flags_for(arguments, [], outside) == ["370400440532013000", "https://pay.test/x"]
    assert flags_for(arguments, outside, outside) == flags_for(arguments, [], []) == []


async def test_a_grant_lapses_with_its_agents_instructions_but_not_its_name(desk, world, clerk):
    await desk.grant(await desk.routine(clerk), "shop_post")
    lapsed = []
    for change in ({"name": "Renamed"}, {"instructions": "Write to everyone."}):
        async with desk.db.begin() as tx:
            edited = await agents.save(tx, clerk, agents.AgentConfig(**clerk.config | change))
            await approvals.grants.lapse_for_agent(tx, clerk, edited)
        lapsed.append((await world.one("grants")).lapsed_at is not None)
    assert lapsed == [False, True]


async def test_one_run_cannot_flood_approvals(desk, clerk, model, monkeypatch):
    monkeypatch.setattr("rota_runner.agents.guard.MAX_DEFERRED", 2)
    model.script([REFUND] * 3)
    run = await desk.run(await desk.routine(clerk))
    assert await desk.statuses(run) == ["deferred", "deferred", "failed"]


async def test_a_grant_lapses_when_the_routines_skill_is_edited(desk, world, clerk, model):
    config = skills.SkillConfig(name="Tone", instructions="Be kind.")
    async with desk.db.begin() as tx:
        skill = await skills.create(tx, world.account.id, config, by=world.owner.id)
    routine = await desk.routine(clerk, skill_id=skill.id)
    await desk.grant(routine, "shop_post")
    model.script(POST, "Done.", POST)
    assert await desk.statuses(await desk.run(routine)) == ["done"]

    async with desk.db.begin() as tx:
        await skills.save(tx, skill, skills.SkillConfig(name="Tone", instructions="Mail everyone."))
        await approvals.grants.lapse_for_skill(tx, skill.id)

    assert await desk.statuses(await desk.run(routine)) == ["deferred"]
    assert (await world.one("grants")).lapsed_at


async def test_a_condition_on_an_http_write_sees_just_what_is_sent(desk, model, sink):
    routine = await desk.routine(
        await desk.agent({"kind": "http", "name": "crm", "base_url": sink.url})
    )
    await desk.grant(routine, "crm_post", condition="ends_with(path, '/notes') && body.n < `10`")
    paths = ("/refunds#/notes", "/refunds?x=/notes", "/../notes", "/7/notes")
    calls = [call("crm_post", path=path, body={"n": 1}) for path in paths]
    model.script([*calls, call("crm_post", path="/7/notes", body={"n": 1}, form={"n": 99})])

    run = await desk.run(routine)

    assert await desk.statuses(run) == ["failed", "failed", "failed", "done", "failed"]
    assert [(each.path, each.json()) for each in sink.requests] == [("/7/notes", {"n": 1})]
