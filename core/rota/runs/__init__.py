"""Runs: their statuses, their journals and every move between them."""

from rota.runs.finishing import Ending, Finish, finish
from rota.runs.journal import Entry, Page, Usage
from rota.runs.moves import add, end, go_on, stop_all, unfinished, wait
from rota.runs.statuses import EVENT_KINDS, FAILURES, UNFINISHED, Status

__all__ = [
    "EVENT_KINDS",
    "FAILURES",
    "UNFINISHED",
    "Ending",
    "Entry",
    "Finish",
    "Page",
    "Status",
    "Usage",
    "add",
    "end",
    "finish",
    "go_on",
    "stop_all",
    "unfinished",
    "wait",
]
