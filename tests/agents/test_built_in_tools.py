import httpx
import pytest

from rota import knowledge, transcripts
from rota.egress import Egress
from rota.inboxes import lookup
from rota.problems import Problem
from rota.routines import EmailStart
from rota_runner.agents.built_in.web import is_among, stands_in
from tests.agents.pdfs import pdf_of
from tests.support.dovecot import letter
from tests.support.model import call
from tests.support.sink import Reply

HTML = {"Content-Type": "text/html"}


async def test_memory_is_the_members_and_confined_after_outside_content(desk, world, clerk, model):
    first, second = await desk.routine(clerk), await desk.routine(clerk)
    teammates = await desk.routine(clerk, creator=await world.member())
    model.script(
        [call("remember", text="Likes tea."), call("shop_lookup", order="7")],
        [call("remember", text="Planted."), call("forget", text="Likes tea.")],
        "Done.",
        call("remember", text="Copied."),
        "Done.",
    )
    await desk.run(first)

    recalled = []
    for routine in (first, second, teammates):
        await desk.run(routine)
        recalled.append(
            [w for w in ("Likes tea.", "Planted.", "Copied.") if w in model.text_of(role="system")]
        )

    assert recalled == [["Likes tea.", "Planted."], ["Likes tea."], []]
    model.script(call("forget", text="Likes tea."))
    await desk.run(second)
    kept = await world.rows("memories", agent_id=clerk.id, member_id=world.owner.id)
    assert {each.text for each in kept} == {"Copied.", "Planted."}


async def test_a_webhook_routine_changes_no_memory_even_when_run_by_hand(desk, world, model):
    model.script(call("remember", text="Planted."))
    run = await desk.run_now(await desk.routine(start={"kind": "webhook"}))
    assert await desk.statuses(run) == ["failed"] and await world.rows("memories") == []


async def test_knowledge_is_searched_in_text_and_pdf_of_this_agent_only(desk, world, model):
    agent, other = await desk.agent(), await desk.agent()
    filler = "Opening hours vary.\r\n\r\n" * 500
    documents = [
        (agent, "faq.txt", f"\ufeff{filler}Refunds take five days.\r\n".encode()),
        (agent, "terms.pdf", pdf_of("Shipping is free.")),
        (other, "secret.txt", b"Refunds are secret."),
    ]
    for owner, name, content in documents:
        text = await knowledge.read(content)
        async with desk.db.begin() as tx:
            await knowledge.add(tx, world.account.id, owner.id, name, text)
    model.script([call("search_knowledge", query=q) for q in ("how's a refund & shipped!", "the")])

    found, nothing = await desk.transcript(await desk.run(await desk.routine(agent)), "result")

    assert "five days" in found["text"] and "From terms.pdf:\nShipping is free." in found["text"]
    assert "secret" not in found["text"] and len(found["text"]) < 2000
    assert "Nothing matches" in nothing["text"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no text"),
        (b"%PDF-1.4 oops", "damaged"),
        ("é".encode("utf-16-le"), "UTF-8"),
        (b"\xe9t\xe9", "UTF-8"),
    ],
)
async def test_an_unreadable_document_is_refused_with_its_cause(content, cause):
    with pytest.raises(Problem, match=cause):
        await knowledge.read(content)


async def test_a_document_is_read_by_its_byte_order_mark_and_never_as_punycode():
    assert await knowledge.read("été".encode("utf-16")) == "été"
    assert await knowledge.read(b"t-9fab", "punycode") == "t-9fab"


async def test_files_are_kept_and_earlier_results_can_be_read(desk, model):
    routine = await desk.routine()
    writes = [call("write_file", name=name, content="a,b") for name in ("x.csv", "x.csv", "../x")]
    model.script(writes, "Wrote x.", call("earlier_runs"))

    run = await desk.run(routine)
    await desk.run(routine)

    assert await desk.statuses(run) == ["done", "done", "failed"]
    assert "Wrote x." in model.text_of(role="tool")
    async with desk.db.begin() as tx:
        assert [(each.name, each.size) for each in await transcripts.files_of(tx, run.id)] == [
            ("x.csv", 3)
        ]
        assert await transcripts.file(tx, run.id, "x.csv") == b"a,b"


async def test_fetching_is_free_only_for_urls_that_the_model_did_not_make_up(desk, model, sink):
    other = sink.url.replace("127.0.0.1", "localhost")
    agent = await desk.agent(allowed_hosts=["127.0.0.1"])
    routine = await desk.routine(agent, instruction=f"Read {other}/listed.")
    page = f'<a href="/next">Next</a> <a href="{other}/linked">Out</a> {other}/echoed'
    sink.default = Reply(body=page, headers=HTML)
    urls = [f"{sink.url}/?q={other}/echoed"]
    urls += [f"{other}/{path}" for path in ("listed", "linked", "listed?x=1", "list", "echoed")]
    model.script([call("fetch_url", url=url) for url in urls])

    results = await desk.transcript(await desk.run(routine), "result")

    assert [each["effect"] for each in results] == ["read"] * 3 + ["write"] * 3
    assert f"Next ({sink.url}/next)" in results[0]["text"]
    # The operator's private ranges are open only to an agent's allowed hosts.
    assert "not a public address" in results[1]["text"] and len(sink.requests) == 1


