import asyncio

import pytest
from starlette.responses import Response

from rota.egress import Egress
from rota.tools import CredentialRefused, InDoubt, NotSent, ToolSource
from rota.tools.http import url_under
from rota.tools.results import RESULT_CHARACTERS
from rota.tools.servers import ToolServers
from tests.agents.shop import open_shop
from tests.agents.web import LOOPBACK, open_site

KEY = "sk-very-secret"


@pytest.fixture
async def servers():
    servers = ToolServers(Egress(LOOPBACK))
    yield servers
    await servers.aclose()


@pytest.fixture
async def shop():
    async with open_shop() as shop:
        yield shop


def mcp(shop):
    return ToolSource("1", "mcp", "shop", shop.url, effects=(("refund", "spend"),))


def api(site):
    return ToolSource("2", "http", "crm", site.url + "/v1", (("Authorization", f"Bearer {KEY}"),))


async def call(servers, source, name, caller="run", **arguments):
    [tool] = [tool for tool in await servers.list_tools(source) if tool.name == name]
    return await servers.call(source, tool, arguments, caller=caller)


async def test_only_a_tool_marked_read_only_is_a_read(servers, shop):
    effects = {tool.name: tool.effect for tool in await servers.list_tools(mcp(shop))}
    expected = {"shop_lookup": "read", "shop_post": "write", "shop_refund": "spend"}
    assert expected.items() <= effects.items()


async def test_runs_share_a_session_without_state_and_its_tool_list(servers, shop):
    await call(servers, mcp(shop), "shop_lookup", order="0")
    before = shop.requests
    calls = [call(servers, mcp(shop), "shop_lookup", caller=n, order=str(n)) for n in range(5)]
    answers = await asyncio.gather(*calls)
    assert [a.text for a in answers] == [f"Order {n} holds three teapots." for n in range(5)]
    assert shop.requests == before + 5


async def test_runs_never_share_a_session_that_has_state(servers, shop):
    shop.legacy = True
    used = []
    for caller in ("one", "two", "one"):
        assert not (await call(servers, mcp(shop), "shop_lookup", caller, order="7")).failed
        used.append(shop.sessions[-1])
    assert used[0] == used[2] != used[1]


async def test_a_tools_own_error_is_an_answer(servers, shop):
    assert (await call(servers, mcp(shop), "shop_broken")).failed
    assert "order is missing" in (await call(servers, mcp(shop), "shop_lookup")).text


@pytest.mark.parametrize("json_response", [False, True])
async def test_megabytes_are_cut_short_and_harm_no_later_call(servers, json_response):
    async with open_shop(json_response=json_response) as shop:
        long = await call(servers, mcp(shop), "shop_dump", size=2_000_000)
        huge = await call(servers, mcp(shop), "shop_dump", size=11_000_000)
        after = await call(servers, mcp(shop), "shop_lookup", order="7")
    assert len(long.text) < RESULT_CHARACTERS + 100 and "2,000,000" in long.text
    assert "Ask for less" in huge.text and "teapots" in after.text


@pytest.mark.parametrize(
    ("status", "trouble"), [(401, CredentialRefused), (429, NotSent), (504, InDoubt)]
)
async def test_an_http_error_says_whether_the_call_may_have_landed(servers, shop, status, trouble):
    await servers.list_tools(mcp(shop))
    shop.status, before = status, shop.requests
    with pytest.raises(trouble):
        await call(servers, mcp(shop), "shop_refund", order="7")
    assert shop.requests == before + 1


async def test_a_write_that_times_out_is_in_doubt_and_sent_once(servers, shop, monkeypatch):
    await servers.list_tools(mcp(shop))
    monkeypatch.setattr("rota.tools.mcp.CALL_SECONDS", 2)
    with pytest.raises(InDoubt):
        await call(servers, mcp(shop), "shop_ship", order="7")
    assert len(shop.calls["ship"]) == 1


async def test_a_server_that_is_down_refusing_or_not_mcp_is_named(servers):
    async with open_shop() as shop:
        shop.status = 401
        with pytest.raises(CredentialRefused):
            await servers.list_tools(mcp(shop))
        with pytest.raises(NotSent, match="not a public address"):
            await ToolServers(Egress()).list_tools(mcp(shop))
        shop.status = None
        await servers.list_tools(mcp(shop))
    with pytest.raises(NotSent, match="shop could not be reached"):
        await call(servers, mcp(shop), "shop_refund", order="7")
    async with open_site() as site:
        with pytest.raises(NotSent, match="not as an MCP server"):
            await servers.list_tools(mcp(site))


async def test_an_http_connection_reads_with_get_and_hides_its_key(servers):
    async with open_site() as site:
        site.answer = lambda seen: seen.headers
        effects = {tool.name: tool.effect for tool in await servers.list_tools(api(site))}
        answer = await call(servers, api(site), "crm_get", path="/orders?a=1", query={"b": 2})
        await call(servers, api(site), "crm_post", path="refunds", form={"amount": 5})
    assert [name for name, effect in effects.items() if effect == "read"] == ["crm_get"]
    read, write = site.seen
    assert (read.path, read.query) == ("/v1/orders", "a=1&b=2")
    assert KEY in read.headers["authorization"] and KEY not in answer.text
    assert (write.method, write.body, write.headers["rota-hops"]) == ("POST", b"amount=5", "1")


async def test_a_key_in_the_base_url_is_neither_replaced_nor_shown_escaped(servers):
    async with open_site() as site:
        source = ToolSource("2", "http", "crm", site.url + "/v1?key=very%2Fsecret%3D")
        site.answer = lambda seen: Response(f'{seen.query} "very\\/secret="')
        answer = await call(servers, source, "crm_get", path="/x?key=a", query={"key": "b"})
    assert answer.text.endswith('key=[secret] "[secret]"')


async def test_an_http_connection_follows_no_redirect(servers):
    async with open_site() as site:
        site.answer = lambda seen: Response(status_code=307, headers={"location": "/other"})
        assert (await call(servers, api(site), "crm_post", path="/x", body={})).failed
    assert len(site.seen) == 1


@pytest.mark.parametrize(
    "path", ["../admin", "/a/%2e%2e/%2e%2e/x", "..%2fx", "..;/x", "\\x", "https://b.test/v1/x"]
)
def test_a_path_cannot_leave_the_base_url(path):
    with pytest.raises(ValueError, match="must stay under"):
        url_under("https://a.test/v1", path)


@pytest.mark.parametrize("path", ["x", "/x", "//x", "https://a.test/v1/x"])
def test_a_path_is_taken_as_written(path):
    assert url_under("https://a.test/v1/", path) == "https://a.test/v1/x"
