"""Dry runs, backtests, and `only_if_changed`."""

from rota import backtests
from rota.routines import RoutineConfig
from tests.support.model import call
from tests.support.sink import Reply
from tests.support.waiting import until

POST = call("shop_post", to="ann@example.org", text="Hello.")


def watching(url, **more):
    never = {"kind": "once", "at": "2099-01-01T09:00"}
    return {"kind": "schedule", "schedule": never, "only_if_changed": {"url": url, **more}}


async def test_a_dry_run_reads_and_leaves_no_mark(desk, world, clerk, model, shop):
    routine = await desk.routine(clerk, approval_mode="wait")
    await desk.grant(routine, "shop_post")
    marks = [POST, call("shop_refund", order="7"), call("remember", text="A fact.")]
    model.script([call("shop_lookup", order="7"), *marks, call("ask_person", question="Sure?")])

    run = await desk.run_now(routine, dry_run=True)

    assert await desk.statuses(run) == ["done", "dry", "dry", "dry", "dry"] and len(shop.calls) == 1
    for table in ("approvals", "memories", "messages", "notice_requests"):
        assert await world.rows(table) == []


async def test_a_backtest_runs_the_draft_on_old_inputs_and_recorded_reads(desk, clerk, model, shop):
    routine = await desk.routine(clerk, {"kind": "webhook"})
    lookup = call("shop_lookup", order="7")
    model.script("Older.", lookup, "Old.", [lookup, call("shop_lookup", order="8"), POST], "New.")
    await desk.run(routine, {"order": "six"})
    await desk.run(routine, {"order": "seven"})

    async with desk.db.begin() as tx:
        draft = RoutineConfig(**routine.config | {"instruction": "The draft."})
        backtest_id = await backtests.start(tx, routine, draft, last=1)

    async def finished():
        async with desk.db.begin() as tx:
            report = await backtests.report(tx, routine.id, backtest_id)
        return report["status"] == "finished" and report["runs"]

    [pair] = await until(finished)
    assert (pair["old"]["result"], pair["new"]["result"]) == ("Old.", "New.")
    assert "The draft." in model.text_of() and "seven" in model.text_of()
    assert shop.calls == [("lookup", {"order": "7"}), ("lookup", {"order": "8"})]
    assert [each["arguments"] for each in pair["new"]["unrecorded_reads"]] == [{"order": "8"}]
    assert [(each["tool"], each["status"]) for each in pair["new"]["actions"]] == [
        ("shop_post", "dry")
    ]


async def test_a_run_is_skipped_while_the_selection_is_as_at_the_last_success(desk, model, sink):
    routine = await desk.routine(start=watching(sink.url, select="stock"))
    stocks = [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 5}, {"a": 5}, {"a": 5}]
    sink.script(*(Reply(body={"stock": stock, "at": n}) for n, stock in enumerate(stocks)))
    model.script("First.", Reply(400), "Retried.")

    reasons = [(await desk.run(routine)).reason for _ in stocks]

    assert reasons == [None, "unchanged", "model_error", None, "unchanged"]
    assert len(model.prompts) == 3 and '{"a": 5}' in model.text_of()


async def test_neither_a_broken_url_nor_run_now_is_skipped(desk, world, sink):
    routine = await desk.routine(world.echo, watching(sink.url))
    await desk.run(routine, status="succeeded")
    assert (await desk.run_now(routine)).status == "succeeded"
    await desk.run(routine, status="skipped")

    sink.default = Reply(500)

    for _ in range(2):
        run = await desk.run(routine, status="succeeded")
    assert "HTTP 500" in (await desk.transcript(run, "watched"))[0]["text"]
