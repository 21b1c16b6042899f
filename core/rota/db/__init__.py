"""Postgres: the pool, and the transaction in which every change is made."""

from rota.db.database import Database, Unavailable
from rota.db.transaction import Announcement, Row, Transaction, as_json

__all__ = ["Announcement", "Database", "Row", "Transaction", "Unavailable", "as_json"]
