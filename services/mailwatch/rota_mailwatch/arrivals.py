"""What a routine was when an email arrived, which may be long before it is fetched."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from rota.db import Row, Transaction
from rota.routines import EmailStart

# Each routine's changes from the one that held at `earliest` on. A member's own inbox serves only
# their own routines.
_CHANGES = """
    SELECT r.id AS routine_id, change.state, change.paused_reason, change.changed_at,
           v.config -> 'start' AS start,
           EXISTS (SELECT FROM unread WHERE connection_id = c.id AND routine_id = r.id) AS has_held
    FROM connections c
    JOIN routines r ON r.id = ANY(
        ARRAY(SELECT id FROM routines WHERE inbox_id = %(connection_id)s) || %(also)s::text[]
    )
    JOIN routine_changes change ON change.routine_id = r.id AND change.changed_at >= coalesce((
        SELECT max(changed_at) FROM routine_changes
        WHERE routine_id = r.id AND changed_at <= %(earliest)s
    ), '-infinity')
    JOIN revisions v ON v.id = change.revision_id
    WHERE c.id = %(connection_id)s AND r.deleted_at IS NULL
      AND (c.shared OR c.created_by = r.created_by)
    ORDER BY change.changed_at, change.id
"""


@dataclass
class Period:
    change: Row

    @cached_property
    def start(self) -> EmailStart:
        return EmailStart.model_validate(self.change.start)

    @property
    def is_paused(self) -> bool:
        """A routine that Rota itself paused goes on taking mail."""
        return bool(self.change.paused_reason == "by_member")


@dataclass
class History:
    connection_id: str
    periods: list[Period]

    @property
    def has_held(self) -> bool:
        return bool(self.periods[0].change.has_held)

    def at(self, arrived_at: datetime) -> Period | None:
        """None if the routine was not watching the inbox then."""
        # IMAP and Graph give whole seconds, so a change within the email's second counts.
        until = arrived_at + timedelta(seconds=0 if arrived_at.microsecond else 1)
        began = [each for each in self.periods if each.change.changed_at < until]
        if not began or began[-1].change.state == "draft":
            return None
        return began[-1] if began[-1].start.connection_id == self.connection_id else None


async def histories(
    tx: Transaction, connection_id: str, earliest: datetime, also: Sequence[str]
) -> dict[str, History]:
    """Of the routines on the inbox, and of those in `also`, which may have moved to another."""
    periods = defaultdict(list)
    for row in await tx.rows(_CHANGES, connection_id=connection_id, earliest=earliest, also=also):
        periods[row.routine_id].append(Period(row))
    return {routine_id: History(connection_id, each) for routine_id, each in periods.items()}
