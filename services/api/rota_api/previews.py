"""A schedule, or a sentence, read back with its next times."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, SkipValidation

from rota import schedules
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.problems import Problem
from rota.schedules import Preview, Schedule, ScheduleError
from rota.service import Service
from rota_api.accounts import Zone
from rota_api.views import Asked, Instant


class PreviewAsked(Asked):
    schedule: SkipValidation[Schedule | None] = None
    text: Annotated[str, Field(max_length=20_000)] | None = None
    timezone: Zone | None = None
    after: Instant | None = None
    count: Annotated[int, Field(ge=1, le=200)] = 3


async def preview(service: Service, caller: Caller, body: Body) -> Preview:
    """Read a schedule, or a sentence, back in words with its next times."""
    asked = parsed(PreviewAsked, body)
    try:
        return await asyncio.to_thread(
            schedules.preview,
            schedule=asked.schedule,
            text=asked.text,
            zone=asked.timezone or caller.timezone,
            now=asked.after or datetime.now(UTC),
            count=asked.count,
            min_interval_seconds=caller.limits.min_interval_seconds,
        )
    except ScheduleError as error:
        is_text = asked.schedule is None and asked.text is not None
        field = "text" if is_text else error.field_under("schedule")
        raise Problem(422, error.code, error.message, {field: error.message}) from None
