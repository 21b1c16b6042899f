from rota.approvals import proposals
from tests.support.model import call
from tests.support.sink import Reply

WEEKDAYS = {"kind": "cron", "expression": "0 8 * * 1-5"}
BRIEF = {"name": "Brief", "instruction": "Summarise orders.", "schedule": WEEKDAYS}
TOO_LONG = Reply(400, {"error": {"code": "context_length_exceeded", "message": "Too long."}})


async def test_only_a_continuing_routine_sees_its_earlier_runs(desk, model):
    for context, sees in (("fresh", False), ("continue", True)):
        routine = await desk.routine(context=context)
        model.script("First answer.", "Dry answer.")
        await desk.run(routine)
        await desk.run_now(routine, dry_run=True)
        await desk.run(routine)
        assert ("First answer." in model.text_of()) is sees and "Dry" not in model.text_of()


async def test_a_loop_is_told_its_run_and_ends_when_done(desk, world, model):
    routine = await desk.routine(start={"kind": "loop", "every_seconds": 3600, "max_runs": 4})
    model.script("Not yet.", call("report_outcome", outcome="done"), "It shipped.")
    await desk.run(routine)

    run = await desk.run(routine)

    assert "run 2 of 4" in model.text_of() and "Not yet." in model.text_of()
    assert (run.reason, run.result) == ("done", "It shipped.")


async def test_a_context_is_compacted_as_it_nears_the_window(desk, model, monkeypatch):
    monkeypatch.setattr("rota_runner.agents.loop.USUAL_WINDOW", 2000)
    routine = await desk.routine(context="continue")
    model.script("long " * 2000, "Notes: it was long.", "Second.", "Third.")
    await desk.run(routine)

    run = await desk.run(routine)
    await desk.run(routine)

    assert (run.result, run.input_tokens) == ("Second.", 2000) and not model.offered_tools(1)
    assert len(model.text_of(1)) < 6000
    assert "Notes: it was long." in model.text_of() and "long long" not in model.text_of()


async def test_a_context_that_the_model_refuses_is_compacted_once(desk, model):
    routine = await desk.routine(context="continue")
    model.script("First.", TOO_LONG, "Notes.", "Second.", TOO_LONG, "Notes.", TOO_LONG)
    await desk.run(routine)
    assert (await desk.run(routine)).result == "Second."
    assert "cannot read this much" in (await desk.run(routine)).message


async def test_a_chat_reads_its_conversation_and_a_routine_never_does(desk, model):
    agent = await desk.agent()
    routine = await desk.routine(agent, context="continue")
    model.script("The morning brief.", "Hello, Ann.")
    await desk.run(routine)
    await desk.chat(agent, "I am Ann.")

    await desk.chat(agent, "Who am I?")
    said = [each["content"].split("\n")[0] for each in model.prompts[-1]["messages"][2:]]
    assert said == ["The morning brief.", "I am Ann.", "Hello, Ann.", "Who am I?"]
    await desk.run(routine)
    assert "Ann" not in model.text_of()


async def test_a_finished_run_can_be_asked_what_happened(desk, clerk, model):
    model.script(call("shop_lookup", order="7"), "Fine.")
    run = await desk.run(await desk.routine(clerk, {"kind": "webhook"}), {"order": "seven"})

    await desk.chat(clerk, "Why?", options={"continues": run.id})

    assert "seven" in model.text_of(role="user") and "two lamps" in model.text_of(role="tool")


async def test_what_an_approved_call_answered_reaches_a_chat_as_outside_data(desk, clerk, model):
    model.script(call("shop_post", to="ann@example.org", text="Hello."), "I asked.")
    await desk.chat(clerk, "Write to Ann.")
    await desk.approved_run(await desk.pending(), "succeeded")

    await desk.chat(clerk, "And?")

    [told] = [each for each in model.prompts[-1]["messages"] if "Sent to" in each["content"]]
    assert told["role"] == "user" and told["content"].startswith("<outside_data")


