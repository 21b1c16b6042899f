from copy import deepcopy

import pytest

from tests.chaos import audit, faults
from tests.chaos.rounds import new_round

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    with new_round(tmp_path_factory.mktemp("chaos") / "services.log") as chaos:
        chaos.traffic.start(calls_per_second=40)
        chaos.break_things(seed=1, count=len(faults.SHARES) + 3, gap_seconds=2)
        return chaos.settle()


def test_nothing_is_lost_or_doubled_through_every_kind_of_fault(evidence):
    assert audit.audit(evidence) == []
    kinds = {trigger["kind"] for trigger in evidence.accepted}
    assert kinds == {"webhook", "email", "schedule", "approval"} and evidence.writes


def runs_of(evidence, routine_id):
    runs = [run for run in evidence.runs if run["routine_id"] == routine_id]
    return sorted((run for run in runs if run["status"] == "succeeded"), key=lambda run: run["id"])


def drop_a_call(evidence):
    [trigger_id] = next(iter(evidence.answered.values()))
    evidence.triggers = [each for each in evidence.triggers if each["id"] != trigger_id]


def drop_a_tick(evidence):
    run = runs_of(evidence, evidence.clock_ids[1])[1]
    evidence.runs.remove(run)
    evidence.triggers = [each for each in evidence.triggers if each["id"] not in run["trigger_ids"]]


def overlap_two_runs(evidence):
    routine_id, _ = next(iter(evidence.answered))
    first, second = [run for run in runs_of(evidence, routine_id) if run["attempt"] == 1][:2]
    first["finished_at"] = second["finished_at"]


PLANTED = {
    "a dropped call": (drop_a_call, "lost"),
    "a dropped tick": (drop_a_tick, "lost"),
    "an unfetched email": (lambda e: e.mailed.append((e.mailed[0][0], "unseen")), "lost"),
    "a second run": (lambda e: e.runs.append(runs_of(e, e.mailed[0][0])[0]), "doubled"),
    "a repeated write": (lambda e: e.writes.append(e.writes[0]), "doubled"),
    "an unapproved write": (lambda e: e.writes.append("order-unasked"), "unasked"),
    "a passed cap": (overlap_two_runs, "cap"),
    "an unsent mail": (lambda e: e.mailed_run_ids.clear(), "lost"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_audit_catches_a_planted_fault(evidence, name):
    plant, kind = PLANTED[name]
    spoiled = deepcopy(evidence)

    plant(spoiled)

    assert kind in {found for found, _ in audit.audit(spoiled)}
