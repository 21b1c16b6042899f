"""Making, changing and running routines, in a browser."""

import re

import psycopg
import pytest
from playwright.sync_api import expect

from tests.console.scene import press, weekly
from tests.support.waiting import eventually

ONE_ROUTINE = re.compile(r"/routines/rtn_\w+$")


def save(page, name):
    press(page, name)
    expect(page).to_have_url(ONE_ROUTINE)
    expect(page.locator("#settings")).to_be_visible()
    return f"/v1/routines/{page.url.rpartition('/')[2]}"


def test_a_sentence_becomes_a_routine_in_the_browsers_zone(page, account):
    account.agent()
    page.goto("/routines")
    page.get_by_label("Describe a routine").fill("Summarize open pull requests every Monday at 9am")
    page.keyboard.press("Enter")
    expect(page.locator(".readback")).to_contain_text("Every Monday at 09:00 Asia/Tokyo")

    press(page, "Add a time")
    page.get_by_label("Time of day").last.fill("18:30")
    expect(page.locator(".readback")).to_contain_text("09:00 and 18:30")
    routine = account.get(save(page, "Create routine"))
    assert routine["name"] == routine["instruction"] == "Summarize open pull requests"
    schedule = routine["start"]["schedule"]
    assert (schedule["days"], schedule["times"]) == (["mon"], ["09:00", "18:30"])
    expect(page.locator("#head")).to_contain_text(
        re.compile(r"echo \(no AI\).*next .*(09:00|18:30)", re.S)
    )


def test_faults_are_shown_beside_their_fields(page, account):
    account.agent()
    page.goto("/routines/new")
    page.get_by_label("Repeat", exact=True).select_option("cron")
    page.get_by_label("Cron expression").fill("* * * * *")
    expect(page.locator(".readback.bad")).to_contain_text("5 minutes")
    page.get_by_label("Instruction").fill("Keep this.")
    press(page, "Create routine")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    expect(page.get_by_label("Cron expression")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("Instruction")).to_have_value("Keep this.")
    assert not account.items("/v1/routines")


@pytest.mark.parametrize(
    "start",
    [
        {"kind": "schedule", "schedule": {"kind": "every", "minutes": 120}, "overlap": "queue"},
        {
            "kind": "schedule",
            "schedule": {
                "kind": "monthly",
                "days": [1, -2],
                "times": ["07:00", "18:30"],
                "ends_at": "2099-01-01",
                "holidays": {"country": "DE", "subdivision": "BY"},
            },
        },
        {"kind": "webhook", "verify": {"scheme": "hmac", "secrets": ["s"], "header": "x-sig"}},
        {"kind": "loop", "every_seconds": 5400, "max_runs": 3},
    ],
    ids=lambda start: start.get("schedule", start)["kind"],
)
def test_the_form_gives_back_what_it_was_given(page, account, start):
    before = account.routine(start=start, state="draft", max_cost_usd=None, max_run_seconds=90)
    page.goto(f"/routines/{before['id']}/edit")
    page.locator("#routine-form").evaluate("form => delete form.dataset.changes")  # Send it all.
    after = account.get(save(page, "Save and apply"))
    assert {name for name in before if before[name] != after[name]} <= {"version", "updated_at"}


def test_an_email_routine_takes_its_lists_as_typed(page, account):
    account.agent()
    inbox = {"host": "127.0.0.1", "username": "support", "password": "secret"}
    account.post("/v1/connections", kind="imap", name="Support", **inbox)
    page.goto("/routines/new")
    page.get_by_label("Name", exact=True).fill("Refunds")
    page.get_by_label("Instruction").fill("Read it.")
    page.get_by_role("radio", name="Email").check()
    page.get_by_label("Only from").fill("@Example.com; Billing <billing@example.org>")
    page.get_by_label("Subject contains").fill('Refund, "credit note"')
    routine = account.get(save(page, "Save as draft"))
    assert routine["state"] == "draft"
    assert routine["start"]["senders"] == ["example.com", "billing@example.org"]
    assert routine["start"]["subject_words"] == ["refund", '"credit note"']


def test_a_conflict_keeps_what_was_typed_and_what_the_other_changed(page, account):
    routine = account.routine()
    page.goto(f"/routines/{routine['id']}/edit")
    page.get_by_label("Instruction").fill("Mine.")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    account.patch(f"/v1/routines/{routine['id']}", name="Theirs")
    expect(page).to_have_title("Edit Theirs · Rota")

    press(page, "Save and apply")
    expect(page.get_by_text("changed elsewhere")).to_be_visible()
    saved = account.get(save(page, "Save my edits on top"))
    assert (saved["name"], saved["instruction"]) == ("Theirs", "Mine.")


def test_a_draft_gathers_edits_until_it_is_applied(page, account):
    routine = account.routine(start=weekly(["mon"], "08:00"))
    page.goto(f"/routines/{routine['id']}/edit")
    page.get_by_label("Instruction").fill("Drafted.")
    save(page, "Save as draft")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("checkbox", name="Fri").check()
    path = save(page, "Save draft")
    assert account.get(path)["instruction"] == routine["instruction"]

    press(page, "Apply")
    expect(page.locator("#head")).to_contain_text("Monday and Friday")
    assert account.get(path)["instruction"] == "Drafted."


def test_the_list_is_live_and_its_switch_keeps_the_keyboard(page, account):
    routine = account.routine()
    page.goto("/routines")
    switch = page.get_by_role("switch", name=routine["name"])
    switch.focus()
    account.send(routine)
    account.routine(name="Newer")
    expect(page.get_by_role("img", name="Recent runs: Succeeded")).to_be_visible()
    expect(page.get_by_role("link", name="Newer")).to_be_visible()

    page.keyboard.press("Space")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    assert account.get(f"/v1/routines/{routine['id']}")["state"] == "paused"


def test_a_webhook_is_tried_replayed_reset_and_deleted(page, account):
    routine = account.routine()
    account.run_of(account.send(routine))
    page.goto(f"/routines/{routine['id']}")
    page.get_by_label("Body of the call").fill('{"order": 18446744073709551617}')
    press(page, "Dry run")
    expect(page.locator("#result")).to_contain_text("18446744073709551617")

    page.goto(f"/routines/{routine['id']}/triggers")
    press(page, "Choose all")
    press(page, "Replay the chosen")
    expect(page.locator("#triggers").get_by_text("Replay", exact=True)).to_have_count(1)

    page.goto(f"/routines/{routine['id']}")
    press(page, "Reset URL")
    press(page.get_by_role("dialog"), "Reset URL")
    expect(page.locator("#webhook")).not_to_contain_text(routine["webhook_url"])
    page.get_by_text("Manage").click()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("No routines yet")).to_be_visible()


def test_an_open_tab_keeps_no_account_awake_and_resume_all_wakes_it(stack, page, account):
    routine = account.routine()
    page.goto("/usage")
    account.limit(idle_days=1)
    with psycopg.connect(stack.info["database_url"], autocommit=True) as database:
        age = "UPDATE accounts SET last_used_at = now() - interval '2 days' WHERE id = %s"
        database.execute(age, [account.id])
    expect(page.locator("#idle")).to_contain_text(routine["name"])
    press(page, "Resume all")
    expect(page.locator("#idle")).to_have_count(0)
    eventually(lambda: account.get(f"/v1/routines/{routine['id']}")["state"] == "active")
