from pathlib import Path

import pytest

from tests.support.model import call


@pytest.fixture
def maya(account):
    return account.agent(name="Maya")


def test_a_sentence_becomes_a_routine_that_is_then_known_by_its_name(rota, maya):
    sentence = "Every weekday at 8am, plan my day"

    made = rota("routines", "create", sentence, "--timezone", "Asia/Tokyo").out
    rota("routines", "create", sentence)

    assert "Created Plan my day." in made and "Asia/Tokyo" in made
    assert [each["name"] for each in rota("routines", "--json").json()] == [
        "Plan my day 2",
        "Plan my day",
    ]
    shown = rota("routines", "show", "PLAN MY DAY", "--json").json()
    assert shown["next_run_at"].endswith("T23:00:00Z")
    assert "paused (by_member)" not in rota("routines").out
    rota("routines", "pause", shown["id"])
    assert "paused (by_member)" in rota("routines").out
    assert "paused" in rota("why", "plan my day").out
    assert "next runs" in rota("routines", "resume", "plan my day").out


def test_making_and_running_a_routine_prints_one_document(rota, maya):
    run = rota("routines", "create", "Brief", "--webhook", "--run", "--json").json()

    assert (run["routine_name"], run["status"]) == ("Brief", "succeeded")


def test_a_sentence_with_no_time_is_not_guessed_at(rota, maya):
    assert "--webhook" in rota("routines", "create", "Plan my day", status=1).err
    assert rota("routines", "--json").json() == []


def test_a_sentence_alone_is_enough_however_many_agents_there_are(rota, account, maya):
    account.agent()

    printed = rota("routines", "create", "Every weekday at 8am, plan my day", "--json")

    assert printed.json()["agent_id"] == maya["id"] and "--agent" in printed.err


def test_a_teammate_follows_a_run_to_its_status_alone(rota, account, maya, monkeypatch):
    run = account.run_of(account.send(account.routine(maya)), "succeeded")
    monkeypatch.setenv("ROTA_TOKEN", account.member().token)

    printed = rota("runs", "follow", run["id"])

    assert "succeeded" in printed.err and printed.out == ""


def test_an_edit_changes_only_what_it_names(rota, maya):
    flags = ("--schedule", "0 8 * * *", "--timezone", "Europe/Oslo", "--set", "start.overlap=queue")
    rota("routines", "create", "Brief", *flags)

    edited = rota("routines", "edit", "Brief", "--schedule", "Mondays at 9am", "--json").json()
    rota("routines", "edit", "Brief", "--draft", "--instruction", "Shorter")
    rota("routines", "edit", "Brief", "--draft", "--set", "max_steps:=3")
    live = rota("routines", "show", "Brief", "--json").json()
    applied = rota("routines", "apply-draft", "Brief", "--json").json()

    start = edited["start"]
    assert (start["overlap"], start["schedule"]["timezone"]) == ("queue", "Europe/Oslo")
    assert "Monday" in edited["description"] and live["instruction"] == "Brief"
    assert (applied["instruction"], applied["max_steps"]) == ("Shorter", 3)


def test_a_mistyped_name_gets_a_suggestion_and_a_bad_field_its_name(rota, account, maya):
    account.routine(maya, name="Morning brief")

    assert 'Did you mean "Morning brief"?' in rota("run", "mornig brief", status=1).err
    assert "no routine" in rota("run", "../me", status=1).err
    faults = rota("routines", "edit", "Morning brief", "--set=max_steps=0", "--set=x=1", status=1)
    assert "max_steps: " in faults.err and "x: There is no such field" in faults.err


def test_deleting_without_a_terminal_needs_yes(rota, account, maya):
    account.routine(maya, name="Orders")

    assert "--yes" in rota("routines", "delete", "Orders", status=1).err
    rota("routines", "delete", "Orders", "--yes", "--purge")

    assert account.items("/v1/routines") == []


def test_run_follows_to_the_end_and_prints_only_the_result(rota, account, maya):
    account.routine(maya, name="Orders")
    Path("order.json").write_bytes(b'\xef\xbb\xbf{"id": 18446744073709551617}\r\n')

    printed = rota("run", "Orders", "--input", "order.json")

    [run] = rota("runs", "--routine", "Orders", "--since", "1h", "--json").json()
    assert printed.out == f"{run['result']}\n" and "18446744073709551617" in printed.out
    assert "succeeded" in printed.err and "echo (no AI)" in rota("runs", "show", run["id"]).out
    assert "[a] b" in rota("run", "Orders", "--input", "-", stdin="[a] b").out
    assert "not JSON" in rota("run", "Orders", "--input", "-", stdin='{"id": ', status=1).err


