from standardwebhooks import Webhook

from rota import connections
from rota.checks import room
from rota.tables.mailwatch import watches
from tests.api.team import DAILY, INBOX, SECRET, UNCALLED, fields, problem
from tests.support.sink import Reply

KEYED = {"kind": "model", "base_url": f"{UNCALLED}/v1", "api_key": "the-key"}
TOOLS = {"kind": "mcp", "url": UNCALLED, "headers": {"Authorization": "Bearer the-key"}}


async def stored(team, connection):
    row = await team.world.one("connections", id=connection.id)
    return connections.opened(team.world.db.secrets, row)


async def test_secrets_are_write_only_survive_edits_and_go_with_the_connection(team):
    slack = {"kind": "slack", "url": f"{UNCALLED}/the-key"}
    hook = {"kind": "webhook", "url": UNCALLED, "secret": SECRET}
    for body in (KEYED, TOOLS, INBOX, slack, hook, {"kind": "gmail", "refresh_token": "the-key"}):
        made = await team.admin.make("connection", **body)
        before = await stored(team, made)

        edited = await team.admin.patch(made.path, name=f"New {body['kind']}")

        assert (await stored(team, made)).model_copy(update={"name": before.name}) == before
        assert edited["secrets_set"] and edited["kind"] == body["kind"]
        await team.admin.delete(made.path)
        for text in (str(made), str(edited), (await stored(team, made)).model_dump_json()):
            assert not any(secret in text for secret in ("the-key", "the-password", SECRET))


async def test_a_secret_does_not_follow_its_connection_to_another_host(team):
    cases = [
        (KEYED, {"base_url": "http://127.0.0.2:9/v1"}, "api_key"),
        (KEYED, {"base_url": None}, "api_key"),
        (TOOLS, {"url": "http://127.0.0.1:10"}, "headers"),
        (INBOX, {"host": "127.0.0.2"}, "password"),
        (INBOX, {"security": "none"}, "password"),
    ]
    for body, move, secret in cases:
        made = await team.admin.make("connection", **body)
        assert fields(await team.admin.ask("PATCH", made.path, move)) == {secret}
        await team.admin.patch(made.path, **move, **{secret: body[secret]})

    made = await team.admin.make("connection", **KEYED)
    await team.admin.patch(made.path, base_url=f"{UNCALLED}/v2")
    assert (await stored(team, made)).api_key == "the-key"


async def test_sharing_an_inbox_gives_an_admin_neither_its_token_nor_its_other_folders(team):
    by_token = INBOX | {"password": None, "oauth_provider": "google", "refresh_token": "the-key"}
    inbox = await team.creator.make("connection", **by_token, shared=True)

    for move in ({"smtp_url": "smtps://127.0.0.1:10"}, {"folder": "Private"}):
        assert fields(await team.admin.ask("PATCH", inbox.path, move)) == {"refresh_token"}
    await team.creator.patch(inbox.path, folder="Private")


async def test_a_key_in_a_connections_url_is_not_shown_to_teammates(team):
    for kind, field in (("mcp", "url"), ("http", "base_url"), ("model", "base_url")):
        made = await team.admin.make("connection", kind=kind, **{field: f"{UNCALLED}/a?k=the-key"})

        assert (await team.teammate.ask("GET", made.path)).json()[field] == UNCALLED


async def test_an_address_that_the_operator_has_not_allowed_is_refused_as_it_is_saved(
    team, service, sink, monkeypatch
):
    monkeypatch.setattr(service.settings, "egress_allow", [])
    watching = team.routine_body(start=DAILY | {"only_if_changed": {"url": sink.url}})
    cases = [
        ("connections", {"kind": "mcp", "url": sink.url}, "url"),
        ("connections", {"kind": "model", "base_url": sink.url}, "base_url"),
        ("connections", INBOX, "host"),
        ("agents", {"endpoint": {"url": sink.url, "secret": SECRET}}, "endpoint.url"),
        ("agents", {"allowed_hosts": [sink.url]}, "allowed_hosts.0"),
        ("routines", watching, "start.only_if_changed.url"),
    ]
    for noun, body, field in cases:
        answer = await team.admin.ask("POST", f"/{noun}", {"name": "New"} | body)
        assert (problem(answer), fields(answer)) == ((422, "address_not_allowed"), {field})
    assert sink.requests == []


