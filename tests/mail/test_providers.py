"""Gmail and Graph: connecting, tokens, throttling and revoked grants."""

from urllib.parse import parse_qs, urlsplit

import pytest

from rota import connections
from rota.inboxes import graph as graph_module
from rota.inboxes import providers
from rota.inboxes.inbox import InboxError
from tests.mail.providers import ADDRESS
from tests.support.dovecot import letter
from tests.support.sink import Reply

REDIRECT = "https://rota.example/connections/callback"
ARRIVED = [("A question", "accepted")]


async def test_consent_gives_an_inbox_that_can_be_watched(desk, provider):
    settings = desk.world.settings
    asked = providers.begin(settings, provider.kind, REDIRECT)
    assert parse_qs(urlsplit(asked.url).query)["state"] == [asked.state]
    assert asked.verifier not in asked.url

    code = provider.consent(asked.url)
    made = await providers.finish(
        settings, desk.egress, provider.kind, REDIRECT, code, asked.verifier
    )

    assert made.address == ADDRESS
    await desk.connect(provider, refresh_token=made.refresh_token)
    routine = await desk.routine()
    provider.deliver(letter())
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED


async def test_a_code_is_useless_without_its_verifier(desk, provider):
    settings = desk.world.settings
    code = provider.consent(providers.begin(settings, provider.kind, REDIRECT).url)
    with pytest.raises(InboxError, match="Connect the inbox again"):
        await providers.finish(settings, desk.egress, provider.kind, REDIRECT, code, "another")


async def test_a_provider_with_no_client_is_not_offered(desk):
    settings = desk.world.settings.model_copy(update={"google_client_id": None})
    assert [providers.is_offered(settings, kind) for kind in ("gmail", "outlook")] == [False, True]


async def test_a_withdrawn_access_token_is_renewed_and_the_refresh_token_kept(desk, provider):
    await desk.connect(provider)
    routine = await desk.routine()
    await desk.check()
    provider.access_tokens.clear()
    provider.deliver(letter())
    await desk.check()

    assert await desk.verdicts(routine) == ARRIVED
    stored = connections.opened(desk.db.secrets, await desk.world.one("connections"))
    assert stored.refresh_token == provider.refresh_tokens[-1]
    assert len(provider.refresh_tokens) == (3 if provider.rotates else 1)


async def test_throttling_is_waited_out_with_no_alert_and_no_loss(desk, provider):
    await desk.connect(provider)
    routine = await desk.routine()
    await desk.check()
    provider.deliver(letter())
    provider.throttle()

    assert await desk.check() == {"gmail": 10, "outlook": 2}[provider.kind]
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED
    assert await desk.world.rows("notice_requests") == []


async def test_a_revoked_grant_alerts_once_and_reconnecting_loses_nothing(desk, provider):
    await desk.connect(provider)
    routine = await desk.routine()
    await desk.check()
    provider.revoke()
    provider.deliver(letter())
    await desk.check()
    await desk.take_over()
    await desk.check()

    request = await desk.world.one("notice_requests", cause="connection")
    assert "revoked" in request.detail["message"]
    await desk.world.one("events", type="rota.connection.failed.v1")

    provider.refresh_tokens.append("second")
    await desk.edit(refresh_token="second")
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED
    assert (await desk.world.one("watches")).problem is None


async def test_an_outage_alerts_only_once_it_has_lasted(desk, gmail):
    await desk.world.limit(mail_poll_seconds=120)
    await desk.connect(gmail)
    await desk.routine()
    gmail.default = Reply(502, "<html>Bad gateway</html>")
    await desk.check()
    assert (await desk.world.one("watches")).problem
    assert await desk.world.rows("notice_requests") == []

    await desk.world.sql("UPDATE watches SET failing_since = now() - interval '11 minutes'")
    await desk.check()
    await desk.world.one("notice_requests", cause="connection")


async def test_mail_deleted_before_it_is_fetched_is_passed_over(desk, provider):
    await desk.connect(provider)
    routine = await desk.routine()
    await desk.check()
    provider.deliver(letter(subject="Deleted"), letter())
    del provider.mails[provider.log[0]]
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED


async def test_graph_lists_what_a_capped_delta_leaves_out(desk, graph, monkeypatch):
    graph.delta_limit = 3
    monkeypatch.setattr(graph_module, "MAX_DELTA", 3)
    await desk.connect(graph)
    routine = await desk.routine()
    graph.deliver(*(letter() for _ in range(7)))
    await desk.check()
    assert await desk.verdicts(routine) == ARRIVED * 7


async def test_the_token_is_never_sent_to_a_link_on_another_host(desk, graph, sink):
    await desk.connect(graph)
    routine = await desk.routine()
    await desk.check()
    graph.deliver(letter())
    graph.script(Reply(200, {"value": [], "@odata.nextLink": f"{sink.url}/v1.0/more"}))
    await desk.check()
    assert sink.requests == []
    assert await desk.verdicts(routine) == ARRIVED
