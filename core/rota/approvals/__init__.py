"""Things that a run needs a person to decide."""

from rota.approvals import grants
from rota.approvals.closing import cancel, expire
from rota.approvals.deciding import Decision, decide, decide_each, record_result, refusal
from rota.approvals.requesting import Asker, Kind, Request, ids_by_run, request

__all__ = [
    "Asker",
    "Decision",
    "Kind",
    "Request",
    "cancel",
    "decide",
    "decide_each",
    "expire",
    "grants",
    "ids_by_run",
    "record_result",
    "refusal",
    "request",
]
