"""What each cause says, and whether it is mailed. No queries: the facts are given."""

from collections.abc import Callable
from typing import Any

from rota.db import Row
from rota_notifier.notice import Notice, counted, shortened

_EXCERPT_CHARACTERS = 500
_ONCE_A_DAY = "You are told of this at most once a day."
_REFUSED = {
    "rate_limited": "Calls came faster than webhook_calls_per_minute allows, and were refused.",
    "queue_full": "Calls were refused, because waiting_triggers of them were already waiting.",
}


def about_routine(
    routine: Row, cause: str, title: str, text: str, run_id: str | None = None
) -> Notice:
    """For its creator. `routine` has routine_id, routine_name, account_id, created_by, notify."""
    return Notice(
        cause,
        routine.account_id,
        f'"{routine.routine_name}" {title}',
        text.strip(),
        f"/runs/{run_id}" if run_id else f"/routines/{routine.routine_id}",
        "Open the run" if run_id else "Open the routine",
        [routine.created_by],
        is_mailed=routine.notify != "never",
        routine_id=routine.routine_id,
        run_id=run_id,
    )


def _result(request: Row) -> Notice | None:
    if not (request.notify == "always" or (request.notify, request.kind) == ("auto", "schedule")):
        return None
    excerpt = shortened(request.excerpt or "", _EXCERPT_CHARACTERS)
    notice = about_routine(request, "result", "", excerpt, request.run_id)
    notice.title = request.routine_name
    return notice


def result_notes(delivery: Row, most: int) -> str:
    """What goes under a result, of which `most` characters are shown."""
    notes = [delivery.run_message]
    if len(delivery.result or "") > most:
        notes.append("The result is cut short here. The run has all of it.")
    if delivery.model == "echo":
        notes.append("This came from echo, which is not an AI: it repeats what it is given.")
    return "\n\n".join(filter(None, notes))


def _failed(request: Row) -> Notice:
    is_first = request.detail["is_first"]
    title = "is out of budget" if request.status == "out_of_budget" else "failed"
    text = _cause(request)
    if is_first:
        text += "\n\nYou will hear again if it is paused for failing, and when it recovers."
    notice = about_routine(request, "failed", title, text, request.run_id)
    notice.is_mailed &= is_first
    return notice


def _paused(request: Row) -> Notice:
    waits = request.kind in ("webhook", "email")
    text = (
        f"It failed {counted(request.detail['failures'], 'time')} in a row. {_cause(request)}\n\n"
        "Put that right, then resume it. "
        + (
            "What arrives meanwhile waits for the resume."
            if waits
            else "Until then it does not run."
        )
    )
    return about_routine(request, "paused", "is paused", text)


def _recovered(request: Row) -> Notice:
    text = "Its latest run succeeded. There is nothing to do."
    return about_routine(request, "recovered", "works again", text, request.run_id)


def _lost(request: Row) -> Notice:
    if refused := _REFUSED.get(request.detail["reason"]):
        text = f"{refused} Their sender may try again. An operator can raise the limit."
        return about_routine(request, "lost", "refused calls", f"{text}\n\n{_ONCE_A_DAY}")
    title = "stopped waiting for a decision" if request.status == "expired" else "missed a run"
    text = f"{_cause(request)}\n\n{_ONCE_A_DAY}"
    return about_routine(request, "lost", title, text, request.run_id)


def _set_aside(request: Row) -> Notice:
    text = f"{request.detail['message']}\n\nIt is paused. Edit it, then resume it."
    return about_routine(request, "set_aside", "cannot run", text)


def _undelivered(request: Row) -> Notice:
    text = f"{request.detail['message']}\n\nThe result is kept with its run. {_ONCE_A_DAY}"
    title = f"could not deliver to {request.detail['to']}"
    return about_routine(request, "undelivered", title, text, request.run_id)


def approval_title(routine_name: str | None, kind: str) -> str:
    asker = f'"{routine_name}"' if routine_name else "Your chat"
    return f"{asker} has a question" if kind == "question" else f"{asker} needs an approval"


def _approval(request: Row) -> Notice | None:
    if request.approval_status != "pending":
        return None
    return Notice(
        "approval",
        request.account_id,
        approval_title(request.routine_name, request.approval_kind),
        request.approval_message,
        f"/approvals/{request.detail['approval_id']}",
        "Review it",
        [request.created_by or request.member_id, *(request.approvers or ())],
        needs_admins=request.effect == "spend",
        routine_id=request.routine_id,
        run_id=request.run_id,
        approval_id=request.detail["approval_id"],
    )


def _connection(request: Row) -> Notice | None:
    if request.connection_name is None:
        return None
    return Notice(
        "connection",
        request.account_id,
        f'The connection "{request.connection_name}" is not working',
        f"{request.detail['message']}\n\nRota keeps trying, and catches up once it works.",
        f"/connections/{request.detail['connection_id']}",
        "Open the connection",
        [request.connection_owner],
    )


def _idle(request: Row) -> Notice:
    paused = counted(len(request.detail["routine_ids"]), "routine")
    return Notice(
        "idle",
        request.account_id,
        f"Rota paused {paused} in {request.account_name}",
        "Nobody has used the account for a while. Sign in and choose Resume all to go on.",
        "/routines",
        "Open the routines",
        request.idle_creators or [],
        needs_admins=True,
    )


def _sign_in(request: Row) -> Notice:
    text = (
        f"This link signs you in to {request.account_name}. It works once, for 15 minutes.\n\n"
        "If you did not ask for it, ignore this mail."
    )
    member_ids = [request.detail["member_id"]]
    return Notice("sign_in", request.account_id, "Sign in to Rota", text, "", "Sign in", member_ids)


def _cause(request: Row) -> str:
    return shortened(request.message or f"The reason was {request.reason or 'not kept'}.", 2000)


_CAUSES: dict[str, Callable[[Any], Notice | None]] = {
    "result": _result,
    "failed": _failed,
    "paused": _paused,
    "recovered": _recovered,
    "lost": _lost,
    "set_aside": _set_aside,
    "undelivered": _undelivered,
    "approval": _approval,
    "connection": _connection,
    "idle": _idle,
    "sign_in": _sign_in,
}


def notice_for(request: Row) -> Notice | None:
    notice = _CAUSES[request.cause](request)
    if notice:
        notice.hops, notice.traceparent = request.hops or 0, request.traceparent
    return notice
