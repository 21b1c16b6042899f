"""Schedules: their kinds, their times, and their words."""

from rota.schedules.errors import ScheduleError
from rota.schedules.kinds import Cron, Every, Holidays, Monthly, Once, RRule, Schedule, Weekly

__all__ = [
    "Cron",
    "Every",
    "Holidays",
    "Monthly",
    "Once",
    "RRule",
    "Schedule",
    "ScheduleError",
    "Weekly",
]
