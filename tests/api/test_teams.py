import asyncio

from tests.api.team import INBOX, Person, fields, problem


async def test_the_operator_makes_an_account_and_merges_its_limits(team):
    body = {"name": "Shop", "owner_email": " Ann@Example.com ", "limits": {"routines": 3}}
    made = await team.operator.post("/accounts", **body)

    await team.operator.patch(f"/accounts/{made['id']}", limits={"batch_size": 2})

    me = await Person(team, made["token"]).get("/me")
    assert (me["email"], me["role"]) == ("ann@example.com", "admin")
    assert (me["account"]["limits"]["routines"], me["account"]["limits"]["batch_size"]) == (3, 2)
    bad = {"name": "", "owner_email": "ann", "timezone": "Mars", "limits": {"speed": 1}}
    answer = await team.operator.ask("POST", "/accounts", bad)
    assert fields(answer) == {"name", "owner_email", "timezone", "limits.speed"}


async def test_the_last_admin_who_can_sign_in_stays(team):
    await team.admin.post("/members", name="Robot", role="admin", is_service=True)
    path = f"/members/{team.admin.id}"

    assert problem(await team.admin.ask("DELETE", path)) == (409, "last_admin")
    assert problem(await team.admin.ask("PATCH", path, {"role": "member"})) == (409, "last_admin")


async def test_two_admins_cannot_remove_each_other_at_once(team):
    other = await team.join("admin")

    answers = await asyncio.gather(
        team.admin.ask("DELETE", f"/members/{other.id}"),
        other.ask("DELETE", f"/members/{team.admin.id}"),
    )

    assert [answer.is_success for answer in answers].count(True) == 1


async def test_nobody_raises_their_own_role(team):
    answer = await team.creator.ask("PATCH", f"/members/{team.creator.id}", {"role": "admin"})

    assert problem(answer) == (403, "forbidden")


async def test_a_member_who_leaves_loses_access_and_takes_their_inbox(team):
    await team.creator.make("connection", **INBOX)
    routine = await team.creator.routine()
    email = (await team.creator.get("/me"))["email"]
    again = {"email": email.upper(), "role": "viewer"}
    assert (await team.admin.ask("POST", "/members", again)).status_code == 409

    await team.admin.delete(f"/members/{team.creator.id}")

    assert problem(await team.creator.ask("GET", "/me")) == (401, "unauthenticated")
    assert await team.admin.items("/connections") == []
    assert (await team.admin.post(f"{routine.path}/take-over"))["created_by"] == team.admin.id
    await team.admin.post("/members", **again)


async def test_a_token_is_shown_once_and_can_be_expired_or_revoked(team):
    expiring = await team.viewer.make("token", expires_at="2100-01-01T00:00:00Z")
    revoked = await team.viewer.make("token")
    await Person(team, expiring["token"]).get("/me")
    assert "rota_" not in str(await team.viewer.items("/tokens"))
    assert (await team.viewer.get(expiring.path))["last_used_at"]
    renewal = await team.viewer.ask("PATCH", expiring.path, {"expires_at": None})

    await team.viewer.patch(expiring.path, expires_at="2020-01-01T00:00:00Z")
    await team.viewer.delete(revoked.path)

    assert fields(renewal) == {"expires_at"}
    for token in (expiring, revoked):
        assert (await Person(team, token["token"]).ask("GET", "/me")).status_code == 401


async def test_a_service_member_outlives_a_person(team):
    robot = await team.admin.make("member", role="member", is_service=True)
    token = await team.admin.make("token", member_id=robot.id)
    routine = await team.creator.routine()
    take_over = f"{routine.path}/take-over"

    person = {"member_id": team.teammate.id}
    assert (await team.admin.ask("POST", "/tokens", person)).status_code == 403
    assert fields(await team.admin.ask("POST", take_over, person)) == {"member_id"}
    await team.admin.post(take_over, member_id=robot.id)

    await Person(team, token["token"]).patch(routine.path, instruction="Mine.")
    assert (await team.creator.get(routine.path))["webhook_url"] is None


async def test_taking_a_routine_over_does_not_open_its_creators_inbox(team):
    theirs = await team.creator.make("connection", **INBOX)
    own = await team.admin.make("connection", **INBOX)
    routine = await team.creator.routine(start={"kind": "email", "connection_id": theirs.id})

    assert fields(await team.admin.ask("POST", f"{routine.path}/take-over")) == {
        "start.connection_id"
    }
    await team.admin.post(f"{routine.path}/take-over", start={"connection_id": own.id})


async def test_an_agent_serves_only_the_members_it_is_open_to(team):
    agent = await team.admin.make("agent")
    routine = await team.creator.routine(agent_id=agent.id)
    chat = await team.creator.post("/conversations", kind="direct", agent_id=agent.id)

    await team.admin.patch(agent.path, members=[team.teammate.id])

    await team.teammate.routine(agent_id=agent.id)
    another = await team.creator.ask("POST", "/routines", team.routine_body(agent_id=agent.id))
    assert fields(another) == {"agent_id"}
    assert (await team.creator.ask("POST", f"{routine.path}/run")).status_code == 403
    message = await team.creator.ask(
        "POST", f"/conversations/{chat['id']}/messages", {"text": "Hi"}
    )
    assert message.status_code == 403


async def test_a_chat_is_its_members_alone(team):
    direct = {"kind": "direct", "agent_id": team.world.echo.id}
    chat = await team.creator.post("/conversations", **direct)
    path = f"/conversations/{chat['id']}"
    assert (await team.creator.post("/conversations", **direct))["id"] == chat["id"]

    sent = await team.creator.post(f"{path}/messages", text="A private matter")
    assert (await team.creator.get(path))["is_busy"]
    await team.finish(sent["run_id"], "A private answer")

    assert [m["role"] for m in await team.creator.items(f"{path}/messages")] == [
        "assistant",
        "user",
    ]
    for seen in (f"{path}/messages", "/runs", f"/triggers/{sent['trigger_id']}"):
        assert "private" in (await team.creator.ask("GET", seen)).text
        assert "private" not in (await team.admin.ask("GET", seen)).text


async def test_a_channel_shows_everyone_a_result_but_only_its_creator_can_ask_more(team):
    channel = await team.teammate.make("conversation", kind="channel", name="Ops")
    routine = await team.creator.routine(channel_id=channel.id)
    run_id = (await team.run(routine, "All is well."))["run_id"]
    path = f"{channel.path}/messages"

    [post] = await team.viewer.items(path)
    reply = {"text": "Why?", "reply_to": post["id"]}

    assert post["text"] == "All is well."
    assert (await team.teammate.ask("POST", path, reply)).status_code == 403
    assert (await team.teammate.post(path, text="Good."))["run_id"] is None
    asked = await team.creator.post(path, **reply)
    assert (await team.world.one("runs", id=asked["run_id"])).options == {"continues": run_id}
    same = await team.admin.ask("POST", "/conversations", {"kind": "channel", "name": "OPS"})
    assert problem(same) == (409, "name_taken")


async def test_a_skill_stays_while_a_routine_follows_it(team):
    skill = await team.teammate.make("skill", instructions="Be brief.")
    routine = await team.creator.routine(skill_id=skill.id)

    assert problem(await team.teammate.ask("DELETE", skill.path)) == (409, "in_use")
    await team.creator.delete(routine.path)
    await team.teammate.delete(skill.path)
