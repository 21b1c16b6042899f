"""An account's people, each calling the API with their own token."""

from types import SimpleNamespace

from rota import approvals, runs
from rota.ids import new_id
from tests.support.client import unique

OPERATOR = "the-operators-token-for-tests"
SECRET = "whsec_c2lnbmluZy1rZXktZm9yLXRlc3Rz"
# Saving it reaches nothing, and no test calls it.
UNCALLED = "http://127.0.0.1:9"
DAILY = {"kind": "schedule", "schedule": {"kind": "cron", "expression": "0 8 * * *"}}
INBOX = {"kind": "imap", "host": "127.0.0.1", "username": "ann", "password": "the-password"}


def problem(answer):
    assert answer.headers["content-type"] == "application/problem+json", answer.text
    return answer.status_code, answer.json()["code"]


def fields(answer):
    assert answer.status_code == 422, answer.text
    return {error["field"] for error in answer.json()["errors"]}


class Person:
    """`ask` gives the answer, whatever it is. The other verbs assert success and give its JSON."""

    def __init__(self, team, token, member_id=None):
        self.team, self.token, self.id = team, token, member_id
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def ask(self, method, path, body=None, **options):
        headers = self.headers | options.pop("headers", {})
        return await self.team.http.request(
            method, f"/v1{path}", json=body, headers=headers, **options
        )

    async def _do(self, method, path, body=None, **query):
        answer = await self.ask(method, path, body, params=query)
        assert answer.is_success, f"{method} {path}: {answer.text}"
        return answer.json() if answer.content else None

    async def get(self, path, /, **query):
        return await self._do("GET", path, **query)

    async def items(self, path, /, **query):
        return (await self.get(path, **query))["items"]

    async def ids(self, path, /, **query):
        return [each["id"] for each in await self.items(path, **query)]

    async def post(self, path, /, **body):
        return await self._do("POST", path, body)

    async def put(self, path, /, **body):
        return await self._do("PUT", path, body)

    async def patch(self, path, /, **body):
        return await self._do("PATCH", path, body)

    async def delete(self, path, /, **query):
        return await self._do("DELETE", path, **query)

    async def make(self, noun, /, **body):
        made = await self.post(f"/{noun}s", **{"name": unique()} | body)
        return Made(made, noun)

    async def routine(self, **changes):
        return await self.make("routine", **self.team.routine_body(**changes))


class Made(dict):
    def __init__(self, fields, noun):
        super().__init__(fields)
        self.id, self.path = fields["id"], f"/{noun}s/{fields['id']}"


class Team:
    def __init__(self, world, http):
        self.world, self.http = world, http
        self.admin = Person(self, world.token, world.owner.id)
        self.operator, self.nobody = Person(self, OPERATOR), Person(self, None)

    async def gather(self):
        self.creator, self.teammate = await self.join(), await self.join()
        self.viewer = await self.join("viewer")
        return self

    async def join(self, role="member", **more):
        made = await self.admin.post("/members", email=f"{unique()}@example.com", role=role, **more)
        return Person(self, made["token"], made["id"])

    async def outsider(self):
        other = await self.world.other_account()
        return Person(self, other.token, other.owner.id)

    def routine_body(self, **changes):
        usual = {"name": unique(), "instruction": "Report.", "agent_id": self.world.echo.id}
        return usual | {"start": {"kind": "webhook"}} | changes

    async def run(self, routine, result="Done.", **body):
        """Run a routine of the creator's by hand, and finish the run as a runner would."""
        trigger = await self.creator.post(f"{routine.path}/run", **body)
        await self.finish(trigger["run_id"], result)
        return trigger

    async def finish(self, run_id, result="Done."):
        start = "UPDATE runs SET status = 'running', lease_until = now() WHERE id = %(id)s"
        await self.world.sql(start, id=run_id)
        async with self.world.db.begin() as tx:
            await runs.end(tx, run_id, runs.Ending("succeeded", result=result))

    async def approval(self, run_id, kind="action", **card):
        """What that run would have asked for."""
        run = (await self.world.one("runs", id=run_id))._asdict()
        usual = {"tool": "shop_post", "effect": "write", "arguments": {"to": "ann"}}
        usual |= {"waits": False, "detail": {"parameters": {}}}
        async with self.world.db.begin() as tx:
            asker = SimpleNamespace(**run, limits=tx.limits.of("{}"))
            asked = approvals.Request(new_id("apr"), kind, "May I?", **usual | card)
            return await approvals.request(tx, asker, asked)
