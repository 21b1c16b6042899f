import asyncio
from contextlib import suppress
from datetime import UTC, datetime

from rota import routines
from rota.db import Unavailable
from tests.api.team import DAILY, SECRET, UNCALLED, fields, problem
from tests.support.dovecot import letter
from tests.support.waiting import until

SIGNED = {"kind": "webhook", "verify": {"scheme": "github", "secrets": ["the-secret"]}}


async def stored(team, routine):
    return routines.opened(team.world.db.secrets, await team.world.one("routines", id=routine.id))


async def test_a_schedule_takes_the_members_zone_and_else_the_accounts(team):
    await team.teammate.patch(f"/members/{team.teammate.id}", timezone="asia/tokyo")

    usual = await team.creator.routine(start=DAILY)
    abroad = await team.teammate.routine(start=DAILY)

    assert usual["start"]["schedule"]["timezone"] == "Europe/Berlin"
    assert abroad["start"]["schedule"]["timezone"] == "Asia/Tokyo"
    assert abroad["next_run_at"].endswith("T23:00:00Z")


async def test_signing_secrets_are_never_shown_and_survive_edits_that_omit_them(team):
    routine = await team.creator.routine(start=SIGNED)
    edits = [{"name": "New"}, {"start": routine["start"]}, {"start": {"kind": "webhook"}}]

    for edit in [*edits, {"start": {"filter": "body.ok"}}]:
        edited = await team.creator.patch(routine.path, **edit)
        assert edited["start"]["verify"]["scheme"] == "github" and "the-secret" not in str(edited)
        assert (await stored(team, routine)).start.verify.secrets == ["the-secret"]

    other = await team.creator.ask("PATCH", routine.path, {"start": {"verify": {"scheme": "zoom"}}})
    assert fields(other) == {"start.verify.secrets"}
    await team.creator.patch(routine.path, start={"verify": None})
    start = (await stored(team, routine)).start
    assert (start.verify, start.filter) == (None, "body.ok")


async def test_of_racing_edits_on_one_version_one_wins(team):
    routine = await team.creator.routine()
    edits = [{"instruction": f"Edit {n}", "version": routine["version"]} for n in range(5)]

    answers = await asyncio.gather(*(team.creator.ask("PATCH", routine.path, e) for e in edits))

    [winner] = [each for each in answers if each.is_success]
    assert {problem(each) for each in answers if each is not winner} == {(409, "version_conflict")}
    assert (await team.creator.get(routine.path))["instruction"] == winner.json()["instruction"]


async def test_the_limit_on_routines_holds_in_a_race(team):
    await team.world.limit(routines=2)

    asking = (team.creator.ask("POST", "/routines", team.routine_body()) for _ in range(6))
    answers = await asyncio.gather(*asking)

    assert [problem(a) for a in answers if not a.is_success] == [(409, "limit_reached")] * 4


async def test_the_kind_never_changes_and_a_refusal_names_the_creator(team):
    routine = await team.creator.routine()

    assert fields(await team.creator.ask("PATCH", routine.path, {"start": DAILY})) == {"start.kind"}
    refusal = await team.teammate.ask("PATCH", routine.path, {})
    assert (await team.creator.get("/me"))["email"] in refusal.json()["detail"]


async def test_a_raised_limit_blocks_only_an_edit_of_the_times(team):
    often = {"kind": "schedule", "schedule": {"kind": "every", "minutes": 1}}
    routine = await team.creator.routine(start=often)
    await team.operator.patch(f"/accounts/{team.world.account.id}", limits={"min_loop_seconds": 60})
    await team.world.limit(min_interval_seconds=300)

    renamed = await team.creator.patch(routine.path, name="New", start=often)
    often["schedule"]["minutes"] = 2
    faster = await team.creator.ask("PATCH", routine.path, {"start": often})
    loop = team.routine_body(start={"kind": "loop", "every_seconds": 59})

    assert renamed["start"] == routine["start"]
    assert problem(faster) == (422, "too_frequent")
    assert fields(await team.creator.ask("POST", "/routines", loop)) == {"start.every_seconds"}


