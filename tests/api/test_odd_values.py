"""Each field of a good body, replaced in turn by values that do not belong there."""

import copy
import json

import pytest

from rota.egress import Egress
from tests.api.team import INBOX, SECRET, UNCALLED
from tests.support.client import unique

ODD = [None, "", [{}], {"kind": []}, "\x00\ud800", 10**30]


def changed(body):
    for name, value in body.items() if isinstance(body, dict) else enumerate(body):
        below = list(changed(value)) if isinstance(value, dict | list) else []
        for other in [*ODD, *below]:
            variant = copy.copy(body)
            variant[name] = other
            yield variant


@pytest.fixture(autouse=True)
def no_lookups(monkeypatch):
    def unresolved(_egress, _host):
        raise OSError

    monkeypatch.setattr(Egress, "resolve_sync", unresolved)


async def test_no_odd_value_gets_a_server_error(team):
    await team.world.limit(routines=10_000)
    verify = {"scheme": "github", "secrets": ["a"]}
    once = {"kind": "once", "at": "2100-01-01T09:00", "ends_at": "2101-01-01"}
    watched = {"kind": "schedule", "schedule": once, "only_if_changed": {"url": UNCALLED}}
    references = {"skill_id": None, "approvers": [team.admin.id], "deliver_to": [], "model": None}
    bodies = [
        ("routine", team.routine_body(start={"kind": "webhook", "verify": verify}, **references)),
        ("routine", team.routine_body(start=watched)),
        ("routine", team.routine_body(start={"kind": "loop", "every_seconds": 60})),
        ("agent", {"endpoint": {"url": UNCALLED, "secret": SECRET}, "tools": [], "members": []}),
        ("connection", INBOX | {"smtp_url": "smtp://127.0.0.1:9", "shared": True, "key": None}),
        ("connection", {"kind": "mcp", "url": UNCALLED, "headers": {"a": "b"}}),
        ("member", {"role": "member", "is_service": True, "timezone": "UTC", "email": None}),
        ("token", {"expires_at": None, "member_id": None}),
        ("conversation", {"kind": "channel", "agent_id": None}),
    ]
    failed = []

    for noun, body in bodies:
        made = await team.admin.make(noun, **body)
        body.pop("name", None)
        for variant in changed(body):
            for method, path in (("POST", f"/{noun}s"), ("PATCH", made.path)):
                content = json.dumps({"name": unique()} | variant)
                if (await team.admin.ask(method, path, content=content)).is_server_error:
                    failed.append(f"{method} {path} {content}")
        await team.admin.items(f"/{noun}s", limit=200)

    assert not failed, "\n".join(failed)
