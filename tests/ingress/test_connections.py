import asyncio
import json
import re

import pytest

from rota_ingress import connections
from tests.support.waiting import until

CLOSE = "Connection: close"


@pytest.fixture
async def request_of(world, ingress):
    path = ingress.path(await world.routine())

    def request(body, *headers, start="POST {} HTTP/1.1"):
        length = [] if "chunked" in str(headers) else [f"Content-Length: {len(body)}"]
        return "\r\n".join([start.format(path), *length, *headers, "", body]).encode()

    return request


@pytest.fixture
async def client(ingress):
    reader, writer = await asyncio.open_connection("127.0.0.1", ingress.port)
    yield reader, writer
    writer.close()


def statuses(answers):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", answers)]


async def inputs(world):
    return [json.loads(body.input) for body in await world.rows("bodies")]


async def test_pipelined_calls_are_answered_in_order_past_a_refused_body(
    world, ingress, request_of
):
    calls = [request_of("1"), request_of("x" * 900_000), request_of("2"), request_of("3", CLOSE)]

    assert statuses(await ingress.exchange(*calls)) == [200, 413, 200, 200]
    assert [each["body"] for each in await inputs(world)] == [1, 2, 3]


async def test_a_refusal_reaches_a_client_that_is_still_sending(ingress, request_of):
    assert statuses(await ingress.exchange(request_of("x" * 8_000_000, CLOSE))) == [413]


async def test_a_call_that_comes_a_byte_at_a_time_is_whole(world, request_of, client):
    reader, writer = client
    chunks = "2\r\n[1\r\n3\r\n,2]\r\n0\r\nX-Trailer: late\r\n\r\n"

    for byte in request_of(chunks, "Transfer-Encoding: chunked", CLOSE):
        writer.write(bytes([byte]))
        await asyncio.sleep(0)

    assert statuses(await reader.read()) == [200]
    [kept] = await inputs(world)
    assert kept["body"] == [1, 2] and "x-trailer" not in kept["headers"]


async def test_a_client_is_told_to_continue_only_if_its_body_may_fit(ingress, request_of, client):
    reader, writer = client
    expect = "Expect: 100-continue"

    writer.write(request_of("7", expect, CLOSE)[:-1])
    assert statuses(await reader.readuntil(b"\r\n\r\n")) == [100]
    writer.write(b"7")

    assert statuses(await reader.read()) == [200]
    assert statuses(await ingress.exchange(request_of("x" * 300_000, expect)[:-300_000])) == [413]


async def test_http_1_0_and_head_are_answered_as_they_expect(ingress, request_of):
    old = await ingress.exchange(request_of("1", start="POST {} HTTP/1.0"))
    head = await ingress.exchange(request_of("", CLOSE, start="HEAD {} HTTP/1.1"))

    assert statuses(old + head) == [200, 405] and head.endswith(b"\r\n\r\n")


async def test_a_malformed_or_ambiguous_request_stores_nothing(world, ingress, request_of):
    for request in (
        b"hello\r\n\r\n",
        b"GET / HTTP/1.1\r\n\r\n" * 65,
        request_of("1", "Content-Length: 2"),
        request_of("1\r\n1\r\n0\r\n\r\n", "Transfer-Encoding: chunked", "Content-Length: 1"),
        request_of("1\r\n1\r\nzz\r\n", "Transfer-Encoding: chunked"),
        request_of("1", "Connection: Upgrade", "Upgrade: websocket"),
        request_of("1", f"X: {'x' * 70_000}"),
        request_of("1", f"X: {'x' * 70_000}")[:-5],
    ):
        assert statuses(await ingress.exchange(request)) == [400]
    assert not await world.rows("triggers")


async def test_an_offer_to_upgrade_to_http2_does_not_cost_the_body(world, ingress, request_of):
    offer = ("Connection: close, Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMA")

    await ingress.exchange(request_of("7", *offer))

    assert [each["body"] for each in await inputs(world)] == [7]


async def test_a_client_that_never_finishes_is_cut_off(ingress, request_of, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.05)

    for unfinished in (b"", request_of("12")[:30], request_of("12")[:-1]):
        assert await ingress.exchange(unfinished) == b""


async def test_connections_past_the_limit_are_closed(ingress, request_of, client, monkeypatch):
    reader, writer = client
    writer.write(request_of("1"))
    await reader.readuntil(b"}")
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 1)

    assert await ingress.exchange(request_of("2")) == b""


async def test_a_call_in_hand_is_answered_while_the_service_stops(ingress, request_of, client):
    reader, writer = client
    writer.write(request_of("7", "Expect: 100-continue")[:-1])
    await reader.readuntil(b"\r\n\r\n")

    async def has_stopped_listening():
        try:
            (await asyncio.open_connection("127.0.0.1", ingress.port))[1].close()
        except ConnectionError:
            return True

    ingress.service.stopping.set()
    await until(has_stopped_listening)
    writer.write(b"7")

    assert statuses(await reader.read()) == [200]
