"""What is around every page: who is signed in, what waits for them, and the idle banner."""

from typing import Any

from sqlalchemy import func, select

from rota import tables
from rota.checks import finding
from rota.tables.notifier import notices
from rota_api import accounts, approvals
from rota_api.console import cookies
from rota_api.console.visits import Visit

MOST_COUNTED = 99
_ALERTS = 5
_IDLE_NAMED = 4


async def around(visit: Visit) -> dict[str, Any]:
    tx, caller = visit.tx, visit.caller
    account = await accounts.read_own(tx, caller)
    seen = approvals.visible(caller)
    pending = seen.where(seen.selected_columns.status == "pending").limit(MOST_COUNTED + 1)
    # Among the latest only, so that years of notices cost no more than a day's.
    shown = (notices.c[name] for name in ("id", "title", "path", "is_urgent", "read_at"))
    theirs = select(*shown).filter_by(member_id=caller.id).order_by(notices.c.id.desc())
    unread = [row for row in await tx.rows(theirs.limit(MOST_COUNTED + 1)) if not row.read_at]
    idle = finding.live(tables.routines, caller).filter_by(paused_reason="idle")
    if not caller.is_admin:
        idle = idle.filter_by(created_by=caller.id)
    return {
        "visit": visit,
        "here": visit.here(),
        "me": caller,
        "account": account,
        "csrf": cookies.csrf_token(visit.request),
        "MOST_COUNTED": MOST_COUNTED,
        "waiting_approvals": await tx.value(select(func.count()).select_from(pending.subquery())),
        "unread_notices": len(unread),
        "alerts": [notice for notice in unread if notice.is_urgent][:_ALERTS],
        "idle_routines": await tx.rows(idle.limit(_IDLE_NAMED)) if account.idle_paused_at else (),
    }
