"""What a routine's settings must satisfy, beyond their shape."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from rota import schedules, tables
from rota.checks import addresses, finding, model_rules
from rota.checks.caller import Caller
from rota.checks.faults import Body, Faults
from rota.connections import DESTINATION_KINDS, INBOX_KINDS
from rota.db import Row, Transaction
from rota.routines import RoutineConfig, ScheduleStart
from rota.schedules import Schedule, ScheduleError
from rota.schedules.words import duration


def merged(tx: Transaction, routine: Row, changes: Body) -> dict[str, Any]:
    """A routine's settings with those changes.

    A `start` with its kind replaces the old one, and one without is merged into it. Either way
    the signature check and its secrets stay unless they are given.
    """
    old = dict(routine.config.get("start") or {})
    start = changes.get("start", {})
    if isinstance(start, dict):
        start = dict(start) if "kind" in start else old | start
        if routine.verify and start.get("kind") == "webhook":
            kept, given = from_json(tx.secrets.open(routine.verify)), start.get("verify", {})
            if isinstance(given, dict):
                is_same_scheme = given.get("scheme", kept["scheme"]) == kept["scheme"]
                start["verify"] = kept | given if is_same_scheme else given
    return {**routine.config, **changes, "start": start}


async def checked(
    tx: Transaction,
    caller: Caller,
    faults: Faults,
    routine: Row | None = None,
    may_be_over: bool = False,
) -> RoutineConfig:
    """The settings, with the schedule settled. `routine` is the one that they would replace."""
    config = faults.read(RoutineConfig)
    old = (routine.config.get("start") if routine else None) or {}
    kind = faults.sound("start.kind")
    if routine and kind not in (None, routine.kind):
        faults.add("start.kind", f"A routine's kind never changes. This one's is {routine.kind}.")
    schedule = await _settled(tx, caller, faults, old.get("schedule"), may_be_over)
    if config and schedule and isinstance(config.start, ScheduleStart):
        config.start.schedule = schedule
    _check_loop(caller, faults, old)
    if faults.sound("start.only_if_changed") != old.get("only_if_changed"):
        await addresses.check_url(tx, faults, "start.only_if_changed.url")
    await _check_work(tx, caller, faults)
    channel_id = faults.sound("channel_id")
    if channel_id is not None and not await has_channel(tx, caller, channel_id):
        faults.add("channel_id", "There is no such channel.")
    skill_id = faults.sound("skill_id")
    if skill_id is not None and not await finding.one(tx, caller, tables.skills, skill_id):
        faults.add("skill_id", "There is no such skill.")
    if not routine or faults.sound("approvers") != routine.config.get("approvers"):
        await finding.check_members(tx, caller, faults, "approvers")
    await finding.note_clash(tx, caller, tables.routines, faults, routine)
    return faults.settle(config)


async def has_channel(tx: Transaction, caller: Caller, channel_id: str) -> bool:
    table = tables.conversations
    wanted = finding.live(table, caller).where(table.c.id == channel_id, table.c.kind == "channel")
    return await tx.row(wanted) is not None


async def in_thread[T](tx: Transaction, work: Callable[[], T]) -> T:
    """The first holiday calendar takes a second to load, and an idle transaction is killed."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    while not (await asyncio.wait([task], timeout=0.5))[0]:
        await tx.execute("SELECT")
    return task.result()


async def _settled(
    tx: Transaction, caller: Caller, faults: Faults, old: Any, may_be_over: bool
) -> Schedule | None:
    given, previous = faults.sound("start.schedule"), None
    if given is None:
        return None
    with suppress(ScheduleError):
        previous = schedules.read_schedule(old) if old else None

    def settle() -> Schedule:
        settled = schedules.settle(
            schedules.read_schedule(given), caller.timezone, tx.now, previous
        )
        # Times that have run out, or a limit raised since, do not block an edit of other fields.
        if settled != previous:
            try:
                schedules.check(settled, tx.now, caller.limits.min_interval_seconds)
            except ScheduleError as error:
                if not (may_be_over and error.code == "never_runs"):
                    raise
        return settled

    try:
        return await in_thread(tx, settle)
    except ScheduleError as error:
        faults.add(error.field_under("start.schedule"), error.message, error.code)
        return None


def _check_loop(caller: Caller, faults: Faults, old: dict[str, Any]) -> None:
    every, least = faults.sound("start.every_seconds"), caller.limits.min_loop_seconds
    if every not in (None, old.get("every_seconds")) and float(every) < least:
        message = f"This account's loops repeat no more often than every {duration(least)}."
        faults.add("start.every_seconds", message)


async def _check_work(tx: Transaction, caller: Caller, faults: Faults) -> None:
    """The agent, the model, and the connections whose data that model would see."""
    agent_id, model = faults.sound("agent_id"), faults.sound("model")
    agent = await finding.one(tx, caller, tables.agents, agent_id)
    if agent_id is not None and not agent:
        faults.add("agent_id", "There is no such agent.")
    elif agent and (why := caller.barred_from(agent)):
        faults.add("agent_id", why)
    if model and agent and agent.config.get("endpoint"):
        faults.add("model", f'"{agent.name}" is an endpoint agent, which has no model to replace.')
    elif model and (fault := await model_rules.objection(tx, caller, model.strip())):
        faults.add("model", fault)

    inbox_id, deliver_to = faults.sound("start.connection_id"), faults.sound("deliver_to") or []
    tools = agent.config.get("tools", []) if agent else []
    found = await finding.among(tx, caller, tables.connections, [inbox_id, *deliver_to, *tools])
    uses: list[tuple[str, str, tuple[str, ...]]] = [
        (f"deliver_to.{number}", each, DESTINATION_KINDS) for number, each in enumerate(deliver_to)
    ]
    if inbox_id is not None:
        uses.append(("start.connection_id", inbox_id, INBOX_KINDS))
    for field, connection_id, kinds in uses:
        row = found.get(connection_id)
        if not row or not caller.may_use_connection(row):
            faults.add(field, "There is no such connection that is yours or shared.")
            found.pop(connection_id, None)
        elif row.kind not in kinds:
            faults.add(field, f'"{row.name}" is of kind {row.kind}, not {" or ".join(kinds)}.')
    if agent:
        seen = [found[each] for each in (inbox_id, *tools) if each in found]
        if fault := model_rules.blocker(tx, model or model_rules.model_of(tx, agent), seen):
            faults.add("model" if model else "agent_id", fault)
