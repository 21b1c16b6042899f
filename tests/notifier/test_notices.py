from rota import routines
from rota.runs import Ending
from tests.support.waiting import until


async def test_a_scheduled_result_is_mailed_with_a_link_and_marked_as_rotas_own(desk, world):
    routine = await desk.scheduled(name="<b>Brief</b>")
    run_id = await desk.succeed(routine, "**Two** lamps ![x](https://example.org/x.png)", hops=2)

    await desk.settle()

    [mail] = desk.smtp.mails
    assert (mail.subject, mail.recipients) == ("<b>Brief</b>", [world.owner.email])
    assert "**Two** lamps" in mail.text and f"/runs/{run_id}" in mail.text
    assert "<strong>Two</strong>" in mail.html
    assert "<img" not in mail.html and "<b>" not in mail.html
    marks = [mail.message[name] for name in ("Auto-Submitted", "Rota-Notice", "Rota-Hops")]
    assert marks == ["auto-generated", "1", "3"]
    assert (await world.one("deliveries", run_id=run_id)).status == "delivered"
    assert not (await world.one("notices", run_id=run_id)).is_urgent


async def test_notify_decides_which_successes_and_failures_are_mailed(desk):
    for notify in ("auto", "always", "failures", "never"):
        routine = await desk.scheduled(name=notify, notify=notify)
        for kind in ("schedule", "manual"):
            await desk.succeed(routine, f"{notify} {kind}", kind)
        await desk.fail(routine)

    await desk.settle()

    assert sorted(mail.text.splitlines()[0] for mail in desk.smtp.mails) == [
        '"always" failed',
        '"auto" failed',
        '"failures" failed',
        "always manual",
        "always schedule",
        "auto schedule",
    ]


async def test_failing_paused_and_recovered_are_each_mailed_once_by_two_replicas(desk, world):
    routine = await world.routine(name="Orders")
    async with desk.notifier(), desk.notifier():
        for _ in range(5):
            await desk.fail(routine)
        await world.change(routine, routines.activate)
        await desk.succeed(routine)
        await desk.succeed(routine)
        await desk.settled()

    assert desk.subjects == ['"Orders" failed', '"Orders" is paused', '"Orders" works again']
    assert "The model said no." in desk.smtp.mails[0].text
    assert [each.is_urgent for each in await world.rows("notices", cause="failed")] == [True] * 5


async def test_lost_work_is_mailed_once_a_day_for_each_cause(desk, world):
    routine = await world.routine()
    async with desk.notifier():
        for _ in range(2):
            await desk.request("lost", routine_id=routine.id, reason="rate_limited")
            await desk.end(routine, Ending("skipped", "waited_too_long", "It waited a day."))
            await desk.settled()
        assert len(desk.subjects) == 2

        await world.sql("UPDATE reported SET moment = moment - interval '25 hours'")
        await desk.request("lost", routine_id=routine.id, reason="rate_limited")
        await desk.settled()
    assert len(desk.subjects) == 3


async def test_one_outage_of_many_routines_is_one_mail(desk, world):
    for _ in range(5):
        await desk.end(await desk.scheduled(), Ending("skipped", "missed", "3 times were missed."))

    await desk.settle()

    [mail] = desk.smtp.mails
    assert mail.text.count("3 times were missed.") == len(await world.rows("notices")) == 5


async def test_an_approval_goes_to_those_who_decide_whatever_notify_says(desk, world):
    creator, approver, viewer, _ = [
        await world.member(role) for role in ("member", "member", "viewer", "member")
    ]
    routine = await world.routine(
        creator=creator, approvers=[approver.id, viewer.id], notify="never"
    )
    approval_id = await desk.ask(routine)
    await desk.settle()
    assert desk.recipients == sorted([creator.email, approver.email])
    assert f"/approvals/{approval_id}" in desk.smtp.mails[0].text

    await desk.ask(routine, "spend")
    await desk.settle()
    assert "an admin decides" in desk.smtp.find(to=world.owner.email)[0].text


async def test_a_burst_of_approvals_shares_a_digest_without_those_decided(desk, world):
    routine = await world.routine()
    async with desk.notifier():
        await desk.ask(routine)
        await desk.settled()
        await world.sql("UPDATE digests SET gap_seconds = 300")
        asked = [await desk.ask(routine, message=f"Post {number}?") for number in range(4)]
        await desk.settled()
        assert len(desk.subjects) == 1 and len(await world.rows("notices")) == 5

        await world.sql("UPDATE approvals SET status = 'denied' WHERE id = %(id)s", id=asked[0])
        await world.sql("UPDATE digests SET due_at = now()")
        await desk.settled()

    digest = desk.smtp.mails[1]
    assert digest.subject == "3 approvals wait for a decision"
    assert [each in digest.text for each in asked] == [False, True, True, True]


async def test_service_and_removed_members_get_nothing_and_admins_hear_of_trouble(desk, world):
    for change in ("is_service = true", "removed_at = now()"):
        member = await world.member()
        routine = await desk.scheduled(creator=member)
        await world.sql(f"UPDATE members SET {change} WHERE id = %(id)s", id=member.id)
        await desk.succeed(routine)
        await desk.fail(routine)

    await desk.settle()

    assert desk.recipients == [world.owner.email] * 2
    assert all(subject.endswith("failed") for subject in desk.subjects)


async def test_a_broken_inbox_an_idle_pause_and_a_routine_set_aside_are_told(desk, world):
    inbox = await world.connection(kind="imap", name="help", host="mail.test", username="u")
    routine = await world.routine(name="Orders")
    await desk.request("connection")  # Unreadable, and in the way of nothing.
    await desk.request("idle")
    await desk.request("connection", connection_id=inbox.id, message="Wrong password.")
    await desk.request("idle", routine_ids=[routine.id])
    await desk.request("set_aside", routine_id=routine.id, message="Its zone is unknown.")

    await desk.settle()

    assert desk.subjects == [
        'The connection "help" is not working',
        "Rota paused 1 routine in Shop",
        '"Orders" cannot run',
    ]


async def test_a_sign_in_link_is_mailed_and_kept_nowhere(desk, world):
    link = "http://127.0.0.1:8700/sign-in/link/secret"
    await desk.request("sign_in", member_id=world.owner.id, sealed_link=world.db.secrets.seal(link))

    await desk.settle()

    assert link in desk.smtp.mails[0].text
    assert await world.rows("notices") == []
    delivery = await world.one("deliveries")
    assert delivery.secret_link is None and link not in str(delivery)


async def test_with_no_mail_server_notices_show_only_in_the_console(desk, world):
    await desk.succeed(await desk.scheduled())
    await desk.ask(await world.routine())

    async with desk.notifier(smtp_url=None):
        shown = await until(lambda: world.rows("notices"))

    assert [notice.cause for notice in shown] == ["result", "approval"]
    assert await world.rows("deliveries") == []
