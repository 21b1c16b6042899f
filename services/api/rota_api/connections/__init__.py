"""Connections: each is shared with the account, or its member's own."""

from rota_api.connections.access import Connection, ConnectionQuery, listed, read
from rota_api.connections.editing import create, delete, delete_private, edit

__all__ = [
    "Connection",
    "ConnectionQuery",
    "create",
    "delete",
    "delete_private",
    "edit",
    "listed",
    "read",
]
