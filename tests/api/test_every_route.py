"""Every route in the OpenAPI document, tried as each kind of caller."""

import re

import pytest

from rota import callbacks, tables
from rota.bus import dead_letters
from rota.ids import new_id
from tests.api.team import DAILY, SECRET, UNCALLED, Person
from tests.support.client import unique

OK = "ok"
# The answer for: viewer, teammate, another account's admin, admin, creator. Nobody always gets 401.
LIST = (OK, OK, OK, OK, OK)
EVERYONE = (OK, OK, 404, OK, OK)
WRITERS = (403, OK, OK, OK, OK)
ADMINS = (403, 403, OK, OK, 403)
OUR_ADMIN = (403, 403, 404, OK, 403)
OVERSEERS = (403, 403, 404, OK, OK)
CREATOR = (403, 403, 404, 403, OK)
PRIVATE = (404, 404, 404, 404, OK)
OPERATOR = (403, 403, 403, 403, 403)

R = "/routines/{routine_id}"
TABLE = {
    "POST /accounts": OPERATOR,
    "GET /accounts": OPERATOR,
    "GET /accounts/{account_id}": OPERATOR,
    "PATCH /accounts/{account_id}": OPERATOR,
    "GET /dead-letters": OPERATOR,
    "POST /dead-letters/{letter_id}/retry": OPERATOR,
    "DELETE /dead-letters/{letter_id}": OPERATOR,
    "POST /events/republish": OPERATOR,
    "GET /account": LIST,
    "PATCH /account": ADMINS,
    "GET /me": LIST,
    "POST /members": ADMINS,
    "GET /members": LIST,
    "GET /members/{member_id}": EVERYONE,
    "PATCH /members/{member_id}": OUR_ADMIN,
    "DELETE /members/{member_id}": OUR_ADMIN,
    "POST /tokens": LIST,
    "GET /tokens": LIST,
    "GET /tokens/{token_id}": PRIVATE,
    "PATCH /tokens/{token_id}": PRIVATE,
    "DELETE /tokens/{token_id}": PRIVATE,
    "POST /connections": WRITERS,
    "GET /connections": LIST,
    "GET /connections/{connection_id}": (404, 404, 404, OK, OK),
    "PATCH /connections/{connection_id}": (404, 404, 404, 403, OK),
    "DELETE /connections/{connection_id}": (404, 404, 404, OK, OK),
    "POST /connections/{connection_id}/test": (404, 404, 404, 403, OK),
    "POST /agents": ADMINS,
    "GET /agents": LIST,
    "GET /agents/{agent_id}": EVERYONE,
    "PATCH /agents/{agent_id}": OUR_ADMIN,
    "DELETE /agents/{agent_id}": OUR_ADMIN,
    "GET /agents/{agent_id}/memory": EVERYONE,
    "DELETE /agents/{agent_id}/memory/{memory_id}": PRIVATE,
    "GET /agents/{agent_id}/knowledge": EVERYONE,
    "POST /agents/{agent_id}/knowledge": OUR_ADMIN,
    "DELETE /agents/{agent_id}/knowledge/{document_id}": OUR_ADMIN,
    "POST /skills": WRITERS,
    "GET /skills": LIST,
    "GET /skills/{skill_id}": EVERYONE,
    "PATCH /skills/{skill_id}": OVERSEERS,
    "DELETE /skills/{skill_id}": OVERSEERS,
    "POST /schedules/preview": LIST,
    "POST /routines/resume-all": WRITERS,
    "POST /routines": (403, OK, 422, OK, OK),
    "GET /routines": LIST,
    f"GET {R}": EVERYONE,
    f"PATCH {R}": CREATOR,
    f"DELETE {R}": OVERSEERS,
    f"POST {R}/pause": OVERSEERS,
    f"POST {R}/resume": CREATOR,
    f"POST {R}/stop": OVERSEERS,
    f"POST {R}/reset-url": CREATOR,
    f"POST {R}/take-over": OUR_ADMIN,
    f"PUT {R}/draft": CREATOR,
    f"DELETE {R}/draft": CREATOR,
    f"POST {R}/draft/apply": CREATOR,
    f"POST {R}/run": CREATOR,
    f"GET {R}/why": EVERYONE,
    f"POST {R}/replays": CREATOR,
    f"POST {R}/backtests": CREATOR,
    f"GET {R}/backtests": OVERSEERS,
    f"GET {R}/backtests/{{backtest_id}}": OVERSEERS,
    "GET /templates": LIST,
    "POST /templates/{template_id}/install": (403, OK, 422, OK, OK),
    "GET /triggers": LIST,
    "GET /triggers/{trigger_id}": EVERYONE,
    "POST /triggers/{trigger_id}/replay": CREATOR,
    "GET /runs": LIST,
    "GET /runs/{run_id}": EVERYONE,
    "GET /runs/{run_id}/transcript": OVERSEERS,
    "GET /runs/{run_id}/files": OVERSEERS,
    "GET /runs/{run_id}/files/{name}": OVERSEERS,
    "POST /runs/{run_id}/stop": OVERSEERS,
    "POST /runs/{run_id}/continue": CREATOR,
    "POST /conversations": WRITERS,
    "GET /conversations": LIST,
    "GET /conversations/{conversation_id}": (404, 404, 404, OK, OK),
    "PATCH /conversations/{conversation_id}": OUR_ADMIN,
    "DELETE /conversations/{conversation_id}": OUR_ADMIN,
    "GET /conversations/{conversation_id}/messages": (404, 404, 404, OK, OK),
    "POST /conversations/{conversation_id}/messages": (404, 404, 404, 403, OK),
    "GET /approvals": LIST,
    "POST /approvals/approve": WRITERS,
    "POST /approvals/deny": WRITERS,
    "GET /approvals/{approval_id}": OVERSEERS,
    "POST /approvals/{approval_id}/approve": OVERSEERS,
    "POST /approvals/{approval_id}/deny": OVERSEERS,
    "POST /grants": OVERSEERS,
    "GET /grants": LIST,
    "GET /grants/{grant_id}": OVERSEERS,
    "PATCH /grants/{grant_id}": OVERSEERS,
    "DELETE /grants/{grant_id}": OVERSEERS,
    "POST /callbacks/{token}": LIST,
    "POST /apply": WRITERS,
    "GET /export": LIST,
    "GET /notices": LIST,
    "POST /notices/read": LIST,
    "GET /usage": LIST,
    "GET /events": LIST,
}
# It is in the input, result, file, chat, memory, approval and draft of the creator's routine.
CONFIDENTIAL = "confidential"