async def test_settings_that_could_never_work_are_refused(team):
    cases = [
        ({"kind": "mcp", "url": "127.0.0.1/mcp"}, {"url"}),
        ({"kind": "http", "base_url": "http://ann:pw@127.0.0.1:9"}, {"base_url"}),
        (TOOLS | {"headers": {"X-Key": "a\r\nb"}}, {"headers.X-Key"}),
        ({"kind": "webhook", "url": "http://[", "secret": "not base64"}, {"url", "secret"}),
        (INBOX | {"password": None, "smtp_url": "mail:25"}, {"password", "smtp_url"}),
        (KEYED | {"name": "a:b"}, {"name"}),
        ({"kind": ["model"]}, {"kind"}),
    ]
    for body, expected in cases:
        assert (
            fields(await team.admin.ask("POST", "/connections", {"name": "New"} | body)) == expected
        )


async def test_an_inbox_is_its_members_own_until_they_share_it(team):
    inbox = await team.creator.make("connection", **INBOX)
    body = team.routine_body(start={"kind": "email", "connection_id": inbox.id})

    for other in (team.teammate, team.admin):
        assert fields(await other.ask("POST", "/routines", body)) == {"start.connection_id"}
    assert await team.teammate.items("/connections") == []

    await team.creator.patch(inbox.path, shared=True)
    await team.teammate.post("/routines", **body)
    assert (await team.teammate.ask("PATCH", inbox.path, {})).status_code == 403
    assert problem(await team.creator.ask("PATCH", inbox.path, {"shared": False})) == (
        409,
        "in_use",
    )


async def test_only_admins_connect_tools_and_share_destinations(team):
    slack = {"kind": "slack", "url": UNCALLED}

    for body in (TOOLS, slack | {"shared": True}):
        answer = await team.creator.ask("POST", "/connections", {"name": "New"} | body)
        assert problem(answer) == (403, "forbidden")
    shared = await team.admin.make("connection", **slack)
    await team.creator.routine(deliver_to=[shared.id])
    assert not (await team.admin.make("connection", **INBOX))["shared"]
    tools = await team.admin.make("connection", kind="mcp", url=f"{UNCALLED}/the-key")
    assert (await team.creator.get(tools.path))["url"] == UNCALLED


async def test_a_model_needs_a_usable_connection_or_the_operators_leave(team):
    await team.teammate.make("connection", **KEYED, name="theirs")

    for model in ("theirs:m", "anthropic:m", "gpt"):
        for noun, body in (("agents", {"name": "New"}), ("routines", team.routine_body())):
            answer = await team.admin.ask("POST", f"/{noun}", body | {"model": model})
            assert fields(answer) == {"model"}

    await team.teammate.routine(model="Theirs:m")
    await team.world.limit(operator_models=True)
    await team.creator.routine(model="anthropic:m")


async def test_a_routine_cannot_show_a_connections_data_to_a_blocked_model(team):
    await team.admin.make("connection", **KEYED, name="cloud")
    inbox = await team.creator.make("connection", **INBOX, blocked_models=["cloud:*"])
    tools = await team.admin.make("connection", **TOOLS, blocked_models=["BIG"])
    agent = await team.admin.make("agent", model="cloud:big", tools=[tools.id])
    watching = team.routine_body(
        start={"kind": "email", "connection_id": inbox.id}, model="cloud:m"
    )

    assert fields(await team.creator.ask("POST", "/routines", watching)) == {"model"}
    using = team.routine_body(agent_id=agent.id)
    assert fields(await team.creator.ask("POST", "/routines", using)) == {"agent_id"}
    await team.creator.post("/routines", **using, model="cloud:small")


