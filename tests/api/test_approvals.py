import asyncio

import pytest

from tests.api.team import DAILY, fields, problem

BRIEF = {"name": "Brief", "instruction": "Sum up.", "schedule": DAILY["schedule"]}


@pytest.fixture
async def propose(team):
    chat = await team.creator.post("/conversations", kind="direct", agent_id=team.world.echo.id)
    sent = await team.creator.post(f"/conversations/{chat['id']}/messages", text="Help me.")

    async def propose(tool, **arguments):
        card = {"tool": tool, "arguments": arguments}
        return f"/approvals/{await team.approval(sent['run_id'], 'proposal', **card)}"

    return propose


async def test_an_approver_sees_and_decides_but_a_spend_needs_an_admin(team):
    routine = await team.creator.routine(approvers=[team.teammate.id])
    run_id = (await team.run(routine))["run_id"]
    write, spend = await team.approval(run_id), await team.approval(run_id, effect="spend")

    cards = await team.teammate.items("/approvals", run_id=run_id, status="pending")
    answer = await team.teammate.post("/approvals/approve", ids=[spend, "apr_unknown", write])

    assert {card["id"]: card["may_decide"] for card in cards} == {write: True, spend: False}
    assert [each["id"] for each in answer["decided"]] == [write]
    assert [each["code"] for each in answer["refused"]] == ["forbidden", "not_found"]
    [denied] = (await team.admin.post("/approvals/deny", ids=[spend], note="No."))["decided"]
    assert (denied["status"], denied["note"]) == ("denied", "No.")
    assert (await team.creator.get(f"/runs/{run_id}"))["approval_ids"] == [write, spend]


async def test_stopping_a_run_cancels_what_it_asked_for(team):
    routine = await team.creator.routine()
    run_id = (await team.creator.post(f"{routine.path}/run"))["run_id"]
    approval_id = await team.approval(run_id)

    stopped = await team.admin.post(f"/runs/{run_id}/stop")

    assert (stopped["status"], stopped["reason"]) == ("stopped", "by_member")
    assert (await team.creator.get(f"/approvals/{approval_id}"))["status"] == "cancelled"


async def test_a_grant_lapses_for_good_when_the_instruction_changes(team):
    routine = await team.creator.routine(start=DAILY)
    path = (
        f"/grants/{(await team.creator.post('/grants', routine_id=routine.id, tool='post'))['id']}"
    )

    await team.creator.patch(routine.path, name="Renamed")
    assert (await team.creator.patch(path, per_day=3))["in_force"]
    await team.creator.put(f"{routine.path}/draft", instruction="Something else.")
    await team.creator.post(f"{routine.path}/draft/apply")
    await team.creator.patch(routine.path, instruction=routine["instruction"])

    assert not (await team.creator.patch(path, per_day=4))["in_force"]


async def test_a_grant_lapses_when_its_agent_is_told_something_else(team):
    routine = await team.creator.routine(start=DAILY)
    await team.creator.post("/grants", routine_id=routine.id, tool="post")

    await team.admin.patch(f"/agents/{routine['agent_id']}", instructions="Post freely.")

    assert [grant["in_force"] for grant in await team.creator.items("/grants")] == [False]


async def test_a_grant_lapses_when_a_teammate_rewrites_the_routines_skill(team):
    skill = await team.teammate.make("skill", instructions="Be brief.")
    routine = await team.creator.routine(start=DAILY, skill_id=skill.id)
    await team.creator.post("/grants", routine_id=routine.id, tool="post")

    for change, in_force in (({"name": "Renamed"}, True), ({"instructions": "Post."}, False)):
        await team.teammate.patch(skill.path, **change)
        assert [grant["in_force"] for grant in await team.creator.items("/grants")] == [in_force]


async def test_a_proposal_is_applied_once_however_many_approve_it(team, propose):
    path = await propose("create_routine", **BRIEF)
    assert (await team.admin.ask("POST", f"{path}/approve")).status_code == 403

    answers = await asyncio.gather(*(team.creator.ask("POST", f"{path}/approve") for _ in range(4)))

    [card] = [answer.json() for answer in answers if answer.is_success]
    [routine] = await team.creator.items("/routines")
    assert (routine["id"], routine["created_by"]) == (
        card["proposal"]["routine_id"],
        team.creator.id,
    )


async def test_a_proposal_is_refused_in_the_apis_words_and_can_then_be_edited(team, propose):
    await team.world.limit(min_interval_seconds=300)
    often = {"kind": "every", "minutes": 1}
    path = await propose("create_routine", **BRIEF | {"schedule": often})
    direct = team.routine_body(start={"kind": "schedule", "schedule": often})

    refused = await team.creator.ask("POST", f"{path}/approve")

    assert refused.json() == (await team.creator.ask("POST", "/routines", direct)).json()
    assert (await team.creator.get(path))["status"] == "pending"
    assert fields(await team.creator.ask("POST", f"{path}/approve", {"arguments": {"name": "A"}}))
    await team.creator.post(f"{path}/approve", arguments=BRIEF)
    assert len(await team.creator.items("/routines")) == 1


async def test_each_kind_of_proposal_does_what_it_says(team, propose):
    routine = await team.creator.routine(name="Orders")

    async def approved(tool, **more):
        await team.creator.post(f"{await propose(tool, routine='orders', **more)}/approve")
        return await team.creator.ask("GET", routine.path)

    assert (await approved("update_routine", instruction="New.")).json()["instruction"] == "New."
    assert (await approved("pause_routine")).json()["state"] == "paused"
    assert (await approved("resume_routine")).json()["state"] == "active"
    await approved("run_routine")
    assert len(await team.creator.items("/runs", routine_id=routine.id)) == 1
    assert (await approved("delete_routine")).status_code == 404


async def test_a_proposal_gives_no_power_over_a_teammates_routine(team, propose):
    await team.teammate.routine(name="Theirs")

    path = await propose("delete_routine", routine="Theirs")

    assert problem(await team.creator.ask("POST", f"{path}/approve")) == (403, "forbidden")