class Scene:
    """The creator's things. Each is made when a route first names it."""

    def __init__(self, team, sink, route):
        self.team, self.creator, self.world = team, team.creator, team.world
        self.sink, self.route, self._made = sink, route, {}

    async def of(self, name):
        if name not in self._made:
            self._made[name] = await getattr(self, name)()
        return self._made[name]

    async def path(self):
        path = self.route.split()[1]
        for name in re.findall(r"{(\w+)}", path):
            path = path.replace(f"{{{name}}}", await self.of(name))
        return path

    async def request(self):
        method, path = self.route.split()
        if path.endswith("/knowledge") and method == "POST":
            return {"params": {"name": "notes"}, "content": b"Some notes."}
        bodies = {
            "POST /accounts": {"name": "New", "owner_email": "new@example.com"},
            "POST /events/republish": {"since": "2020-01-01T00:00:00Z"},
            "POST /members": {"email": f"{unique()}@example.com", "role": "viewer"},
            "POST /connections": {"kind": "slack", "name": unique(), "url": UNCALLED},
            "POST /agents": {"name": unique()},
            "POST /skills": {"name": unique(), "instructions": "Be brief."},
            "POST /schedules/preview": {"text": "every day at 9"},
            "POST /routines": self.team.routine_body(),
            f"POST {R}/replays": {"verdict": "accepted"},
            "POST /conversations": {"kind": "channel", "name": unique()},
            "PATCH /conversations/{conversation_id}": {"name": unique()},
            "POST /conversations/{conversation_id}/messages": {"text": "Hello"},
            "POST /runs/{run_id}/continue": {"text": "Why?"},
            "POST /approvals/approve": {"ids": ["apr_unknown"]},
            "POST /approvals/deny": {"ids": ["apr_unknown"]},
            "POST /apply": {"manifest": {"skills": [{"name": unique(), "instructions": "Do."}]}},
        }
        if self.route == "POST /grants":
            return {"json": await self._terms()}
        if path.endswith("/install"):
            return {"json": {"name": unique(), "agent_id": self.world.echo.id}}
        return {"json": bodies.get(self.route, {} if method in ("POST", "PUT", "PATCH") else None)}

    async def _terms(self):
        return {"routine_id": await self.of("routine_id"), "tool": "post", "condition": "to"}

    async def account_id(self):
        return self.world.account.id

    async def letter_id(self):
        async with self.world.db.begin() as tx:
            dead_letters.keep(tx, "consumer", "rota.run.started.x", b"{}", "It failed.")
        return (await self.world.rows("dead_letters"))[-1].id

    async def member_id(self):
        return (await self.team.join()).id

    async def token_id(self):
        return (await self.creator.make("token")).id

    async def connection_id(self):
        hook = {"kind": "webhook", "url": self.sink.url, "secret": SECRET}
        return (await self.creator.make("connection", **hook)).id

    async def agent_id(self):
        return (await self.world.agent()).id

    async def memory_id(self):
        whose = {"agent_id": await self.of("agent_id"), "member_id": self.creator.id}
        whose |= {"account_id": self.world.account.id, "id": new_id("mry")}
        async with self.world.db.begin() as tx:
            tx.add(tables.agents_work.memories, **whose, text=CONFIDENTIAL)
        return whose["id"]

    async def document_id(self):
        path = f"/agents/{await self.of('agent_id')}/knowledge?name=notes"
        return (await self.team.admin.ask("POST", path, content=b"Notes.")).json()["id"]

    async def skill_id(self):
        return (await self.creator.make("skill", instructions="Be brief.")).id

    async def routine(self):
        loop = {"start": {"kind": "loop", "every_seconds": 600}}
        routine = await self.creator.routine(**loop if self.route == f"POST {R}/stop" else {})
        await self.creator.put(f"{routine.path}/draft", instruction=CONFIDENTIAL)
        return routine

    async def trigger(self):
        routine = await self.of("routine")
        if self.route == "POST /runs/{run_id}/stop" or "callbacks" in self.route:
            return await self.creator.post(f"{routine.path}/run")
        return await self.team.run(routine, CONFIDENTIAL, input=CONFIDENTIAL)

    async def routine_id(self):
        await self.of("trigger")
        return (await self.of("routine")).id

    async def trigger_id(self):
        return (await self.of("trigger"))["id"]

    async def run_id(self):
        return (await self.of("trigger"))["run_id"]

    async def backtest_id(self):
        return (await self.creator.post(f"/routines/{await self.of('routine_id')}/backtests"))["id"]

    async def template_id(self):
        return "morning-brief"

    async def name(self):
        file = {"run_id": await self.of("run_id"), "name": "a.txt"}
        async with self.world.db.begin() as tx:
            tx.add(tables.agents_work.files, **file, content=CONFIDENTIAL.encode())
        return file["name"]

    async def conversation_id(self):
        if self.route.startswith(("PATCH", "DELETE")):
            return (await self.creator.make("conversation", kind="channel")).id
        await self.of("trigger")
        return (await self.of("routine"))["conversation_id"]

    async def approval_id(self):
        return await self.team.approval(await self.of("run_id"), arguments={"to": CONFIDENTIAL})

    async def grant_id(self):
        return (await self.creator.post("/grants", **await self._terms()))["id"]

    async def token(self):
        return callbacks.url_for("", self.world.db.secrets, await self.of("run_id")).split("/")[-1]