async def test_agents_and_routines_follow_a_renamed_model_connection(team):
    connection = await team.admin.make("connection", **KEYED, name="local")
    agent = await team.admin.make("agent", model="local:llama:8b")
    routine = await team.creator.routine(model="LOCAL:m")

    await team.admin.patch(connection.path, name="office")

    assert (await team.admin.get(agent.path))["model"] == "office:llama:8b"
    assert (await team.admin.get(routine.path))["model"] == "office:m"


async def test_an_endpoints_secret_stays_until_its_url_changes(team):
    agent = await team.admin.make("agent", endpoint={"url": UNCALLED, "secret": SECRET})

    edited = await team.admin.patch(agent.path, endpoint={"idempotent": True})
    moved = await team.admin.ask("PATCH", agent.path, {"endpoint": {"url": f"{UNCALLED}/other"}})

    assert edited["endpoint"] == {"url": UNCALLED, "idempotent": True}
    sealed = (await team.world.one("agents", id=agent.id)).endpoint_secret
    assert team.world.db.secrets.open(sealed) == SECRET
    assert fields(moved) == {"endpoint.secret"}
    assert UNCALLED not in str(await team.creator.get(agent.path))
    assert (await team.admin.patch(agent.path, model="echo"))["endpoint"] is None


async def test_trying_a_tool_server_lists_its_tools_and_their_effects(team, shop):
    made = await team.admin.make(
        "connection", kind="mcp", name="shop", url=shop.url, effects={"refund": "spend"}
    )

    trial = await team.creator.post(f"{made.path}/test")

    effects = {tool["name"]: tool["effect"] for tool in trial["tools"]}
    assert trial["ok"]
    assert effects == {"shop_lookup": "read", "shop_post": "write", "shop_refund": "spend"}


async def test_trying_a_model_or_destination_says_what_it_answered(team, sink):
    model = await team.admin.make("connection", **KEYED | {"base_url": f"{sink.url}/v1/"})
    hook = await team.admin.make("connection", kind="webhook", url=sink.url, secret=SECRET)
    sink.script(Reply(200), Reply(401, "the-key is wrong"))

    accepted, refused = [await team.admin.post(f"{model.path}/test") for _ in range(2)]
    delivered = await team.admin.post(f"{hook.path}/test")

    listing, _, message = sink.requests
    assert (accepted["ok"], refused["ok"], delivered["ok"]) == (True, False, True)
    assert "401" in refused["message"] and "the-key" not in refused["message"]
    assert (listing.path, listing.headers["authorization"]) == ("/v1/models", "Bearer the-key")
    Webhook(SECRET).verify(message.body, message.headers)


async def test_a_connection_whose_key_is_lost_can_still_be_deleted(team):
    made = await team.creator.make("connection", **KEYED)
    await team.world.sql("UPDATE connections SET config = 'lost' WHERE id = %(id)s", id=made.id)

    await team.admin.delete(f"/members/{team.creator.id}")

    assert await team.admin.items("/connections") == []


async def test_why_an_inbox_fails_is_not_for_teammates(team):
    inbox = await team.creator.make("connection", **INBOX)
    routine = await team.creator.routine(start={"kind": "email", "connection_id": inbox.id})
    async with team.world.db.begin() as tx:
        tx.add(watches, connection_id=inbox.id, since=tx.now, problem="No such user: ann.")

    assert "ann" in (await team.creator.get(routine.path))["inbox_problem"]
    assert "ann" not in (await team.teammate.get(routine.path))["inbox_problem"]


async def test_an_account_has_only_so_many_of_a_kind(team, monkeypatch):
    monkeypatch.setattr(room, "MOST_OF_A_KIND", 1)
    await team.admin.make("connection", **KEYED)
    await team.admin.make("skill", instructions="Be kind.")

    for path, body in (("connections", KEYED), ("skills", {"instructions": "x"}), ("agents", {})):
        answer = await team.admin.ask("POST", f"/{path}", {"name": "Another", **body})
        assert problem(answer) == (409, "limit_reached")
