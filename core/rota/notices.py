"""Asking the notifier to tell someone. The request commits with what caused it."""

from typing import Any, Literal

from rota import tracing
from rota.db import Transaction
from rota.ids import new_id
from rota.tables import notice_requests

Cause = Literal[
    "result",  # A success to mail or deliver.
    "failed",  # is_first: the routine starts failing with this run.
    "paused",  # failures: how many in a row.
    "recovered",
    "lost",  # reason: why work was lost to something that nobody chose.
    "approval",  # approval_id
    "connection",  # connection_id, message
    "undelivered",  # connection_id, to, message
    "idle",  # routine_ids
    "set_aside",  # message: what is wrong with the stored routine.
    "sign_in",  # member_id, sealed_link
]


def request(
    tx: Transaction,
    cause: Cause,
    account_id: str,
    *,
    routine_id: str | None = None,
    run_id: str | None = None,
    traceparent: str | None = None,
    **detail: Any,
) -> None:
    tx.add(
        notice_requests,
        id=new_id("nrq"),
        account_id=account_id,
        cause=cause,
        routine_id=routine_id,
        run_id=run_id,
        detail=detail,
        traceparent=traceparent or tracing.current(),
    )
