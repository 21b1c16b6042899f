"""What a member may change, as a manifest."""

from typing import Any

from pydantic import BaseModel

from rota.checks.caller import Caller
from rota.db import Row, Transaction
from rota_api.manifests import matching, variables
from rota_api.manifests.directory import Directory
from rota_api.manifests.kinds import KINDS, Kind
from rota_api.manifests.paths import Fields, at, holder
from rota_api.views import View

# The state that a routine has unless it says otherwise, and the one that it cannot ask for.
_UNSAID = ("active", "ended")


class Manifest(View):
    connections: list[dict[str, Any]]
    skills: list[dict[str, Any]]
    agents: list[dict[str, Any]]
    routines: list[dict[str, Any]]


async def export(tx: Transaction, caller: Caller) -> Manifest:
    """Everything that the caller may change, with a variable in place of each secret."""
    directory, sections = Directory(), {}
    await directory.refresh(tx, caller)
    taken: set[str] = set()
    for kind in KINDS:
        rows = await matching.stored(tx, caller, kind)
        keys, entries = matching.keys_of(rows), []
        for row in rows:
            if kind.is_managed(caller, row):
                config = kind.opened(tx, row)
                fields = written(kind, row, config, directory, brief=True)
                for path in kind.secrets(config):
                    if secret := at(fields, path):
                        above, name = holder(fields, path)
                        words = [keys[row.id], name]
                        above[name] = variables.in_place_of(secret, words, taken)
                entries.append({"key": keys[row.id]} | fields)
        sections[kind.section] = entries
    return Manifest.model_construct(None, **sections)


def written(
    kind: Kind, row: Row, config: BaseModel, directory: Directory, *, brief: bool = False
) -> Fields:
    """An object as a manifest has it, secrets included. `brief` leaves out the defaults."""
    fields = config.model_dump(mode="json", exclude_defaults=brief) | kind.switches(row)
    if schedule := at(fields, "start.schedule"):
        schedule_kind = config.start.schedule.kind  # type: ignore[attr-defined]
        fields["start"]["schedule"] = {"kind": schedule_kind} | schedule
    if brief and fields.get("state") in _UNSAID:
        del fields["state"]
    directory.with_names(kind, fields)
    return fields
