"""The four kinds of object in a manifest, in the order in which they can refer to each other."""

from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Table

import rota.connections
import rota.routines
from rota import schedules, tables
from rota.agents import AgentConfig
from rota.checks import finding
from rota.checks.caller import Caller
from rota.checks.routines import merged
from rota.connections import CONNECTION
from rota.db import Row, Transaction
from rota.names import noun_of
from rota.routines import RoutineConfig, ScheduleStart
from rota.skills import SkillConfig
from rota_api import agents, connections, routines, skills
from rota_api.manifests.paths import Fields, at, holder
from rota_api.routines import editing


class Kind:
    table: Table
    api: ModuleType  # Its create, edit and delete, with all their checks.
    # For each field that names something: the API's field for its ID, and the table it is in.
    references: Mapping[str, tuple[str, str]] = {}

    @property
    def section(self) -> str:
        return self.table.name

    @property
    def noun(self) -> str:
        return noun_of(self.table)

    async def create(self, tx: Transaction, caller: Caller, body: Fields) -> Row:
        made = await self.api.create(tx, caller, body)
        return await finding.find(tx, caller, self.table, made.id)

    async def edit(self, tx: Transaction, caller: Caller, row: Row, body: Fields) -> Row:
        await self.api.edit(tx, caller, row.id, body)
        return await finding.find(tx, caller, self.table, row.id)

    def ids_in(self, config: Fields) -> Iterator[str]:
        """Of what these stored settings refer to."""
        for id_path, _ in self.references.values():
            value = at(config, id_path) or []
            yield from [value] if isinstance(value, str) else value

    def is_seen(self, caller: Caller, row: Row) -> bool:
        return True

    def is_managed(self, caller: Caller, row: Row) -> bool:
        """Whether the caller may change it, and so may export it and compare its secrets."""
        return caller.oversees(row.created_by)

    def secrets(self, config: BaseModel) -> tuple[str, ...]:
        return ()

    def opened(self, tx: Transaction, row: Row) -> BaseModel:
        """Its stored settings, with their secrets."""
        raise NotImplementedError

    def switches(self, row: Row) -> Fields:
        """What is kept beside its settings."""
        return {}

    def reading(self, tx: Transaction, caller: Caller, row: Row, body: Fields) -> BaseModel:
        """The settings that this edit would leave. Raises ValueError or ScheduleError."""
        old = self.opened(tx, row)
        fields = {name: value for name, value in body.items() if name not in self.switches(row)}
        for path in self.secrets(old):
            above, name = holder(fields, path)
            if name not in above:
                above[name] = at(old.model_dump(), path)
        return type(old).model_validate(fields)

    def is_kept_paused(self, row: Row, body: Fields) -> bool:
        """Take out of the body whatever would undo a pause."""
        return False


class _Connections(Kind):
    table, api = tables.connections, connections

    def is_seen(self, caller: Caller, row: Row) -> bool:
        return caller.may_use_connection(row)

    def is_managed(self, caller: Caller, row: Row) -> bool:
        is_theirs = row.created_by == caller.id and not row.shared
        is_their_inbox = row.created_by == caller.id and row.kind in rota.connections.INBOX_KINDS
        return self.is_seen(caller, row) and (caller.is_admin or is_theirs or is_their_inbox)

    def secrets(self, config: Any) -> tuple[str, ...]:
        return tuple(sorted(config.secret_fields))

    def opened(self, tx: Transaction, row: Row) -> BaseModel:
        return CONNECTION.validate_json(tx.secrets.open(row.config))

    def switches(self, row: Row) -> Fields:
        return {"shared": row.shared}


class _Skills(Kind):
    table, api = tables.skills, skills

    def opened(self, tx: Transaction, row: Row) -> BaseModel:
        return SkillConfig.model_validate(row.config)


class _Agents(Kind):
    table, api = tables.agents, agents
    references = {"tools": ("tools", "connections"), "members": ("members", "members")}

    def is_managed(self, caller: Caller, row: Row) -> bool:
        return caller.is_admin

    def secrets(self, config: BaseModel) -> tuple[str, ...]:
        return ("endpoint.secret",)

    def opened(self, tx: Transaction, row: Row) -> BaseModel:
        config = AgentConfig.model_validate(row.config)
        if config.endpoint and row.endpoint_secret:
            config.endpoint.secret = tx.secrets.open(row.endpoint_secret)
        return config

    def is_kept_paused(self, row: Row, body: Fields) -> bool:
        if not row.config.get("paused"):
            return False
        was_asked = str(body.get("paused")).lower() in ("true", "yes", "on")
        body["paused"] = True
        return not was_asked


class _Routines(Kind):
    table, api = tables.routines, routines
    references = {
        "agent": ("agent_id", "agents"),
        "skill": ("skill_id", "skills"),
        "channel": ("channel_id", "conversations"),
        "deliver_to": ("deliver_to", "connections"),
        "approvers": ("approvers", "members"),
        "start.connection": ("start.connection_id", "connections"),
    }

    # There can be thousands, so these build no answer, and the room was checked once for all.
    async def create(self, tx: Transaction, caller: Caller, body: Fields) -> Row:
        config, about = await editing.checked_new(tx, caller, body)
        return await rota.routines.create(tx, caller, config, about.state, about.key)

    async def edit(self, tx: Transaction, caller: Caller, row: Row, body: Fields) -> Row:
        return await editing.change(tx, caller, row.id, body)

    def is_managed(self, caller: Caller, row: Row) -> bool:
        return bool(row.created_by == caller.id)

    def secrets(self, config: BaseModel) -> tuple[str, ...]:
        return ("start.verify.secrets", "start.verify.verify_token")

    def opened(self, tx: Transaction, row: Row) -> BaseModel:
        return rota.routines.opened(tx.secrets, row)

    def switches(self, row: Row) -> Fields:
        return {"state": row.state}

    def reading(self, tx: Transaction, caller: Caller, row: Row, body: Fields) -> BaseModel:
        fields = {name: value for name, value in body.items() if name != "state"}
        config = RoutineConfig.model_validate(fields | {"start": merged(tx, row, body)["start"]})
        if isinstance(config.start, ScheduleStart) and row.kind == "schedule":
            old = schedules.read_schedule(row.config["start"]["schedule"])
            new = config.start.schedule
            config.start.schedule = schedules.settle(new, caller.timezone, tx.now, old)
        return config

    def is_kept_paused(self, row: Row, body: Fields) -> bool:
        """`draft` only says how a routine begins, and an ended one has nothing to pause."""
        state = body.get("state")
        is_a_move = (row.state, state) in (("draft", "active"), ("active", "paused"))
        if not is_a_move and state in ("draft", "active", "paused"):
            del body["state"]
        return bool(row.state == "paused" and state != "paused")


CONNECTIONS, SKILLS, AGENTS, ROUTINES = KINDS = (_Connections(), _Skills(), _Agents(), _Routines())
