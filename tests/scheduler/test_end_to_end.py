"""Schedules and loops as a member meets them, through all the services."""

import psycopg

from tests.support.sink import Reply
from tests.support.waiting import eventually

EVERY_SECOND = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "* * * * * *"}}


def outcomes(account, routine):
    runs = account.items("/v1/runs", routine_id=routine["id"])
    return [(run["status"], run["reason"]) for run in reversed(runs)]


def state(account, routine):
    return account.get(f"/v1/routines/{routine['id']}")["state"]


def held_agent(account, sink):
    sink.default = Reply(200, {"result": "Done."})
    sink.hold()
    return account.agent(endpoint={"url": sink.url, "secret": "whsec_" + "a" * 32})


def test_with_overlap_queue_one_run_waits_and_the_rest_are_skipped(account, sink):
    account.limit(min_interval_seconds=1)
    routine = account.routine(held_agent(account, sink), start=EVERY_SECOND | {"overlap": "queue"})

    eventually(lambda: outcomes(account, routine).count(("skipped", "previous_run_active")) > 1)

    unfinished = [each for each in outcomes(account, routine) if each[0] != "skipped"]
    assert unfinished == [("running", None), ("queued", "routine_busy")]
    sink.release()


def test_a_loop_waits_for_its_last_run_and_ends_after_its_count(account, sink):
    account.limit(min_loop_seconds=1)
    start = {"kind": "loop", "every_seconds": 1, "max_runs": 2}
    loop = account.routine(held_agent(account, sink), start=start)
    sink.received()
    due = account.get(f"/v1/routines/{loop['id']}")["next_run_at"]

    eventually(lambda: account.get(f"/v1/routines/{loop['id']}")["next_run_at"] > due)
    assert outcomes(account, loop) == [("running", None)]
    sink.release()

    eventually(lambda: outcomes(account, loop) == [("succeeded", None)] * 2, "two runs")
    assert state(account, loop) == "ended"
    assert account.http.post(f"/v1/routines/{loop['id']}/resume").status_code == 409


def test_a_loops_run_is_told_its_number_the_time_and_what_came_before(stack, model):
    model.script("Still building.", Reply(400, {"error": {"message": "No."}}), "Built.")
    start = {"kind": "loop", "every_seconds": 1, "max_runs": 3}

    with stack.account(timezone="Asia/Tokyo", limits={"min_loop_seconds": 1}) as account:
        account.connection(model.connection())
        account.routine(account.agent(model="local:scripted"), start=start)
        model.received(3)

    first, last = model.text_of(0), model.text_of(2)
    assert "run 1 of 3" in first and "no successful run yet" in first
    assert "(UTC+0900) in Asia/Tokyo" in first
    assert "run 3 of 3" in last and "Still building." in last
    assert "The last success was" in last and "ended as: failed (model_error)" in last


def test_a_purge_removes_the_history_and_a_delete_keeps_it(account):
    kept, purged = account.routine(), account.routine()
    runs = [account.run_of(account.send(routine))["id"] for routine in (kept, purged)]

    account.delete(f"/v1/routines/{kept['id']}")
    account.delete(f"/v1/routines/{purged['id']}", purge=True)

    conversation = f"/v1/conversations/{purged['conversation_id']}/messages"
    eventually(lambda: account.http.get(conversation).status_code == 404, "the purge")
    assert [run["id"] for run in account.items("/v1/runs")] == runs[:1]
    assert account.items(f"/v1/conversations/{kept['conversation_id']}/messages")


def test_an_idle_account_keeps_its_calls_until_resume_all(account, stack):
    routine = account.routine()
    account.limit(idle_days=1 / 86_400)

    # Watched in the database, since asking the API would count as use.
    with psycopg.connect(stack.info["database_url"], autocommit=True) as db:
        query = "SELECT 1 FROM routines WHERE id = %s AND paused_reason = 'idle'"
        eventually(lambda: db.execute(query, [routine["id"]]).fetchone(), "the idle pause")
    account.limit(idle_days=None)
    trigger_id = account.send(routine)
    assert state(account, routine) == "paused"
    assert account.post("/v1/routines/resume-all")["resumed"] == [routine["id"]]

    assert account.run_of(trigger_id)["status"] == "succeeded"
