"""The JSON Schema of a manifest, for editors. It is derived from the API's own models."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rota.agents import AgentConfig
from rota.connections import Connection
from rota.routines import RoutineConfig
from rota.skills import SkillConfig
from rota_api.manifests.kinds import AGENTS, ROUTINES

_KEY = {"type": "string", "maxLength": 200, "description": "Stays the same through a rename."}
_BESIDE = {
    "Connection": {"shared": {"type": "boolean"}},
    "SkillConfig": {},
    "AgentConfig": {},
    "RoutineConfig": {"state": {"enum": ["draft", "active", "paused"]}},
}
_HOLDERS = {AGENTS: {"": "AgentConfig"}, ROUTINES: {"": "RoutineConfig", "start": "EmailStart"}}


class _Manifest(BaseModel):
    """Routines, agents, skills and connections, for `rota apply`."""

    model_config = ConfigDict(extra="forbid", title="Rota manifest")

    connections: list[Connection] = []
    skills: list[SkillConfig] = []
    agents: list[AgentConfig] = []
    routines: list[RoutineConfig] = []


def json_schema() -> dict[str, Any]:
    schema = _Manifest.model_json_schema()
    shapes = schema["$defs"]
    for name, shape in shapes.items():
        for ending, beside in _BESIDE.items():
            if name.endswith(ending):
                shape["properties"] = {"key": _KEY} | shape["properties"] | beside
    for kind, holders in _HOLDERS.items():
        for path, (id_path, table) in kind.references.items():
            above, _, name = path.rpartition(".")
            _by_name(shapes[holders[above]], id_path.rpartition(".")[2], name, table)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | schema | {"patternProperties": {"^x-": {}}}


def _by_name(shape: dict[str, Any], old: str, new: str, table: str) -> None:
    how = "By email address." if table == "members" else "By name."
    field = shape["properties"].pop(old)
    shape["properties"][new] = field | {"title": new.replace("_", " ").title(), "description": how}
    shape["required"] = [new if name == old else name for name in shape["required"]]
