import asyncio
import gzip
import json
from collections import Counter

import psycopg

from rota import routines
from rota_cli.embedded.ports import free_port
from rota_ingress import patience, uploads
from tests.ingress.calls import SECRET, WRONG_SECRET, signed
from tests.support.waiting import until

GITHUB = {"kind": "webhook", "verify": {"scheme": "github", "secrets": [SECRET]}}


def told(answer):
    body = answer.json()
    return body["verdict"] if answer.status_code == 200 else (answer.status_code, body["code"])


def from_github(secret):
    body, headers = signed("github", secret)
    return {"content": body, "headers": headers}


async def burst(replicas, routine, keys):
    calls = (replicas[n % 2].post(routine, {}, key) for n, key in enumerate(keys))
    return await asyncio.gather(*calls)


async def stored_input(world, answer):
    return json.loads((await world.one("bodies", trigger_id=answer.json()["trigger_id"])).input)


async def test_a_call_answered_200_is_stored_even_with_no_bus(world, start_replica):
    ingress = await start_replica(nats_url=f"nats://127.0.0.1:{free_port()}")
    routine = await world.routine()

    answer = await ingress.post(routine, {"note": "a\0b", "n": 2**70}, "k1", params={"env": "é"})

    kept = await stored_input(world, answer)
    assert told(answer) == "accepted" and (await world.one("triggers")).key == "k1"
    assert (kept["body"], kept["query"]) == ({"note": "a\0b", "n": 2**70}, {"env": "é"})


async def test_one_delivery_sent_to_two_replicas_at_once_is_accepted_once(world, replicas):
    answers = await burst(replicas, await world.routine(), ["same"] * 30)

    assert Counter(map(told, answers)) == {"accepted": 1, "duplicate": 29}
    assert len({answer.json()["trigger_id"] for answer in answers}) == 1
    assert (await world.one("triggers", verdict="duplicate")).count == 29


async def test_the_queue_limit_holds_across_replicas(world, replicas):
    await world.limit(waiting_triggers=7)

    answers = await burst(replicas, await world.routine(), map(str, range(30)))

    assert Counter(map(told, answers)) == {"accepted": 7, (429, "queue_full"): 23}
    assert all(a.headers["retry-after"] for a in answers if a.status_code == 429)


async def test_the_rate_holds_across_replicas_and_spares_retries_and_forgeries(world, replicas):
    await world.limit(webhook_calls_per_minute=5)
    routine = await world.routine(GITHUB)
    await world.sql("UPDATE intakes SET minute = 2^40")  # A minute that does not end.

    async def send(secret, number):
        call = from_github(secret)
        return told(await replicas[number % 2].post(routine, key=f"k{number}", **call))

    forged = await asyncio.gather(*(send(WRONG_SECRET, n) for n in range(10)))
    first = await asyncio.gather(*(send(SECRET, n) for n in range(20)))
    again = await asyncio.gather(*(send(SECRET, n) for n in range(20)))

    assert set(forged) == {(401, "bad_signature")}
    assert Counter(first) == {"accepted": 5, (429, "rate_limited"): 15}
    assert Counter(again) == {"duplicate": 5, (429, "rate_limited"): 15}
    assert (await world.one("triggers", reason="bad_signature")).count == 10


async def test_a_reset_url_is_dead_at_once_on_every_replica_for_handshakes_too(world, replicas):
    old = await world.routine()
    await burst(replicas, old, "ab")

    new = await world.change(old, routines.reset_url)

    assert told(await replicas[0].post(old, {})) == (404, "not_found")
    assert told(await replicas[1].post(old, params={"validationToken": "t"})) == (404, "not_found")
    assert told(await replicas[0].post(new, {})) == "accepted"
    await world.change(new, routines.delete)
    assert told(await replicas[0].post(new, {})) == (404, "not_found")


async def test_an_edit_holds_from_the_next_call(world, ingress):
    routine = await world.routine()
    await ingress.post(routine, {})
    edited = routines.RoutineConfig(**routine.config | {"start": GITHUB | {"filter": "body.x"}})

    await world.change(routine, routines.save, edited)

    assert told(await ingress.post(routine, {})) == (401, "bad_signature")
    assert told(await ingress.post(routine, **from_github(SECRET))) == "filtered"


async def test_the_size_limit_holds_however_a_body_comes_and_follows_its_account(world, ingress):
    routine, text = await world.routine(), b"x" * 100_000

    async def chunks():
        for _ in range(10):
            yield text[:10_000]

    async def answers():
        zipped = {"content": gzip.compress(text), "headers": {"content-encoding": "gzip"}}
        calls = ({"content": chunks()}, {"content": text}, zipped)
        return [await ingress.post(routine, **call) for call in calls]

    await world.limit(webhook_body_bytes=99_999)
    assert set(map(told, await answers())) == {(413, "too_large")}
    await world.limit(webhook_body_bytes=100_000)
    for answer in await answers():
        assert (await stored_input(world, answer))["body"] == text.decode()


async def test_a_pause_refuses_new_calls_unless_rota_chose_it(world, ingress):
    routine = await world.routine()
    await ingress.post(routine, {}, "before")

    await world.change(routine, routines.pause, "by_member")
    assert told(await ingress.post(routine, {}, "during")) == (503, "paused")
    assert told(await ingress.post(routine, {}, "before")) == "duplicate"
    assert (await ingress.post(routine, params={"validationToken": "t"})).text == "t"

    await world.change(routine, routines.pause, "failures")
    assert told(await ingress.post(routine, {}, "during")) == "accepted"


