"""Making an account match a manifest, in one transaction. A dry run rolls it back."""

import hashlib
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from rota import tables
from rota.checks import finding, model_rules, room
from rota.checks.caller import Caller
from rota.checks.faults import Body, parsed
from rota.db import Row, Transaction
from rota.names import folded
from rota.problems import Problem, conflict, invalid
from rota.service import Service
from rota_api.manifests import matching
from rota_api.manifests.changes import Change, Plan
from rota_api.manifests.directory import Directory
from rota_api.manifests.entries import apply_entry
from rota_api.manifests.kinds import AGENTS, CONNECTIONS, KINDS, ROUTINES, SKILLS, Kind
from rota_api.manifests.matching import Entry
from rota_api.manifests.paths import at
from rota_api.views import Asked

MAX_BYTES = 16 * 2**20
_MOST_FAULTS = 50

_Section = Annotated[list[dict[str, Any]], Field(max_length=room.MOST_OF_A_KIND)] | None


class Sections(Asked):
    connections: _Section = None
    skills: _Section = None
    agents: _Section = None
    routines: _Section = None


class ApplyAsked(Asked):
    manifest: Sections
    dry_run: bool = False
    prune: bool = False
    """Delete what the caller made, that has a key, and that is missing from a section given."""
    plan: str | None = None
    """The ID of a dry run's plan. If the changes would now be others, none is made."""


class _RollBack(Exception):
    pass


async def apply(service: Service, caller: Caller, body: Body) -> Plan:
    """Create, change and delete objects to match a manifest: all of it, or none."""
    caller.must_not_be_viewer()
    asked = parsed(ApplyAsked, body)
    with suppress(_RollBack):
        async with service.db.begin() as tx:
            await room.take_turn(tx, caller)
            plan = await _Application(tx, caller, asked).run()
            if asked.plan not in (None, plan.id):
                detail = "Someone changed these objects after the diff was shown. Apply again."
                raise conflict("version_conflict", detail)
            if asked.dry_run:
                raise _RollBack
    return plan


class _Application:
    def __init__(self, tx: Transaction, caller: Caller, asked: ApplyAsked) -> None:
        self._tx, self._caller, self._asked = tx, caller, asked
        self._plan, self._names = Plan(), Directory()
        self._entries: dict[Kind, list[Entry]] = {}
        self._gone: dict[Kind, list[Row]] = {}
        self._versions: dict[tuple[str, str], int] = {}
        self._faults: dict[str, str] = {}
        self._failed_names: set[str] = set()

    async def run(self) -> Plan:
        await self._names.refresh(self._tx, self._caller)
        for kind in KINDS:
            await self._match(kind)
        self._raise_faults()
        # Deleting first frees names and room. A skill cannot go while a routine follows it.
        for kind in (ROUTINES, AGENTS, CONNECTIONS):
            await self._prune(kind)
        if adding := sum(not entry.row_id for entry in self._entries[ROUTINES]):
            await room.check(self._tx, self._caller, tables.routines, adding)
        for kind in KINDS:
            await self._apply(kind)
        self._raise_faults()
        await self._prune(SKILLS)
        await self._check_nothing_dangles()
        about = [
            (each.action, each.kind, each.key, self._versions.get((each.kind, each.key)))
            for each in self._plan.changes
        ]
        self._plan.id = hashlib.sha256(repr(about).encode()).hexdigest()[:32]
        return self._plan

    async def _match(self, kind: Kind) -> None:
        section = getattr(self._asked.manifest, kind.section)
        entries = self._entries[kind] = [
            Entry(kind, f"manifest.{kind.section}.{number}", fields)
            for number, fields in enumerate(section or [])
        ]
        rows = await matching.stored(self._tx, self._caller, kind) if section is not None else []
        seen = [row for row in rows if kind.is_seen(self._caller, row)]
        self._faults |= matching.match(entries, rows, seen)
        keys = {row.id: row.key for row in rows} | {each.row_id: each.key for each in entries}
        self._versions |= {(kind.noun, keys[row.id]): row.version for row in rows}
        kept = {entry.row_id for entry in entries}
        self._gone[kind] = [
            row
            for row in rows
            if self._asked.prune
            and row.key
            and row.created_by == self._caller.id
            and row.id not in kept
        ]

    async def _apply(self, kind: Kind) -> None:
        entries = self._entries[kind]
        await self._names.refresh(self._tx, self._caller)
        # Read again: renaming a model's connection has changed the agents and routines on it.
        rows = await finding.among(self._tx, self._caller, kind.table, [e.row_id for e in entries])
        for entry in entries:
            row = rows.get(entry.row_id or "")
            try:
                await apply_entry(self._tx, self._caller, entry, row, self._names, self._plan)
            except Problem as problem:
                self._note(entry, problem)
                # Postgres refused these, and takes no more statements in this transaction.
                if problem.code in ("name_taken", "key_taken") or len(self._faults) > _MOST_FAULTS:
                    self._raise_faults()

    def _note(self, entry: Entry, problem: Problem) -> None:
        paths = {id_path: path for path, (id_path, _) in entry.kind.references.items()}
        for field, message in (problem.errors or {"": problem.detail}).items():
            path = paths.get(field, field)
            if not (self._faults and self._follows_from_another(entry, path)):
                self._faults[f"{entry.field}.{path}".rstrip(".")] = message
        self._failed_names.add(folded(entry.name))

    def _follows_from_another(self, entry: Entry, path: str) -> bool:
        """Whether the field names an object that is missing only because of its own fault."""
        above, _, last = path.rpartition(".")
        field = above if last.isdecimal() else path
        if field not in (*entry.kind.references, "model"):
            return False
        value = at(entry.fields, field)
        if isinstance(value, list) and last.isdecimal():
            value = value[int(last)]
        name = str(value).partition(":")[0] if field == "model" else str(value)
        return folded(name) in self._failed_names

    def _raise_faults(self) -> None:
        if self._faults:
            raise invalid(self._faults)

    async def _prune(self, kind: Kind) -> None:
        for row in self._gone[kind]:
            await kind.api.delete(self._tx, self._caller, row.id)
            change = Change(action="delete", kind=kind.noun, key=row.key, name=row.name)
            self._plan.changes.append(change)

    async def _check_nothing_dangles(self) -> None:
        """A person may delete what is in use, but a line missing from a file should not."""
        gone = {row.id: (kind, row) for kind in (AGENTS, CONNECTIONS) for row in self._gone[kind]}
        replaced = {folded(entry.name) for entry in self._entries[CONNECTIONS]}
        models = {
            row.folded_name: row.id
            for row in self._gone[CONNECTIONS]
            if row.kind == "model" and row.folded_name not in replaced
        }
        for kind in (AGENTS, ROUTINES) if gone else ():
            for user in await matching.stored(self._tx, self._caller, kind):
                used = {*kind.ids_in(user.config), models.get(model_rules.source_of(user.config))}
                for other, row in (gone[each] for each in used if each in gone):
                    detail = f'The {other.noun} "{row.name}" cannot go: "{user.name}" uses it.'
                    raise conflict("in_use", detail)
