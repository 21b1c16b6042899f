"""Schedules in words."""

from rota.schedules.description.kinds import describe

__all__ = ["describe"]
