"""What any request can count on, however it is written."""

import json
import subprocess
import sys

import httpx

from rota.service import Service
from rota_api.http.application import application
from rota_api.http.bodies import MAX_BYTES
from rota_cli.embedded.ports import free_port
from tests.api.team import DAILY, fields, problem


async def test_all_faults_come_together_with_paths_from_the_top(team):
    await team.creator.routine(name="Taken")
    weekly = {"kind": "weekly", "days": ["mon", "someday"], "times": ["08:00"], "weekly": 1}
    body = {
        "name": "TAKEN",
        "agent_id": "agt_unknown",
        "start": {"kind": "schedule", "schedule": weekly, "overlap": "sometimes"},
        "max_run_seconds": 0,
        "state": "ended",
        "skill_id": "skl_unknown",
        "channel_id": "cnv_unknown",
        "approvers": [team.admin.id, "mem_unknown"],
        "deliver_to": ["con_unknown"],
        "model": "nowhere:m",
        "expect": {"tools": "all"},
        "colour": "red",
    }

    answer = await team.creator.ask("POST", "/routines", body)

    assert problem(answer) == (422, "invalid")
    assert fields(answer) == {
        *("name", "instruction", "agent_id", "max_run_seconds", "state", "skill_id", "channel_id"),
        *("start.schedule.days.1", "start.schedule.weekly", "start.overlap"),
        *("approvers.1", "deliver_to.0", "model", "expect.tools", "colour"),
    }
    assert len(await team.creator.items("/routines")) == 1


async def test_a_fault_is_named_wherever_it_lies(team):
    never = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "0 0 30 2 *"}}
    cases = [
        ({"start": {"kind": "pigeon"}}, "start.kind", "invalid"),
        ({"start": {}}, "start.kind", "invalid"),
        ({"start": []}, "start", "invalid"),
        ({"start": {"kind": "webhook", "filter": "a =="}}, "start.filter", "invalid"),
        ({"start": {"kind": "schedule", "schedule": {}}}, "start.schedule.kind", "invalid"),
        ({"start": never}, "start.schedule", "never_runs"),
        ({"instruction": "a\x00b"}, "instruction", "invalid"),
        ({"instruction": "a\ud800b"}, "instruction", "invalid"),
        ({"agent_id": "\x00"}, "agent_id", "invalid"),
        ({"\ud800": 1}, "\ufffd", "invalid"),
    ]
    for change, field, code in cases:
        content = json.dumps(team.routine_body(**change))
        answer = await team.creator.ask("POST", "/routines", content=content)
        assert field in fields(answer) and problem(answer) == (422, code), answer.text


async def test_a_body_that_is_no_json_object_is_refused_with_the_cause(team):
    cases = {
        b"{": "not JSON",
        b"[]": "JSON object",
        b"\xff": "UTF-8",
        b'{"name": NaN}': "NaN",
        b'{"name": ' + b"1" * 5000 + b"}": "not JSON",
        b"[" * 100_000: "nested",
        b'{"name":' * 100 + b"1" + b"}" * 100: "nested",
    }
    for content, cause in cases.items():
        answer = await team.creator.ask("POST", "/skills", content=content)
        assert problem(answer) == (422, "invalid") and cause in answer.json()["detail"]


async def test_a_body_reads_the_same_with_a_byte_order_mark_and_any_content_type(team):
    content = '\ufeff{"name": " Café ",\r\n "instructions": "Do."}\r\n'.encode()
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    answer = await team.creator.ask("POST", "/skills", content=content, headers=form)

    assert (answer.status_code, answer.json()["name"]) == (201, "Café")


async def test_a_body_past_the_limit_is_refused_even_in_chunks(team):
    async def chunks():
        for _ in range(3):
            yield b" " * (MAX_BYTES // 2)

    for content in (b" " * (MAX_BYTES + 1), chunks()):
        answer = await team.creator.ask("POST", "/skills", content=content)
        assert problem(answer) == (413, "too_large")


async def test_odd_paths_and_queries_are_refused_plainly(team):
    cases = {
        "/routines/%00": 404,
        "/runs/%ED%A0%80": 404,
        "/nothing": 404,
        "/runs?limit=201": 422,
        "/runs?status=happy": 422,
        "/runs?routine=x": 422,
        "/runs?since=yesterday": 422,
        "/runs?since=0001-01-01T00:00:00%2B05:00": 422,
        "/runs?cursor=%00": 422,
        "/triggers?key=%00": 422,
    }
    for path, status in cases.items():
        assert problem(await team.admin.ask("GET", path))[0] == status, path
    assert problem(await team.admin.ask("PUT", "/runs")) == (405, "method_not_allowed")


async def test_a_list_pages_by_key_while_it_grows(team):
    made = [(await team.creator.routine(start=DAILY)).id for _ in range(5)]

    first = await team.viewer.get("/routines", limit=3)
    await team.creator.routine()
    second = await team.viewer.get("/routines", limit=2, cursor=first["next_cursor"])

    assert [each["id"] for each in first["items"] + second["items"]] == made[::-1]
    assert second["next_cursor"] is None


async def test_without_postgres_the_answer_is_503_and_the_service_is_still_alive(world):
    down = {"database_url": f"postgresql://rota:the-password@127.0.0.1:{free_port()}/rota"}
    service = Service("api", world.settings.model_copy(update=down))
    transport = httpx.ASGITransport(application(service))
    async with httpx.AsyncClient(transport=transport, base_url="http://rota.test") as http:
        answer = await http.get("/v1/runs", headers={"Authorization": f"Bearer {world.token}"})
        alive = await http.get("/healthz")

    assert problem(answer) == (503, "unavailable") and answer.headers["Retry-After"]
    assert "the-password" not in answer.text and alive.status_code == 200


async def test_answers_match_the_openapi_document(team):
    import jsonschema

    spec = (await team.http.get("/openapi.json")).json()
    routine = await team.creator.routine()
    await team.creator.routine(start=DAILY)
    await team.approval((await team.run(routine))["run_id"])
    await team.admin.make("connection", kind="model")

    for noun in ("routines", "runs", "triggers", "approvals", "agents", "connections", "events"):
        answer = spec["paths"][f"/v1/{noun}"]["get"]["responses"]["200"]["content"]
        page = await team.admin.get(f"/{noun}")
        assert page["items"]
        jsonschema.validate(page, answer["application/json"]["schema"] | spec)


def test_starting_imports_no_heavy_library():
    code = "import sys, rota_api.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout

    assert not {b"mcp", b"pydantic_ai", b"holidays", b"pypdf"} & set(loaded.split())