async def test_a_call_more_than_five_hops_deep_is_filtered_as_a_loop(world, ingress):
    routine = await world.routine()

    for hops in ("5", "6", "9" * 30, "-1"):
        await ingress.post(routine, {}, headers={"Rota-Hops": hops})

    stored = [(row.hops, row.reason) for row in await world.rows("triggers")]
    assert stored == [(5, None), (6, "loop"), (999, "loop"), (0, None)]


async def test_odd_delivery_ids_stay_distinct_and_fail_no_batch(world, ingress):
    routine = await world.routine({"kind": "webhook", "delivery_id": "body.id"})
    ids = ["a\0", "a\ufffd", "é" * 9000, "é" * 9001, "😀" * 500, "'; --"]

    for verdict in ("accepted", "duplicate"):
        answers = await asyncio.gather(*(ingress.post(routine, {"id": one}) for one in ids))
        assert set(map(told, answers)) == {verdict}


async def test_a_routine_whose_secret_cannot_be_opened_holds_up_no_other(world, ingress):
    broken, sound = await world.routine(GITHUB), await world.routine()
    await world.sql("UPDATE routines SET verify = 'junk' WHERE id = %(id)s", id=broken.id)

    answers = await asyncio.gather(ingress.post(broken, {}), ingress.post(sound, {}))

    assert list(map(told, answers)) == [(503, "unavailable"), "accepted"]


async def test_while_postgres_hangs_calls_get_503_and_a_retry_runs_once(
    world, ingress, monkeypatch
):
    routine = await world.routine()
    await ingress.post(routine, {})

    async with await psycopg.AsyncConnection.connect(world.settings.database_url) as holder:
        await holder.execute("LOCK intakes")
        with monkeypatch.context() as patch:
            patch.setattr(patience, "PATIENCE_SECONDS", 0.1)
            answers = [await ingress.post(routine, {}, "k") for _ in range(2)]

    async def is_taken():
        return (await ingress.post(routine, {}, "k")).is_success

    assert {(told(a), a.headers["retry-after"]) for a in answers} == {((503, "unavailable"), "5")}
    await until(is_taken)
    assert len(await world.rows("triggers", key="k", verdict="accepted")) == 1


async def test_a_routine_that_a_frozen_process_has_locked_holds_up_no_other(world, ingress):
    locked, other = await world.routine(), await world.routine()
    waiting_for_a_lock = (
        "SELECT pid FROM pg_stat_activity WHERE %(pid)s = ANY(pg_blocking_pids(pid))"
    )

    async with await psycopg.AsyncConnection.connect(world.settings.database_url) as holder:
        await holder.execute("SELECT FROM intakes WHERE routine_id = %s FOR UPDATE", [locked.id])
        delayed = asyncio.create_task(ingress.post(locked, {}, "k"))
        await until(lambda: world.db.rows(waiting_for_a_lock, pid=holder.info.backend_pid))
        answers = [await ingress.post(other, {}) for _ in range(3)]

    async def is_taken():
        return (await ingress.post(locked, {}, "k")).is_success

    assert list(map(told, answers)) == ["accepted"] * 3
    await delayed
    await until(is_taken)
    assert len(await world.rows("triggers", key="k", verdict="accepted")) == 1


async def test_filtered_calls_past_the_rate_share_a_row_in_every_minute(world, ingress):
    await world.limit(webhook_calls_per_minute=1)
    routine = await world.routine({"kind": "webhook", "filter": "body.wanted"})
    await ingress.post(routine, {})
    await world.sql("UPDATE intakes SET minute = minute - 1")

    answers = [await ingress.post(routine, {}) for _ in range(8)]

    assert set(map(told, answers)) == {"filtered"}
    assert len(await world.rows("bodies")) <= 3  # A new minute may begin on the way.
    assert sum(trigger.count for trigger in await world.rows("triggers")) == 9


async def test_stalled_uploads_fill_only_so_much_memory_and_store_nothing(
    world, ingress, monkeypatch
):
    monkeypatch.setattr(uploads, "MOST_HELD_BYTES", 5000)
    routine = await world.routine({"kind": "webhook", "filter": "body.wanted"})
    _, stalled = await asyncio.open_connection("127.0.0.1", ingress.port)
    head = f"POST {ingress.path(routine)} HTTP/1.1\r\nContent-Length: 9999\r\nRota-Hops: 1\r\n\r\n"

    async def gets(status):
        return (await ingress.post(routine, {})).status_code == status

    stalled.write(head.encode() + b"x" * 5000)
    await until(lambda: gets(503))
    stalled.close()
    await until(lambda: gets(200))

    assert not await world.rows("triggers", hops=1)


async def test_a_url_works_as_pasted_and_nothing_else_does(world, ingress):
    path = ingress.path(await world.routine())

    for pasted in (path + "/", path + "%20", path + "%0A"):
        assert told(await ingress.http.post(pasted)) == "accepted"
    for other in ("/", "/hooks/", path[:-1], path + "/x", "/hooks/%00%ff"):
        assert told(await ingress.http.post(other)) == (404, "not_found")
    assert told(await ingress.http.get(path)) == (405, "method_not_allowed")