def test_a_run_that_fails_exits_with_1_and_says_why(rota, account, model):
    account.connection(model.connection())
    account.routine(account.agent(model="local:scripted"), name="Orders")
    model.script(call("report_outcome", outcome="failed", note="The till is locked."))

    assert "The till is locked." in rota("run", "Orders", status=1).err


def test_a_write_is_shown_then_edited_and_approved(rota, account, model, shop):
    account.connection(model.connection())
    rota("connections", "create", "mcp", "shop", "--set", f"url={shop.url}")
    rota("agents", "create", "Maya", "--model", "local:scripted", "--tool", "shop")
    rota("routines", "create", "Thank the customer", "--webhook", "--name", "Orders")
    model.script(call("shop_lookup", order="7"), call("shop_post", to="kim", text="Hi"), "Asked.")
    assert "shop_refund" in rota("connections", "test", "shop").out

    printed = rota("run", "Orders")

    [approval] = rota("approvals", "--json").json()
    assert "two lamps" in printed.err and f"rota approvals show {approval['id']}" in printed.err
    assert '"to": "kim"' in rota("approvals", "show", approval["id"]).out
    assert "Thank the customer" in rota("runs", "transcript", approval["run_id"]).out
    rota("approvals", "approve", approval["id"], "--set", "text=Thanks")
    account.run_of(rota("triggers", "--json").json()[0]["id"], "succeeded")
    assert shop.calls_to("post") == [{"to": "kim", "text": "Thanks"}]
    assert approval["id"] in rota("approvals", "deny", approval["id"], status=1).err
    assert "Orders" in rota("usage").out


def test_a_trigger_is_found_by_its_delivery_id_and_replayed(rota, account, maya):
    routine = account.routine(maya, name="Orders")
    trigger_id = account.send(routine, {"order": "A-17"}, Idempotency_Key="order-17")
    account.run_of(trigger_id)

    assert trigger_id in rota("triggers", "--key", "order-17").out
    assert "A-17" in rota("triggers", "show", trigger_id).out
    bulk = rota("triggers", "replay", "--routine", "Orders", "--since", "1h", "--yes")
    [replay] = rota("triggers", "replay", "trg_0", trigger_id, "--json", status=1).json()

    assert "Replayed 1." in bulk.out and "A-17" in account.run_of(replay["id"])["result"]
    assert "run.finished" in rota("events", "list", "--type", "run.finished").out
    assert len(rota("events", "list", "--json").json()) > 1


@pytest.mark.parametrize("typed", ["weekdays at 8:30", "30 8 * * 1-5"])
def test_preview_shows_the_next_times_in_the_schedules_zone(rota, typed):
    printed = rota("preview", typed, "--timezone", "Asia/Tokyo", "--after", "2040-01-07T00:00Z").out

    assert "Mon 09 Jan 2040  08:30 JST" in printed and "Runs per week: 5." in printed


def test_users_text_cannot_steer_the_terminal(rota, account, maya):
    text = "[bold]x[/] \x1b]0;title\x07 \x9b2J \u202eevil\rover"
    account.routine(maya, name="[red]Orders[/red]", instruction=text)

    outputs = [
        rota("routines").out,
        rota("routines", "show", "[red]Orders[/red]").out,
        rota("run", "[red]Orders[/red]").out,
        rota("export").out,
        rota("routines", "--json").out,
    ]

    assert not set("\x1b\x07\x9b\u202e\r") & set("".join(outputs))
    assert "[red]Orders[/red]" in outputs[0] and r"[bold]x[/] \x1b]0;title\x07" in outputs[1]
    assert rota("routines", "--json").json()[0]["instruction"] == text


def test_a_backtest_shows_the_old_result_beside_the_drafts(rota, account, maya):
    routine = account.routine(maya, name="Orders", instruction="Count them.")
    account.run_of(account.send(routine, {"order": "A-17"}))
    rota("routines", "edit", "Orders", "--draft", "--instruction", "List them.")

    before, draft = rota("routines", "backtest", "Orders").out.split("\nDraft")

    assert "Count them." in before and "List them." in draft and "A-17" in draft
