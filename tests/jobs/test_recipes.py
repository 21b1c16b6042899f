"""Whole jobs on a whole stack, from the YAML and commands in docs/recipes."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.dovecot import letter
from tests.support.model import call
from tests.support.sink import Reply, Sink
from tests.support.waiting import eventually

RECIPES = Path(__file__).parents[2] / "docs" / "recipes"


@pytest.fixture
def follow(rota, account, model, monkeypatch):
    """Does what a recipe says, and returns its routine."""
    account.connection(model.connection())

    def follow(recipe, edits=None, **variables):
        blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (RECIPES / recipe).read_text(), re.DOTALL))
        for old, new in (edits or {}).items():
            blocks["yaml"] = blocks["yaml"].replace(old, new)
        Path("job.yaml").write_text(blocks["yaml"])
        for name, value in (variables | {"MODEL": "local:scripted"}).items():
            monkeypatch.setenv(name, value)
        for command in blocks["sh"].splitlines():
            rota(*shlex.split(command)[1:])
        [routine] = account.items("/v1/routines")
        return routine

    return follow


def mailed_approval(stack, account):
    mail = stack.smtp.received("/approvals/", to=account.email)
    return mail, "/v1" + re.search(r"/approvals/\w+", mail.text)[0]


def test_a_weekday_summary_goes_from_an_api_to_slack(follow, account, model, sink):
    with Sink(Reply(body=[{"order": 7, "item": "lamp"}])) as api:
        model.script(*[call("shop_get", path="/orders"), "**1** order, a lamp."] * 2)
        routine = follow(
            "weekday-summary.md", SHOP_API=api.url, SHOP_TOKEN="shop-key", SLACK_URL=sink.url
        )
        assert "*1* order, a lamp." in sink.received()[0].json()["text"]
        assert api.requests[0].headers["authorization"] == "Bearer shop-key"
        assert "lamp" in model.text_of(role="tool")

        account.limit(min_interval_seconds=1)
        start = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "*/2 * * * * *"}}
        account.patch(f"/v1/routines/{routine['id']}", start=start)
        run_id = re.search(r"run_\w+", sink.received(2)[1].json()["text"])[0]

    def delivered():
        run = account.get(f"/v1/runs/{run_id}")
        return run["deliveries"][0]["status"] == "delivered" and run

    run = eventually(delivered)
    assert not run["manual"] and [each["to"] for each in run["deliveries"]] == ["team"]


def test_a_refund_is_made_once_and_only_when_approved(follow, stack, account, model, shop):
    routine = follow("refund-approval.md", SHOP_MCP=shop.url)
    model.script(call("shop_lookup", order="7"), call("shop_refund", order="7"), "I have asked.")
    damaged = {"order": "7", "status": "damaged"}

    trigger_id = account.send(routine, damaged)
    account.run_of(trigger_id, "succeeded")
    mail, approval = mailed_approval(stack, account)
    assert "order: 7" in mail.text and not shop.calls_to("refund")

    account.post(f"{approval}/approve")
    eventually(lambda: "is refunded" in (account.get(approval)["result"] or ""))
    assert account.send(routine, damaged) == trigger_id
    assert shop.calls_to("refund") == [{"order": "7"}]


def test_an_approved_reply_arrives_in_the_thread(follow, stack, account, model, mailbox, smtp):
    routine = follow(
        "support-inbox.md",
        {"port: 993": f"port: {mailbox.port}", "security: tls": "security: none"},
        IMAP_HOST=mailbox.host,
        SUPPORT_USER=mailbox.username,
        SUPPORT_PASSWORD=mailbox.password,
        SUPPORT_SMTP=smtp.url,
    )
    model.script(call("reply_email", body="It ships today."), "Answered.")
    question = letter()

    mailbox.deliver(question)
    mail, approval = mailed_approval(stack, account)
    assert "It ships today." in mail.text and smtp.mails == []

    account.post(f"{approval}/approve", arguments={"body": "It ships tomorrow."})
    eventually(lambda: account.items("/v1/runs", routine_id=routine["id"], status="succeeded"))
    [reply] = smtp.mails
    assert (reply.recipients, reply.subject) == (["kim@example.org"], "Re: A question")
    assert reply.message["In-Reply-To"] == question["Message-Id"]
    assert "It ships tomorrow." in reply.text
