"""An unused account's routines are paused only where `idle_days` is set."""

from datetime import timedelta

from rota import routines
from rota_scheduler.idle import pause_idle_account


async def sweep(world, days):
    async with world.db.begin() as tx:
        while await pause_idle_account(tx, tx.now + timedelta(days=days)):
            pass


async def reasons(world):
    rows = await world.rows("routines", account_id=world.account.id)
    return [routine.paused_reason for routine in rows]


async def test_an_idle_account_is_paused_with_one_notice(world):
    await world.limit(idle_days=30)
    active = [await world.routine(), await world.routine({"kind": "loop", "every_seconds": 60})]
    await world.routine(state="paused")
    await world.routine(state="draft")
    unlimited = await world.other_account()
    await unlimited.routine()

    await sweep(world, 29)
    assert await reasons(world) == [None, None, "by_member", None]
    await sweep(world, 31)
    await sweep(world, 32)

    assert await reasons(world) == ["idle", "idle", "by_member", None]
    assert await reasons(unlimited) == [None]
    notice = await world.one("notice_requests", cause="idle")
    assert notice.detail["routine_ids"] == [routine.id for routine in active]
    assert (await world.one("accounts", id=world.account.id)).idle_paused_at


async def test_an_account_is_paused_again_only_after_another_idle_spell(world):
    await world.limit(idle_days=30)
    routine = await world.routine()
    await sweep(world, 31)
    await world.sql("UPDATE accounts SET last_used_at = now() + interval '40 days'")
    await world.change(routine, routines.activate)

    await sweep(world, 69)
    assert await reasons(world) == [None]
    await sweep(world, 71)
    assert await reasons(world) == ["idle"]
