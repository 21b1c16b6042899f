"""The HTTP API, as a test calls it."""

import secrets

import httpx

from tests.support.waiting import PATIENCE_SECONDS, eventually

UNFINISHED = ("queued", "running", "waiting")


def unique(prefix="x"):
    return f"{prefix}{secrets.token_hex(4)}"


class Client:
    """Each verb asserts success and returns the JSON. `http` is there for the other answers."""

    def __init__(self, api_url, token):
        self.api_url, self.token = api_url, token
        self.http = _http(base_url=api_url, headers={"Authorization": f"Bearer {token}"})
        self._anonymous = _http()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self._anonymous.close()

    def get(self, path, /, **query):
        return _json(self.http.get(path, params=query))

    def post(self, path, /, **body):
        return _json(self.http.post(path, json=body))

    def patch(self, path, /, **body):
        return _json(self.http.patch(path, json=body))

    def put(self, path, /, **body):
        return _json(self.http.put(path, json=body))

    def delete(self, path, /, **query):
        return _json(self.http.delete(path, params=query))

    def items(self, path, /, **query):
        """Every page of a list."""
        page = self.get(path, limit=200, **query)
        found = page["items"]
        while page["next_cursor"]:
            page = self.get(path, limit=200, cursor=page["next_cursor"], **query)
            found += page["items"]
        return found

    def connection(self, body):
        return self.post("/v1/connections", **body)

    def agent(self, **fields):
        usual = {"name": unique("Agent ")} | ({} if "endpoint" in fields else {"model": "echo"})
        return self.post("/v1/agents", **usual | fields)

    def routine(self, agent=None, **fields):
        """A webhook routine on a new `echo` agent, unless told otherwise."""
        usual = {"name": unique("Routine "), "instruction": "Say what happened."}
        usual |= {"start": {"kind": "webhook"}, "agent_id": (agent or self.agent())["id"]}
        return self.post("/v1/routines", **usual | fields)

    def send(self, routine, body=None, **headers):
        """Call the routine's webhook, and return the trigger's ID."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        answer = self._anonymous.post(routine["webhook_url"], json=body or {}, headers=named)
        return _json(answer)["trigger_id"]

    def run_now(self, routine, **body):
        """Return the trigger's ID."""
        return self.post(f"/v1/routines/{routine['id']}/run", **body)["id"]

    def run_of(self, trigger_id, status=None):
        """Wait until the trigger's run has that status, or else any final one, and return it."""

        def reached():
            run_id = self.get(f"/v1/triggers/{trigger_id}")["run_id"]
            assert run_id, "no run yet"
            run = self.get(f"/v1/runs/{run_id}")
            assert run["status"] == status or run["status"] not in UNFINISHED, run
            return run

        run = eventually(reached, f"the run to be {status or 'finished'}")
        assert status in (None, run["status"]), run
        return run


class Account(Client):
    """A new account, as its first admin."""

    def __init__(self, api_url, operator_token, **fields):
        self._operator_token = operator_token
        fields = {"name": unique("Team "), "owner_email": f"{unique()}@example.com"} | fields
        with Client(api_url, operator_token) as operator:
            created = operator.post("/v1/accounts", **fields)
        self.id, self.email = created["id"], fields["owner_email"]
        super().__init__(api_url, created["token"])

    def limit(self, **limits):
        with Client(self.api_url, self._operator_token) as operator:
            operator.patch(f"/v1/accounts/{self.id}", limits=limits)

    def member(self, role="member"):
        email = f"{unique()}@example.com"
        created = self.post("/v1/members", email=email, role=role)
        member = Client(self.api_url, created["token"])
        member.id, member.email = created["id"], email
        return member


def _http(**options):
    # Plain HTTP only, so the 20 ms that loading the system's certificates takes is saved.
    return httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False, verify=False, **options)


def _json(response):
    __tracebackhide__ = True
    asked = f"{response.request.method} {response.request.url.path}"
    assert response.is_success, f"{asked} answered {response.status_code}: {response.text}"
    return response.json() if response.content else None