async def test_a_draft_is_checked_kept_apart_and_applied_once(team):
    routine = await team.creator.routine()
    draft = f"{routine.path}/draft"

    assert fields(await team.creator.ask("PUT", draft, {"max_steps": 0})) == {"max_steps"}
    kept = await team.creator.put(draft, instruction="New.", start=SIGNED)
    assert (kept["instruction"], kept["draft"]["instruction"]) == ("Report.", "New.")
    assert "the-secret" not in str(kept)

    await team.creator.patch(routine.path, name="Renamed")
    stale = await team.creator.ask("POST", f"{draft}/apply", {"version": routine["version"]})
    assert problem(stale) == (409, "version_conflict")
    applied = await team.creator.post(f"{draft}/apply")
    assert (applied["name"], applied["instruction"], applied["draft"]) == ("Renamed", "New.", None)
    assert (await stored(team, routine)).start.verify.secrets == ["the-secret"]
    assert problem(await team.creator.ask("POST", f"{draft}/apply")) == (409, "no_draft")


async def test_resuming_is_refused_while_the_agent_or_channel_is_gone(team):
    agent = await team.admin.make("agent")
    channel = await team.creator.make("conversation", kind="channel")
    routine = await team.creator.routine(agent_id=agent.id, channel_id=channel.id, state="paused")
    resume = f"{routine.path}/resume"
    await team.admin.delete(agent.path)
    await team.admin.delete(channel.path)

    assert problem(await team.creator.ask("POST", resume)) == (409, "agent_removed")
    await team.world.sql("UPDATE agents SET deleted_at = NULL")
    assert problem(await team.creator.ask("POST", resume)) == (409, "channel_removed")
    assert (await team.creator.patch(routine.path, channel_id=None, state="active"))[
        "state"
    ] == "active"


async def test_a_stopped_loop_never_restarts(team):
    loop = await team.creator.routine(start={"kind": "loop", "every_seconds": 60})

    stopped = await team.creator.post(f"{loop.path}/stop")

    assert (stopped["state"], stopped["next_run_at"]) == ("ended", None)
    for action in ("resume", "run", "pause"):
        assert (await team.creator.ask("POST", f"{loop.path}/{action}")).status_code == 409
    assert (await team.creator.patch(loop.path, start={"max_runs": 20}))["state"] == "ended"


async def test_resume_all_undoes_only_the_idle_pause_and_use_is_noted(team):
    mine, theirs = await team.creator.routine(), await team.teammate.routine()
    await team.creator.routine(state="paused")
    for routine in (mine, theirs):
        await team.world.change(routine, routines.pause, "idle")
    await team.world.sql("UPDATE accounts SET idle_paused_at = now(), last_used_at = '2020-01-01'")

    assert (await team.creator.post("/routines/resume-all"))["resumed"] == [mine.id]
    account = await team.world.one("accounts")
    assert account.idle_paused_at and account.last_used_at > datetime(2021, 1, 1, tzinfo=UTC)
    assert (await team.admin.post("/routines/resume-all"))["resumed"] == [theirs.id]
    assert not (await team.admin.get("/account"))["idle_paused_at"]


async def test_deleting_cancels_approvals_keeps_history_and_can_be_purged_later(team):
    routine = await team.creator.routine(name="Orders")
    run_id = (await team.run(routine))["run_id"]
    approval_id = await team.approval(run_id)

    await team.creator.delete(routine.path)

    assert (await team.creator.get(f"/approvals/{approval_id}"))["status"] == "cancelled"
    assert await team.creator.ids("/runs", routine_id=routine.id) == [run_id]
    assert await team.creator.items(f"/conversations/{routine['conversation_id']}/messages")
    assert "deleted" in str(await team.creator.get(f"{routine.path}/why"))
    await team.creator.routine(name="Orders")
    assert (await team.teammate.ask("DELETE", f"{routine.path}?purge=true")).status_code == 403
    await team.creator.delete(routine.path, purge=True)
    assert (await team.world.one("purges")).routine_id == routine.id
    for path in ("/runs", "/triggers", "/approvals"):
        assert await team.creator.items(path) == []
    assert routine["conversation_id"] not in await team.creator.ids("/conversations")


