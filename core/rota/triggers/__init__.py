"""Triggers: everything that might start a run, with its verdict."""

from rota.triggers.by_hand import Queued, run_now, start
from rota.triggers.offers import MAX_HOPS, Objection, Offer, Outcome, stored_key
from rota.triggers.recording import record

__all__ = [
    "MAX_HOPS",
    "Objection",
    "Offer",
    "Outcome",
    "Queued",
    "record",
    "run_now",
    "start",
    "stored_key",
]
