"""Postgres: the pool, and the transaction in which every change is made."""

from rota.db.database import Database, Unavailable, is_passing
from rota.db.pipeline import Query, Row, as_json
from rota.db.transaction import Announcement, Transaction

__all__ = [
    "Announcement",
    "Database",
    "Query",
    "Row",
    "Transaction",
    "Unavailable",
    "as_json",
    "is_passing",
]
