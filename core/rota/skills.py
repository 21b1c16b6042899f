"""Skills: named instructions that a routine follows on every run."""

from typing import Annotated, Any

from pydantic import Field

from rota import revisions, tables
from rota.db import Row, Transaction
from rota.ids import new_id
from rota.names import Config, Name, insert_named, update_named


class SkillConfig(Config):
    name: Name
    description: Annotated[str, Field(max_length=500)] = ""
    instructions: Annotated[str, Field(min_length=1, max_length=50_000)]


async def create(
    tx: Transaction, account_id: str, config: SkillConfig, *, by: str, key: str | None = None
) -> Row:
    skill_id = new_id("skl")
    columns = {"id": skill_id, "account_id": account_id, "created_by": by, "key": key}
    return await insert_named(
        tx, tables.skills, config.name, **columns, **_stored(tx, skill_id, config)
    )


async def save(tx: Transaction, skill: Row, config: SkillConfig) -> Row:
    return await update_named(
        tx, tables.skills, skill.id, config.name, **_stored(tx, skill.id, config)
    )


def _stored(tx: Transaction, skill_id: str, config: SkillConfig) -> dict[str, Any]:
    stored = config.model_dump(mode="json")
    return {"config": stored, "revision_id": revisions.keep(tx, skill_id, stored)}