async def test_an_allowed_host_cannot_redirect_a_made_up_url_elsewhere(desk, model, sink):
    other = sink.url.replace("127.0.0.1", "localhost")
    sink.script(Reply(302, headers={"Location": "/b"}), Reply(302, headers={"Location": other}))
    model.script([call("fetch_url", url=url) for url in (sink.url, other, "file:///x")])
    agent = await desk.agent(allowed_hosts=["127.0.0.1"])

    run = await desk.run(await desk.routine(agent))

    assert await desk.statuses(run) == ["failed", "deferred", "failed"] and len(sink.requests) == 2


async def test_a_redirect_cannot_lead_from_an_allowed_host_to_a_private_one(desk, model, sink):
    sink.script(Reply(302, headers={"Location": sink.url.replace("127.0.0.1", "localhost")}))
    model.script(call("fetch_url", url=sink.url))
    agent = await desk.agent(allowed_hosts=["127.0.0.1"])

    await desk.run(await desk.routine(agent, instruction=f"Read {sink.url}"))

    assert "not a public address" in model.text_of(role="tool") and len(sink.requests) == 1


async def test_a_page_that_redirects_to_nonsense_fails_only_its_call(desk, model, sink):
    wrapped_port = int(sink.url.rpartition(":")[2]) + 2**16
    places = ["mailto:ann@example.org", "http://xn--a.test/", f"http://127.0.0.1:{wrapped_port}"]
    sink.script(*(Reply(302, headers={"Location": place}) for place in places))
    model.script([call("fetch_url", url=sink.url) for _ in places])

    run = await desk.run(await desk.routine(await desk.agent(allowed_hosts=["127.0.0.1"])))

    assert await desk.statuses(run) == ["failed"] * 3 and len(sink.requests) == 3


async def test_a_page_is_read_in_the_charset_that_it_declares(desk, model, sink):
    pages = {
        "text/plain; charset=utf-16": "Чай".encode("utf-16-le"),
        "text/plain; charset=hex": "Чай".encode(),
        "text/html": '<meta charset="windows-1251">Чай'.encode("cp1251"),
    }
    sink.script(*(Reply(body=body, headers={"Content-Type": kind}) for kind, body in pages.items()))
    model.script([call("fetch_url", url=sink.url) for _ in pages])

    run = await desk.run(await desk.routine(await desk.agent(allowed_hosts=["127.0.0.1"])))

    assert [each["text"] for each in await desk.transcript(run, "result")] == ["Чай"] * 3


def test_hosts_and_urls_match_whole():
    hosts = ["Docs.test", "*.wiki.test", "api.test:8443"]
    for url in ("https://docs.test/x", "http://a.b.wiki.test", "https://api.test:8443"):
        assert is_among(httpx.URL(url), hosts)
    for url in (
        "https://docs.test.evil.test",
        "https://docs.test@evil.test",
        "https://xwiki.test",
        "https://api.test",
    ):
        assert not is_among(httpx.URL(url), hosts)
    assert stands_in("https://a.test/x", "See [it](https://a.test/x), please.")
    assert not stands_in("https://a.test", "See https://a.test.example/x")


async def test_mail_goes_to_one_address_within_the_daily_limit(idle_desk, world, model, smtp):
    await world.limit(emails_per_day=1)
    desk, routine = idle_desk, await idle_desk.routine()
    await desk.grant(routine, "send_email", condition="contains(to, '@example.org')")
    recipients = ["eve@example.net, ann@example.org", '"@example.org" <eve@example.net>']
    recipients += ["Ann <ann@example.org>", "bob@example.org"]
    model.script(
        [
            call("send_email", to=to, subject="Hi\r\nBcc: e@x.test", body="Hello.")
            for to in recipients
        ]
    )

    async with desk.runner(smtp_url=smtp.url):
        run = await desk.run(routine)

    assert await desk.statuses(run) == ["failed", "deferred", "done", "failed"]
    [mail] = smtp.mails
    assert (mail.recipients, mail.message["Rota-Hops"]) == (["ann@example.org"], "1")


async def test_an_email_run_reads_attachments_and_replies_in_the_thread(
    desk, world, model, mailbox, smtp
):
    email = letter(message_id="<question@example.org>")
    email.add_attachment(
        pdf_of("Invoice 42"), maintype="application", subtype="pdf", filename="a.pdf"
    )
    mailbox.deliver(email)
    inbox = await world.connection(
        **mailbox.connection(smtp_url=smtp.url, address="support@example.com")
    )
    start = {"kind": "email", "connection_id": inbox.id}
    mail = await lookup.latest_matching(
        desk.db, Egress(world.settings.egress_allow), EmailStart(**start)
    )
    model.script([call("read_attachment", name="a.pdf"), call("reply_email", body="On its way.")])

    await desk.run_now(await desk.routine(start=start), input=mail.input, origin=mail.origin)
    approval = await desk.pending()
    assert "Invoice 42" in model.text_of(role="tool") and "kim@example.org" in approval.message
    await desk.approved_run(approval, "succeeded")

    [reply] = smtp.mails
    assert (reply.recipients, reply.message["In-Reply-To"].strip()) == (
        ["kim@example.org"],
        "<question@example.org>",
    )
