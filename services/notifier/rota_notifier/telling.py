"""Who is told: a notice in the console for each, and a mail if it calls for one."""

from collections import defaultdict
from collections.abc import Sequence

from prometheus_client import Counter

from rota.db import Row, Transaction
from rota.ids import new_id
from rota.tables.notifier import notices as notices_table
from rota_notifier import digests
from rota_notifier.notice import URGENT, Notice
from rota_notifier.queueing import Queueing

NOTICES = Counter("rota_notices_total", "Notices shown in the console.", ["cause"])

# One outage raises these for every routine at once, so a member's share a mail past a few.
_TOGETHER = ("lost", "overdue", "late", "silent")
_FEW = 3

_PEOPLE = """
    SELECT id, account_id, email, role FROM members
    WHERE account_id = ANY(%(account_ids)s) AND removed_at IS NULL AND NOT is_service
      AND (role = 'admin' OR id = ANY(%(ids)s))
"""


async def tell(tx: Transaction, queueing: Queueing, notices: Sequence[Notice]) -> None:
    if not notices:
        return
    people: defaultdict[str, list[Row]] = defaultdict(list)
    account_ids = list({notice.account_id for notice in notices})
    ids = list({each for notice in notices for each in notice.member_ids if each})
    for person in await tx.rows(_PEOPLE, account_ids=account_ids, ids=ids):
        people[person.account_id].append(person)

    approvals: defaultdict[str, list[str]] = defaultdict(list)
    together: defaultdict[Row, list[Notice]] = defaultdict(list)
    for notice in notices:
        for person in _recipients(notice, people[notice.account_id]):
            if not notice.sealed_link:
                _show(tx, notice, person)
            if not (notice.is_mailed and tx.settings.smtp_url):
                continue
            if notice.approval_id:
                approvals[person.id].append(notice.approval_id)
            elif notice.cause in _TOGETHER:
                together[person].append(notice)
            else:
                queueing.mail(notice, person)
    for person, theirs in together.items():
        for notice in theirs if len(theirs) <= _FEW else [_summary(theirs)]:
            queueing.mail(notice, person)
    await digests.add(tx, approvals)


def _recipients(notice: Notice, people: list[Row]) -> list[Row]:
    if notice.approval_id:
        people = [person for person in people if person.role != "viewer"]
    named = [person for person in people if person.id in notice.member_ids]
    # Trouble in the work of a service member, or of someone who left, goes to the admins.
    is_orphan = not named and notice.cause not in ("result", "sign_in")
    if notice.needs_admins or is_orphan:
        return [person for person in people if person.role == "admin" or person in named]
    return named


def _show(tx: Transaction, notice: Notice, person: Row) -> None:
    tx.add(
        notices_table,
        id=new_id("ntc"),
        account_id=notice.account_id,
        member_id=person.id,
        cause=notice.cause,
        title=notice.title,
        text=notice.text,
        path=notice.path,
        is_urgent=notice.cause in URGENT,
        routine_id=notice.routine_id,
        run_id=notice.run_id,
    )
    tx.on_commit.append(NOTICES.labels(notice.cause).inc)


def _summary(notices: list[Notice]) -> Notice:
    title = f"{len(notices)} notices about routines that did not run as expected"
    account_id = notices[0].account_id
    return Notice("lost", account_id, title, "", "/routines", "Open the routines", items=notices)
