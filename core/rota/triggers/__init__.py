"""Triggers: everything that might start a run, with its verdict."""

from rota.triggers.by_hand import Queued, start
from rota.triggers.offers import MAX_HOPS, Objection, Offer, Outcome, stored_key
from rota.triggers.recording import record

__all__ = ["MAX_HOPS", "Objection", "Offer", "Outcome", "Queued", "record", "start", "stored_key"]