async def test_a_delete_that_loses_a_deadlock_to_a_runner_is_made_again(team):
    routine = await team.creator.routine()
    run_id = (await team.creator.post(f"{routine.path}/run"))["run_id"]
    await team.world.sql("UPDATE runs SET status = 'waiting'")
    blocked = """
        SELECT 1 FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'
    """

    with suppress(Unavailable):  # On a slow machine, Postgres may roll this side back instead.
        async with team.world.db.begin() as runner:
            await runner.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            await runner.execute("SELECT FROM runs FOR UPDATE")
            deleting = asyncio.ensure_future(team.creator.delete(routine.path))
            await until(lambda: team.world.db.row(blocked), "the delete to wait for the run")
            await routines.lock(runner, routine.id)
    await deleting

    assert (await team.creator.get(f"/runs/{run_id}"))["reason"] == "routine_deleted"


async def test_run_now_keeps_an_input_as_written_and_otherwise_makes_one_up(team):
    routine = await team.creator.routine(state="draft")
    written = '{"id": 18446744073709551617, "sum": 0.10000000000000000001, "note": "\\u0000"}'
    content = f'{{ "dry_run" : true, "input" : {written} }}'

    given = await team.creator.ask("POST", f"{routine.path}/run", content=content)
    assert given.status_code == 202 and written in given.text
    again = await team.creator.ask("POST", f"{routine.path}/run")
    assert problem(again) == (409, "previous_run_active")

    await team.creator.post(f"/runs/{given.json()['run_id']}/stop")
    assert (await team.creator.post(f"{routine.path}/run"))["input"]["made_up"]


async def test_run_now_takes_an_inboxs_latest_matching_email(team, mailbox):
    inbox = await team.creator.make("connection", **mailbox.connection())
    start = {"kind": "email", "connection_id": inbox.id, "subject_words": ["refund"]}
    routine = await team.creator.routine(start=start)
    none = await team.creator.ask("POST", f"{routine.path}/run")
    mailbox.deliver(letter(subject="Refund 1"), letter(subject="Refund 2"), letter(subject="Hi"))

    trigger = await team.creator.post(f"{routine.path}/run")

    assert problem(none) == (409, "no_matching_email")
    assert trigger["input"]["subject"] == "Refund 2"
    assert (await team.creator.post(f"{inbox.path}/test"))["ok"]


async def test_an_endpoint_agent_cannot_be_dry_run(team):
    agent = await team.admin.make("agent", endpoint={"url": UNCALLED, "secret": SECRET})
    routine = await team.creator.routine(agent_id=agent.id)

    answer = await team.creator.ask("POST", f"{routine.path}/run", {"dry_run": True})

    assert fields(answer) == {"dry_run"}


async def test_templates_suit_the_role_and_each_one_installs(team):
    agent = await team.admin.make("agent", role="Customer support lead")

    suggested = await team.creator.ids("/templates", agent_id=agent.id)
    assert suggested[0] == "support-queue" and "month-end" not in suggested

    for template in await team.creator.ids("/templates"):
        made = await team.creator.post(f"/templates/{template}/install", agent_id=agent.id)
        assert made["state"] == "active"


async def test_a_template_with_no_future_time_is_installed_as_a_draft(team):
    past = {"kind": "schedule", "schedule": {"kind": "once", "at": "2020-01-01T09:00"}}
    body = {"agent_id": team.world.echo.id, "start": past}

    made = await team.creator.post("/templates/morning-brief/install", **body)

    assert made["state"] == "draft"
    resumed = await team.creator.ask("POST", f"/routines/{made['id']}/resume")
    assert problem(resumed) == (409, "never_runs")
