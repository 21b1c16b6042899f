"""A run's plan: the revisions of the agent, routine and skill that it began with."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rota.agents import AgentConfig
from rota.db import Transaction
from rota.routines import RoutineConfig
from rota.skills import SkillConfig

_CONFIGS: dict[str, type[AgentConfig | RoutineConfig | SkillConfig]] = {
    "agt": AgentConfig,
    "rtn": RoutineConfig,
    "skl": SkillConfig,
}
# A few kilobytes each. A revision never changes, so none goes stale.
_MOST_KEPT = 5000
_kept: OrderedDict[str, Any] = OrderedDict()


class Plan(NamedTuple):
    agent: AgentConfig
    routine: RoutineConfig | None = None  # A chat has none.
    skill: SkillConfig | None = None

    def model(self, default: str) -> str:
        if self.agent.endpoint:
            return "endpoint"
        return (self.routine and self.routine.model) or self.agent.model or default


async def load(tx: Transaction, revision_ids: Iterable[str]) -> dict[str, Any]:
    """Each revision's settings. One that is gone or no longer reads is left out."""
    wanted = set(revision_ids)
    found = {each: _kept[each] for each in wanted if each in _kept}
    if missing := list(wanted.difference(found)):
        query = "SELECT id, owner_id, config::text FROM revisions WHERE id = ANY(%(ids)s)"
        for revision_id, owner_id, config in await tx.rows(query, ids=missing):
            try:
                read = _CONFIGS[owner_id[:3]].model_validate_json(config)
            except ValueError:
                continue
            found[revision_id] = _kept[revision_id] = read
        while len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
    return found


def assemble(revision_ids: Sequence[str], loaded: dict[str, Any]) -> Plan | None:
    try:
        return Plan(*[loaded[each] for each in revision_ids])
    except KeyError:
        return None


async def of(tx: Transaction, revision_ids: Sequence[str]) -> Plan | None:
    """The plan that a run's `plan` column names."""
    return assemble(revision_ids, await load(tx, revision_ids))
