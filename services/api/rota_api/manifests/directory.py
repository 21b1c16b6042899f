"""Names in place of IDs, and back."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import select

from rota import tables
from rota.checks import finding
from rota.checks.caller import Caller
from rota.db import Transaction
from rota.names import folded
from rota_api.manifests.kinds import Kind
from rota_api.manifests.paths import Fields, holder


class Directory:
    """What has no name here stays as it is, for the API to refuse or to know as an ID."""

    def __init__(self) -> None:
        self._ids: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._names: dict[str, str] = {}

    async def refresh(self, tx: Transaction, caller: Caller) -> None:
        """A name that has gone since the last time still names its ID, for showing a change."""
        members, conversations = tables.members.c, tables.conversations
        queries = {
            table.name: finding.live(table, caller).with_only_columns(table.c.id, table.c.name)
            for table in (tables.connections, tables.skills, tables.agents, conversations)
        }
        queries["conversations"] = queries["conversations"].where(conversations.c.kind == "channel")
        queries["members"] = select(members.id, members.email).where(
            members.account_id == caller.account_id, members.removed_at.is_(None)
        )
        for table_name, query in queries.items():
            rows = await tx.rows(query)
            self._ids[table_name] = {folded(name): row_id for row_id, name in rows}
            self._names |= dict(rows)

    def with_ids(self, kind: Kind, fields: Fields) -> None:
        for path, (id_path, table) in kind.references.items():
            _rename(fields, path, id_path, _finder(self._ids[table]))

    def with_names(self, kind: Kind, fields: Fields) -> None:
        for path, (id_path, _) in kind.references.items():
            _rename(fields, id_path, path, lambda row_id: self._names.get(row_id, row_id))


def _finder(ids: Mapping[str, str]) -> Callable[[str], str]:
    # A channel is shown as #general.
    return lambda name: ids.get(folded(name)) or ids.get(folded(name.removeprefix("#"))) or name


def _rename(fields: Fields, old_path: str, new_path: str, convert: Callable[[str], str]) -> None:
    """Convert a field's text, and rename the field without moving it."""

    def converted(value: Any) -> Any:
        if isinstance(value, list):
            return [converted(item) for item in value]
        return convert(value) if isinstance(value, str) else value

    above, old = holder(fields, old_path)
    new = new_path.rpartition(".")[2]
    for name in list(above):
        value = above.pop(name)
        above[new if name == old else name] = converted(value) if name == old else value
