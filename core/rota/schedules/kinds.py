"""The six kinds of schedule, as they are sent and stored.

These models settle the shape only. Whether a zone exists or an expression ever comes is for
`check` to say, so that a stored routine can still be read and mended after it has turned bad.
"""

import re
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_DAY_OF_NAME = {name.lower(): day for name, day in zip(DAY_NAMES, DAYS, strict=True)}
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?")


def _day(value: object) -> object:
    if not isinstance(value, str):
        return value
    name = value.strip().lower()
    return _DAY_OF_NAME.get(name, name)


def _time_of_day(value: object) -> str:
    match = _TIME_OF_DAY.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        raise PydanticCustomError(
            "time_of_day", 'Write the time as text, from "00:00" to "23:59", such as "07:30"'
        )
    return f"{int(match[1]):02}:{match[2]}"


def _day_of_month(day: int) -> int:
    if not 1 <= abs(day) <= 31:
        raise PydanticCustomError("day_of_month", "A day is 1 to 31, or -1 for the month's last")
    return day


def _written_date(value: object) -> object:
    # pydantic would read 2027 or "20270604" as seconds since 1970.
    if isinstance(value, int | float) or (isinstance(value, str) and "-" not in value[1:]):
        raise PydanticCustomError("local_time", "Write a date and time, such as 2027-06-04T16:00")
    return value.strip() if isinstance(value, str) else value


def _whole_last_day(value: object) -> object:
    text = str(value).strip()
    return f"{text}T23:59:59" if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else value


Weekdays = Annotated[list[Annotated[Day, BeforeValidator(_day)]], Field(min_length=1, max_length=7)]
TimeOfDay = Annotated[str, BeforeValidator(_time_of_day)]
TimesOfDay = Annotated[list[TimeOfDay], Field(min_length=1, max_length=1440)]
# Read on the clock of the schedule's zone. One that carries an offset is that very instant.
LocalTime = Annotated[datetime, BeforeValidator(_written_date)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Holidays(_Strict):
    """A country's public holidays, and what becomes of a time that falls on one."""

    country: str = Field(max_length=60)
    subdivision: str | None = Field(None, max_length=60)
    action: Literal["skip", "next_working_day"] = "skip"


class _Bounded(_Strict):
    timezone: str | None = Field(None, max_length=64)
    starts_at: LocalTime | None = None
    ends_at: Annotated[LocalTime, BeforeValidator(_whole_last_day)] | None = None
    holidays: Holidays | None = None


class Cron(_Bounded):
    """Five fields, or six with seconds first."""

    kind: Literal["cron"] = "cron"
    expression: str = Field(max_length=1000)


class RRule(_Bounded):
    """An RFC 5545 recurrence rule, hourly or coarser."""

    kind: Literal["rrule"] = "rrule"
    rule: str = Field(max_length=2000)


class Weekly(_Bounded):
    """Each of these times on each of these days."""

    kind: Literal["weekly"] = "weekly"
    days: Weekdays
    times: TimesOfDay


class Monthly(_Bounded):
    """Each of these times on each of these days of the month; -1 is the last."""

    kind: Literal["monthly"] = "monthly"
    days: list[Annotated[int, AfterValidator(_day_of_month)]] = Field(min_length=1, max_length=62)
    times: TimesOfDay


class Every(_Bounded):
    """Every so many minutes from the start, or each day from the opening of `between`."""

    kind: Literal["every"] = "every"
    minutes: int = Field(ge=1, le=366 * 24 * 60)
    between: Annotated[list[TimeOfDay], Field(min_length=2, max_length=2)] | None = None
    days: Weekdays | None = None


class Once(_Bounded):
    """One time only."""

    kind: Literal["once"] = "once"
    at: LocalTime


Schedule = Annotated[Cron | RRule | Weekly | Monthly | Every | Once, Field(discriminator="kind")]
