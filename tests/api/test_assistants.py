"""The MCP endpoint, through the official client."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp.client.client import Client
from mcp.client.streamable_http import streamable_http_client

from tests.api.team import DAILY, problem

BRIEF = {"name": "Brief", "instruction": "Sum up.", "schedule": DAILY["schedule"]}


@asynccontextmanager
async def assistant_of(person, url):
    async with (
        httpx2.AsyncClient(headers=person.headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        yield client


async def said(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


async def test_it_needs_a_members_token(team):
    assert problem(await team.http.post("/mcp", json={})) == (401, "unauthenticated")


async def test_an_assistant_sees_what_its_member_sees_but_no_webhook_url(team, url):
    routine = await team.creator.routine(name="Orders")
    run_id = (await team.run(routine, "A private result"))["run_id"]

    async with assistant_of(team.creator, url) as own, assistant_of(team.teammate, url) as other:
        listed = await said(own, "list_routines")
        assert "Orders" in listed and "/hooks/" not in listed
        assert "private" in await said(own, "read_run", run_id=run_id)
        runs = await said(other, "list_runs")
        assert run_id in runs and "private" not in runs


async def test_an_assistant_proposes_and_only_a_person_approves(team, url):
    async with assistant_of(team.creator, url) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        never = BRIEF | {"schedule": {"kind": "cron", "expression": "0 0 30 2 *"}}
        refused = await client.call_tool("create_routine", never)
        proposal = json.loads(await said(client, "create_routine", **BRIEF))

    assert not [tool for tool in tools if "approv" in tool]
    assert refused.is_error and "never comes" in refused.content[0].text
    assert await team.creator.items("/routines") == []
    [card] = await team.creator.items("/approvals")
    assert proposal["url"].endswith(card["id"]) and len(card["proposal"]["next"]) == 3

    await team.creator.post(f"/approvals/{card['id']}/approve")
    assert [routine["name"] for routine in await team.creator.items("/routines")] == ["Brief"]
