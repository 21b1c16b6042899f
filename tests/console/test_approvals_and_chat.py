"""Deciding approvals and proposals, and following a run, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.console.scene import pending, press, shop_agent, weekly
from tests.support.model import call
from tests.support.waiting import eventually


@pytest.fixture
def agent(account, model, shop):
    return shop_agent(account, model, shop)


def ask(account, model, routine, *calls):
    model.script(list(calls), "Drafted.")
    return account.run_of(account.send(routine))


def letter(to="customer@example.com", text="On its way."):
    return call("shop_post", to=to, text=text)


def test_an_emailed_approval_is_edited_and_approved_on_a_phone(
    stack, open_as, account, agent, model, shop
):
    ask(account, model, account.routine(agent), letter("custom\u202eer@example.com", "a\r\nb"))
    [approval] = pending(account)
    page = open_as(None, phone=True)
    page.goto(f"/approvals/{approval['id']}")
    page.get_by_label("Email address").fill(account.email)
    press(page, "Email me a sign-in link")
    mail = stack.smtp.received("/sign-in/link/", to=account.email)
    page.goto(next(word for word in mail.text.split() if "/sign-in/link/" in word))
    press(page, "Sign in")
    expect(page.locator(".call")).to_contain_text("custom[U+202E]er@example.com")

    page.get_by_text("Edit first").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_hidden()
    page.get_by_label("to", exact=True).fill("other@example.com")
    assert not shop.calls
    press(page, "Approve as edited")
    expect(page.get_by_text("Sent to other@example.com.")).to_be_visible()
    expect(page.locator(".approval")).to_contain_text(f"decided by {account.email.split('@')[0]}")
    assert shop.calls_to("post") == [{"to": "other@example.com", "text": "a\r\nb"}]


def test_several_are_denied_at_once_and_a_grant_stops_the_asking(page, account, agent, model, shop):
    routine = account.routine(agent)
    page.goto("/approvals")
    ask(account, model, routine, letter(text="One."), letter(text="Two."))
    expect(page.locator(".approval")).to_have_count(2)
    press(page, "Choose all")
    press(page, "Deny the chosen")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    ask(account, model, routine, letter())
    page.get_by_text("Stop asking").click()
    press(page, "Grant and approve")
    expect(page.locator(".fault").first).to_contain_text("need a condition")
    page.get_by_label("Only when").fill("ends_with(to, '@example.com')")
    press(page, "Grant and approve")
    eventually(lambda: shop.calls_to("post"))
    assert not ask(account, model, routine, letter())["approval_ids"]
    assert len(shop.calls_to("post")) == 2


def test_a_transcript_grows_while_a_question_is_answered(page, account, agent, model, shop):
    routine = account.routine(agent, approval_mode="wait")
    question = call("ask_person", question="Which order?")
    model.script(question, call("shop_lookup", order="7"), "**Paid.** ![x](http://example.com/x)")
    shop.hold()
    page.goto(f"/routines/{routine['id']}")
    press(page, "Send a test event")
    page.get_by_label("Your answer").fill("Order 7")
    press(page, "Send the answer")
    expect(page.locator("#transcript")).to_contain_text("Calls shop_lookup")
    shop.release()
    expect(page.locator("#result strong")).to_have_text("Paid.")
    expect(page.locator("#result img")).to_have_count(0)

    model.script("Because you asked.")
    page.get_by_label("Ask about this run").fill("Why that one?")
    press(page, "Continue")
    expect(page.get_by_role("log")).to_contain_text("Because you asked.")


def test_a_proposal_is_edited_in_chat_and_nothing_exists_until_then(page, account, agent, model):
    schedule = weekly(["Monday"], "8:00")["schedule"]
    model.script(call("create_routine", name="Brief", instruction="Sum up.", schedule=schedule))
    model.hold()
    page.goto("/conversations")
    press(page, "Shop assistant")
    box = page.get_by_role("textbox", name="Message")
    box.fill("Every Monday at 8, sum up.")
    box.press("Enter")
    expect(page.get_by_text("Shop assistant is working")).to_be_visible()
    box.fill("Half a thought")
    model.release()

    page.get_by_text("Edit first").click()
    page.get_by_label("Name", exact=True).fill("Monday brief")
    page.get_by_role("checkbox", name="Thu").check()
    expect(page.locator(".readback")).to_contain_text("Monday and Thursday at 08:00")
    assert not account.items("/v1/routines")
    press(page, "Create routine as edited")
    expect(page.get_by_role("link", name="Open the routine")).to_be_visible()
    [routine] = account.items("/v1/routines")
    assert (routine["name"], routine["start"]["schedule"]["days"]) == (
        "Monday brief",
        ["mon", "thu"],
    )

    expect(box).to_have_value("Half a thought")
    page.get_by_role("link", name="Schedule a routine").click()
    expect(page.get_by_label("Instruction")).to_have_value("Half a thought")


def test_the_browser_is_notified_of_an_approval_but_not_of_a_result(page, account, agent, model):
    page.add_init_script(
        """window.raised = [];
        window.Notification = class {
          static permission = "granted";
          constructor(title, { body }) { raised.push(body); }
        };"""
    )
    page.goto("/notices")
    account.run_of(account.send(account.routine(name="Quiet", notify="always")))
    expect(page.locator("#notices")).to_contain_text("Quiet")
    ask(account, model, account.routine(agent), letter())
    expect(page.locator("#notices li")).to_have_count(2)
    [raised] = page.evaluate("raised")
    assert "Quiet" not in raised
    press(page, "Mark all as read")
    expect(page.get_by_text("New", exact=True)).to_have_count(0)
