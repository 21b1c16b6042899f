"""Applying one entry of a manifest, through the functions that answer the API."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

from rota.checks.caller import Caller
from rota.checks.faults import parsed
from rota.db import Row, Transaction
from rota.names import set_key
from rota.problems import invalid
from rota.schedules import ScheduleError
from rota_api import named
from rota_api.manifests import changes, variables
from rota_api.manifests.changes import Change, Plan
from rota_api.manifests.directory import Directory
from rota_api.manifests.exporting import written
from rota_api.manifests.kinds import AGENTS, Kind
from rota_api.manifests.matching import Entry
from rota_api.manifests.paths import Fields, at, holder

# Elsewhere, a field with no value counts as left out.
_NULL_MEANS_NONE = ("max_cost_usd", "verify")
# In these the names are the user's, so one with no value is a slip.
_OWN_NAMES = ("headers", "effects", "prices")
_YES_OR_NO = TypeAdapter(bool)


async def apply_entry(
    tx: Transaction, caller: Caller, entry: Entry, row: Row | None, names: Directory, plan: Plan
) -> None:
    """Raises the API's own Problem, whose fields are the API's."""
    kind, body = entry.kind, _body(entry, names)
    if row is None:
        _refuse_unset(body)
        row = await kind.create(tx, caller, body | {"key": body.get("key", entry.key)})
        config = kind.opened(tx, row)
        after = written(kind, row, config, names, brief=True)
        fields = changes.between({"name": row.name}, after, kind.secrets(config))
        action = "create"
    else:
        fields = await _update(tx, caller, entry, row, body, names, plan)
        action = "update"
    if fields or action == "create":
        about = {"kind": kind.noun, "key": entry.key, "name": entry.name}
        plan.changes.append(Change(action=action, fields=fields, **about))
    else:
        plan.unchanged += 1


async def _update(
    tx: Transaction,
    caller: Caller,
    entry: Entry,
    row: Row,
    body: Fields,
    names: Directory,
    plan: Plan,
) -> list[changes.FieldChange]:
    kind = entry.kind
    if not kind.is_managed(caller, row):
        await kind.edit(tx, caller, row, {})  # For its refusal, which says who may.
    old = kind.opened(tx, row)
    secrets, about = kind.secrets(old), f"{kind.noun} {entry.name}"
    for variable in variables.keep_stored(body, old.model_dump(), secrets):
        plan.notes.append(f"{variable} is not set, so the {about} keeps its stored secret.")
    _refuse_unset(body)
    key = parsed(named.Keyed, {"key": body.pop("key", entry.key)}).key
    if kind.is_kept_paused(row, body):
        plan.notes.append(f"The {about} stays paused: applying never resumes anything.")
    await set_key(tx, kind.table, row, key)
    if _is_same(tx, caller, kind, row, old, body):
        return []
    # An edit keeps what is left out, and a manifest takes it back to its default.
    defaults = {
        name: to_jsonable_python(field.default)
        for name, field in type(old).model_fields.items()
        if not field.is_required() and name not in secrets
    }
    required = [name for name, field in type(old).model_fields.items() if field.is_required()]
    if missing := [name for name in required if name not in body and name not in secrets]:
        raise invalid(dict.fromkeys(missing, "This is required."))
    saved = await kind.edit(tx, caller, row, defaults | body | {"version": row.version})
    before = written(kind, row, old, names)
    after = written(kind, saved, kind.opened(tx, saved), names)
    return changes.between(before, after, secrets)


def _is_same(
    tx: Transaction, caller: Caller, kind: Kind, row: Row, old: BaseModel, body: Fields
) -> bool:
    """What cannot be read is not the same, and the edit will say what is wrong with it."""
    with suppress(ValueError, ScheduleError):
        for name, value in kind.switches(row).items():
            asked = body.get(name, value)
            if value != (_YES_OR_NO.validate_python(asked) if isinstance(value, bool) else asked):
                return False
        return kind.reading(tx, caller, row, deepcopy(body)).model_dump() == old.model_dump()
    return False


def _body(entry: Entry, names: Directory) -> Fields:
    body: Fields = _without_nulls(entry.fields)
    faults = {"version": "There is no such field."} if "version" in body else {}
    for path, (id_path, _) in entry.kind.references.items():
        above, name = holder(body, path)
        if id_path != path and at(body, id_path) is not None:
            faults[id_path] = f"Write it by name, as {name}: NAME."
        elif id_path == path and isinstance(above.get(name), str):
            above[name] = [above[name]]
    if isinstance(body.get("start"), dict) and "kind" not in body["start"]:
        faults["start.kind"] = "This is required: schedule, webhook, email or loop."
    if faults:
        raise invalid(faults)
    if entry.kind is AGENTS and isinstance(body.get("endpoint"), dict):
        body["endpoint"].setdefault("idempotent", False)  # An edit would keep the old value.
    names.with_ids(entry.kind, body)
    return body


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        name: item if name in _OWN_NAMES else _without_nulls(item)
        for name, item in value.items()
        if item is not None or name in _NULL_MEANS_NONE
    }


def _refuse_unset(body: Fields) -> None:
    if unset := dict(variables.unset_in(body)):
        raise invalid({path: f"The variable {name} is not set." for path, name in unset.items()})
