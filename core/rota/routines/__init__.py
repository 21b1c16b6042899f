"""Routines: standing orders, their settings and their states."""

from rota.routines.config import (
    EmailStart,
    LoopStart,
    RoutineConfig,
    ScheduleStart,
    Start,
    WebhookStart,
)
from rota.routines.states import activate, end, keeps_triggers, lock, pause
from rota.routines.storing import create, delete, opened, reset_url, save

__all__ = [
    "EmailStart",
    "LoopStart",
    "RoutineConfig",
    "ScheduleStart",
    "Start",
    "WebhookStart",
    "activate",
    "create",
    "delete",
    "end",
    "keeps_triggers",
    "lock",
    "opened",
    "pause",
    "reset_url",
    "save",
]
