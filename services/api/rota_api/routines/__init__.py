"""Routines: reading, editing, drafting, controlling and running them."""

from rota_api.routines.controls import delete, pause, reset_url, resume, resume_all, stop
from rota_api.routines.drafts import apply_draft, discard_draft, keep_draft
from rota_api.routines.editing import create, edit, take_over
from rota_api.routines.reading import Routine, RoutineQuery, listed, read
from rota_api.routines.running import run_now

__all__ = [
    "Routine",
    "RoutineQuery",
    "apply_draft",
    "create",
    "delete",
    "discard_draft",
    "edit",
    "keep_draft",
    "listed",
    "pause",
    "read",
    "reset_url",
    "resume",
    "resume_all",
    "run_now",
    "stop",
    "take_over",
]
