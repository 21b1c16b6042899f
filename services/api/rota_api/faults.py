"""Moved to rota.checks.faults."""

from rota.checks.faults import Body as Body
from rota.checks.faults import parsed as parsed
