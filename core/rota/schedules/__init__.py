"""Schedules: their kinds, their times, and their words."""

from rota.schedules.checks import check, read_schedule, settle
from rota.schedules.description import describe
from rota.schedules.errors import ScheduleError
from rota.schedules.kinds import Cron, Every, Holidays, Monthly, Once, RRule, Schedule, Weekly
from rota.schedules.previews import Preview, preview
from rota.schedules.sentences import Reading, read_sentence
from rota.schedules.times import next_time, runs_per_week, times_after, times_between
from rota.schedules.zones import zone_named

__all__ = [
    "Cron",
    "Every",
    "Holidays",
    "Monthly",
    "Once",
    "Preview",
    "RRule",
    "Reading",
    "Schedule",
    "ScheduleError",
    "Weekly",
    "check",
    "describe",
    "next_time",
    "preview",
    "read_schedule",
    "read_sentence",
    "runs_per_week",
    "settle",
    "times_after",
    "times_between",
    "zone_named",
]
