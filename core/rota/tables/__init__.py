"""Every table. Those that one service keeps to itself are imported from their own module."""

from rota.tables import agents_work, mailwatch, notifier, sign_in
from rota.tables.columns import metadata
from rota.tables.history import journal, ready, runs, slots, spend
from rota.tables.ledger import bodies, triggers
from rota.tables.log import dead_letters, events, holds, outbox, presences
from rota.tables.orders import intakes, queues, routine_changes, routines
from rota.tables.results import conversations, messages, notice_requests
from rota.tables.scheduler import due_times
from rota.tables.setup import accounts, agents, connections, members, revisions, skills, tokens

__all__ = [
    "accounts",
    "agents",
    "agents_work",
    "bodies",
    "connections",
    "conversations",
    "dead_letters",
    "due_times",
    "events",
    "holds",
    "intakes",
    "journal",
    "mailwatch",
    "members",
    "messages",
    "metadata",
    "notice_requests",
    "notifier",
    "outbox",
    "presences",
    "queues",
    "ready",
    "revisions",
    "routine_changes",
    "routines",
    "runs",
    "sign_in",
    "skills",
    "slots",
    "spend",
    "tokens",
    "triggers",
]
