import asyncio
import gzip
import socket
import tracemalloc
from ipaddress import ip_network

import httpx
import httpx2
import pytest
from starlette.responses import Response, StreamingResponse

from rota.egress import AddressNotAllowed, Egress, InvalidUrl, ResponseTooLarge
from tests.agents.web import LOOPBACK, open_site

both_libraries = pytest.mark.parametrize("kind", ["client", "client2"])


@pytest.fixture
async def site():
    async with open_site() as site:
        yield site


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "192.0.0.100",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1",
        "fd00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::10.0.0.1",
        "2002:a00:1::",
        "2001:db8::1",
    ],
)
def test_an_address_that_is_not_public_is_refused(address):
    assert not Egress().permits(address)


def test_public_addresses_and_allowed_ranges_are_permitted():
    egress = Egress([ip_network("10.1.0.0/16")])
    for address in ("93.184.216.34", "2600::1", "64:ff9b::93.184.216.34", "::ffff:10.1.2.3"):
        assert egress.permits(address)
    assert not egress.permits("10.2.0.1")
    assert not egress.public_only().permits("10.1.2.3")


@pytest.mark.parametrize(
    "url", ["ftp://a.test", "a.test/x", "http://", "http://a.test:x", "http://a\\@b", "http://a b"]
)
async def test_a_malformed_url_is_refused_when_saved(url):
    with pytest.raises(InvalidUrl):
        await Egress(resolver=lambda host: []).check_url(url)


async def test_saving_refuses_a_private_host_but_not_one_that_is_yet_to_resolve():
    def resolver(host):
        if host == "inside.test":
            return ["10.0.0.5"]
        raise socket.gaierror

    await Egress(resolver=resolver).check_url("https://soon.test/hook")
    with pytest.raises(AddressNotAllowed, match="ROTA_EGRESS_ALLOW"):
        await Egress(resolver=resolver).check_url("https://inside.test/hook")


@both_libraries
async def test_a_client_connects_to_the_address_it_checked_and_no_proxy(site, kind, monkeypatch):
    lookups = []
    egress = Egress(LOOPBACK, lambda host: lookups.append(host) or ["127.0.0.1"])
    async with open_site() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        async with getattr(egress, kind)() as client:
            assert (await client.get(f"http://shop.test:{site.port}")).text == "Hello."
    assert lookups == ["shop.test"] and not proxy.seen
    assert site.seen[0].headers["host"] == f"shop.test:{site.port}"


@both_libraries
async def test_a_refused_host_gets_no_request(site, kind):
    async with getattr(Egress(), kind)() as client:
        with pytest.raises(AddressNotAllowed):
            await client.get(site.url)
    assert not site.seen


@both_libraries
async def test_size_is_bounded_after_decompression(site, kind):
    bomb, fine = gzip.compress(bytes(30 * 2**20)), gzip.compress(b"two ") + gzip.compress(b"parts")
    site.answer = lambda seen: Response(
        bomb if seen.path == "/bomb" else fine, headers={"content-encoding": "gzip"}
    )
    async with getattr(Egress(LOOPBACK), kind)(max_bytes=1000) as client:
        assert (await client.get(site.url)).text == "two parts"
        tracemalloc.start()
        with pytest.raises(ResponseTooLarge):
            await client.get(site.url + "/bomb")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2**21


@both_libraries
async def test_time_is_bounded_even_if_the_answer_trickles(site, kind):
    async def trickle():
        while True:
            yield b"."
            await asyncio.sleep(0.01)

    site.answer = lambda seen: StreamingResponse(trickle())
    async with getattr(Egress(LOOPBACK), kind)(timeout=0.2) as client:
        with pytest.raises((httpx.TimeoutException, httpx2.TimeoutException)):
            await client.get(site.url)


@both_libraries
async def test_a_shared_client_keeps_no_cookies(site, kind):
    site.answer = lambda seen: Response(headers={"set-cookie": "session=1"})
    async with getattr(Egress(LOOPBACK), kind)() as client:
        await client.get(site.url)
        await client.get(site.url)
    assert "cookie" not in site.seen[1].headers


async def test_a_raw_socket_is_checked_the_same_way(site):
    with await Egress(LOOPBACK, lambda host: ["127.0.0.1"]).connect("mail.test", site.port) as sock:
        assert sock.getpeername() == ("127.0.0.1", site.port)
    with pytest.raises(AddressNotAllowed):
        Egress().connect_sync("127.0.0.1", site.port)
