"""Every configuration that an agent, routine or skill has had. A revision never changes."""

from typing import Any

from rota.db import Transaction
from rota.ids import new_id
from rota.tables import revisions


def keep(tx: Transaction, owner_id: str, config: dict[str, Any]) -> str:
    revision_id = new_id("rev")
    tx.add(revisions, id=revision_id, owner_id=owner_id, config=config)
    return revision_id
