"""Moved to rota.checks.routines."""

from rota.checks.routines import merged as merged