async def test_the_table_has_every_route(team):
    paths = (await team.http.get("/openapi.json")).json()["paths"]

    routes = {f"{m.upper()} {path.removeprefix('/v1')}" for path in paths for m in paths[path]}

    assert routes == set(TABLE)


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
async def test_each_caller_can_do_what_their_role_allows_and_no_more(team, sink, url, method):
    await team.world.limit(routines=1000)
    background = Scene(team, sink, "GET /")
    for name in ("approval_id", "grant_id", "memory_id", "connection_id", "name"):
        await background.of(name)
    await team.creator.routine(start=DAILY)
    people = {"nobody": team.nobody, "forger": Person(team, "rota_made_up"), "viewer": team.viewer}
    people |= {"teammate": team.teammate, "outsider": await team.outsider()}
    people |= {"admin": team.admin, "creator": team.creator, "operator": team.operator}
    wrong = []

    for route, answers in TABLE.items():
        if not route.startswith(method):
            continue
        is_open = "callbacks" in route
        strangers = (OK, OK) if is_open else (401, 401)
        expected = (*strangers, *answers, OK if is_open or answers is OPERATOR else 403)
        scene = Scene(team, sink, route)
        for (who, person), wanted in zip(people.items(), expected, strict=True):
            request = await scene.request()
            answer = await person.ask(
                method, await scene.path(), request.pop("json", None), **request
            )
            if (OK if answer.is_success else answer.status_code) != wanted:
                wrong.append(f"{route} as {who}: {answer.status_code} {answer.text}")
            secrets = [CONFIDENTIAL, "/hooks/"] if route != "POST /routines" else [CONFIDENTIAL]
            if who not in ("admin", "creator") and any(each in answer.text for each in secrets):
                wrong.append(f"{route} shows {who} what is private")
            if who == "outsider" and team.creator.id in answer.text:
                wrong.append(f"{route} shows another account's member")
            if answer.is_success and method != "GET":
                scene = Scene(team, sink, route)

    assert not wrong, "\n".join(wrong)