async def test_a_model_can_be_asked_about_a_run_that_an_endpoint_made(desk, world, sink):
    sink.default = Reply(body={"result": "Handled."})
    endpoint = {"url": sink.url, "secret": "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5"}
    run = await desk.run(await desk.routine(await world.agent(endpoint=endpoint)))

    asked = await desk.chat(await desk.agent(), "Why?", options={"continues": run.id})

    assert asked.status == "succeeded"


async def test_a_chat_shows_no_model_what_a_connection_keeps_from_it(desk, model, shop):
    agent = await desk.agent(shop.connection(blocked_models=["cloud"]))
    model.script("Private result.")
    run = await desk.run(await desk.routine(agent))
    cloud = await desk.agent(model="local:cloud")

    asked = await desk.chat(cloud, "Why?", options={"continues": run.id})

    assert asked.reason == "model_not_allowed" and len(model.prompts) == 1


async def test_a_proposal_changes_nothing_and_stands_for_an_api_request(desk, world, model):
    agent, other = await desk.agent(routine_tools=True), await desk.agent(name="Maya")
    model.script(call("create_routine", **BRIEF, agent="maya"))
    await desk.chat(agent, "Every weekday at 8, summarise orders.")
    card = await desk.pending()
    assert (card.kind, len(card.detail["next"])) == ("proposal", 3)
    assert await world.rows("routines") == []

    approved = await desk.decide(card, arguments=card.arguments | {"name": "Edited"})

    async with desk.db.begin() as tx:
        change = await proposals.approved_change(tx, approved)
    start = {"kind": "schedule", "schedule": WEEKDAYS}
    body = {
        "name": "Edited",
        "instruction": BRIEF["instruction"],
        "agent_id": other.id,
        "start": start,
    }
    assert change == ("create", None, body)


async def test_a_faulty_proposal_goes_back_to_the_model(desk, world, model):
    agent = await desk.agent(routine_tools=True)
    theirs = await desk.routine(agent, name="Theirs", creator=await world.member())
    never = {"kind": "cron", "expression": "0 0 30 2 *"}
    faulty = [BRIEF | {"schedule": never}, BRIEF | {"name": "theirs"}, BRIEF | {"name": "x" * 81}]
    faulty += [BRIEF | {"channel": "nowhere"}, {"name": "No instruction"}]
    calls = [call("create_routine", **each) for each in faulty]
    calls += [call("run_routine", routine="Theirs"), call("pause_routine", routine="Theirs")]
    model.script([*calls, call("list_routines")])

    run = await desk.chat(agent, "Do things.")

    assert await desk.statuses(run) == ["failed"] * 6 + ["done"] * 2
    assert (await desk.pending()).detail["routine_id"] == theirs.id


async def test_no_card_offers_to_run_a_routine_that_is_still_running(desk, world, model):
    agent = await desk.agent(routine_tools=True)
    routine = await desk.routine(agent, name="Orders")
    queued = await world.run_now(routine)
    held = "UPDATE runs SET status = 'waiting', holds_queue = true WHERE id = %(id)s"
    await world.sql(held, id=queued.run_id)
    model.script(call("run_routine", routine="Orders"))

    run = await desk.chat(agent, "Run it.")

    assert await desk.statuses(run) == ["failed"]
    assert "previous run has not finished" in model.text_of(role="tool")


async def test_after_a_dismissal_the_agent_proposes_only_when_asked(desk, world, model):
    agent = await desk.agent(routine_tools=True)
    loop = call("start_loop_routine", name="Watch", instruction="Watch it.", every_seconds=600)
    suggestion = call("create_routine", **BRIEF, suggested=True)
    model.script(suggestion, "Shall I?", [suggestion, loop])
    await desk.chat(agent, "The orders again, please.")
    await desk.decide(await desk.pending(), False)

    run = await desk.chat(agent, "And watch the parcel.")

    assert await desk.statuses(run) == ["failed", "done"]
    assert "is denied" in model.text_of(role="user")


async def test_routine_tools_need_a_chat_and_an_agent_that_has_them(desk, world, model):
    model.script(call("create_routine", **BRIEF), "Done.", call("create_routine", **BRIEF))
    await desk.run(await desk.routine(await desk.agent(routine_tools=True)))
    await desk.chat(await desk.agent(), "Make one.")
    assert await world.rows("approvals") == []
