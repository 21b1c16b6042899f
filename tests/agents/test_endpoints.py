import pytest
from standardwebhooks import Webhook

from rota import callbacks
from rota.callbacks import EndpointAnswer
from rota.problems import Problem
from rota_runner.agents import called_back
from rota_runner.agents.attempt import Attempt
from tests.support.sink import HANG_UP, Reply
from tests.support.waiting import until

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5"
HANDLED = Reply(body={"result": "Handled.", "cost_usd": 0.25})


@pytest.fixture
def routine_for(desk, sink):
    async def routine_for(idempotent=False, **fields):
        endpoint = {"url": sink.url, "secret": SECRET, "idempotent": idempotent}
        agent = await desk.world.agent(endpoint=endpoint)
        return await desk.routine(agent, {"kind": "webhook"}, **fields)

    return routine_for


async def call_back(desk, request, **answer):
    token = request.json()["callback_url"].rpartition("/")[2]
    async with desk.db.begin() as tx:
        await callbacks.answer(tx, token, EndpointAnswer(**answer))


async def test_an_endpoint_gets_a_signed_run_and_gives_the_result(desk, sink, routine_for):
    routine, sink.default = await routine_for(), HANDLED
    await desk.run(routine, {})

    run = await desk.run(routine, {"order": 2**70}, hops=2)

    request = sink.requests[-1]
    work = Webhook(SECRET).verify(request.body, request.headers)
    assert (request.headers["webhook-id"], request.headers["rota-hops"]) == (run.id, "3")
    assert work["triggers"][0]["input"]["body"] == {"order": 2**70}
    assert work["last_run"]["result"] == run.result == "Handled." and run.cost_usd == 0.25


async def test_each_kind_of_answer_has_its_ending(desk, sink, routine_for):
    routine = await routine_for()
    await desk.world.limit(failures_to_pause=100)
    for reply, reason in [
        (Reply(500), "endpoint_error"),
        (Reply(body="<html>"), "endpoint_error"),
        (Reply(body={"result": "x" * 2**21}), "endpoint_error"),
        (Reply(body={"result": " "}), "empty_result"),
        (Reply(body={"result": "No.", "outcome": "failed"}), "agent_reported"),
        (Reply(body={"outcome": "nothing_to_report"}), "nothing_to_report"),
    ]:
        sink.script(reply)
        assert (await desk.run(routine, {})).reason == reason
    assert len(sink.requests) == 6


async def test_the_first_callback_stands_and_a_late_or_forged_one_is_refused(
    desk, sink, routine_for, monkeypatch
):
    sink.default = Reply(202)
    run_id = await desk.start(await routine_for(), {})
    [request] = await until(lambda: sink.requests)
    await call_back(desk, request, result="Later.")
    await call_back(desk, request, result="Again.")
    assert (await desk.reached(run_id)).result == "Later."

    until_accepted = property(lambda attempt: 0 if attempt.record.last("result") else 60)
    monkeypatch.setattr(Attempt, "seconds_left", until_accepted)
    assert (await desk.run(await routine_for(), {})).reason == "timed_out"
    with pytest.raises(Problem, match="already ended"):
        await call_back(desk, sink.requests[-1], result="Too late.")
    for forged in (run_id, "é", desk.db.secrets.seal(run_id)):
        with pytest.raises(Problem, match="no such"):
            async with desk.db.begin() as tx:
                await callbacks.answer(tx, forged, EndpointAnswer(result="Forged."))


async def test_an_unanswered_post_is_sent_again_only_if_idempotent_or_approved(
    desk, sink, routine_for
):
    sink.script(HANG_UP, HANDLED, HANG_UP, HANDLED)
    await desk.run(await routine_for(idempotent=True), {}, "succeeded")

    run = await desk.run(await routine_for(), {}, "waiting")
    assert len(sink.requests) == 3
    await desk.decide(await desk.pending())

    await desk.reached(run.id, "succeeded")
    assert [each.headers["webhook-id"] for each in sink.requests[2:]] == [run.id] * 2


async def test_a_callback_settles_the_doubt(desk, world, sink, routine_for):
    sink.script(HANG_UP)
    run = await desk.run(await routine_for(), {}, "waiting")

    await call_back(desk, sink.requests[0], result="It did arrive.")

    assert (await desk.reached(run.id)).result == "It did arrive."
    assert (await world.one("approvals")).status == "cancelled" and len(sink.requests) == 1


async def test_a_gateway_that_heard_nothing_back_leaves_the_run_in_doubt(desk, sink, routine_for):
    sink.script(Reply(504))
    await desk.run(await routine_for(), {}, "waiting")
    assert (await desk.pending()).kind == "unconfirmed"


async def test_a_callback_that_comes_before_the_post_breaks_raises_no_doubt(
    desk, world, sink, routine_for
):
    sink.script(HANG_UP)
    sink.hold()
    run_id = await desk.start(await routine_for(), {})
    [request] = await until(lambda: sink.requests)
    await call_back(desk, request, result="Early.")

    sink.release()

    assert (await desk.reached(run_id)).result == "Early." and await world.rows("approvals") == []


async def test_a_callback_wakes_its_run_with_no_sweep(idle_desk, world, sink):
    desk, sink.default = idle_desk, Reply(202)
    agent = await world.agent(endpoint={"url": sink.url, "secret": SECRET})
    async with desk.runner(lease_seconds=3000):
        run_id = await desk.start(await desk.routine(agent))
        await until(lambda: run_id in called_back._awaited.values())

        await call_back(desk, sink.requests[0], result="Later.")

        assert (await desk.reached(run_id)).result == "Later."


async def test_an_expected_tool_that_cannot_be_seen_is_not_met(desk, sink, routine_for):
    sink.default = HANDLED
    run = await desk.run(await routine_for(expect={"tools": ["refund"]}), {})
    assert (run.reason, run.result) == ("expectation_unmet", "Handled.")
