import pytest

from rota_api.http import rates
from tests.api.team import Person, problem


@pytest.fixture
def clock(monkeypatch):
    """Stands still, and is later than the minute in which the team was gathered."""
    now = [rates.monotonic() + 60]
    monkeypatch.setattr(rates, "monotonic", lambda: now[0])
    monkeypatch.setattr(rates, "MOST_UNKNOWN", 3)
    monkeypatch.setattr(rates, "MOST_KNOWN", 5)
    return now


async def statuses(person, count, **headers):
    return [(await person.ask("GET", "/me", headers=headers)).status_code for _ in range(count)]


async def test_strangers_are_cut_short_for_a_minute_while_members_go_on(team, clock):
    for number in range(3):
        assert await statuses(Person(team, f"rota_wrong{number}"), 1) == [401]

    refused = await Person(team, "rota_wrong").ask("GET", "/me")

    assert problem(refused) == (429, "rate_limited") and int(refused.headers["retry-after"]) > 0
    for path in ("/sign-in", "/sign-in/link/wrong", "/v1/callbacks/wrong", "/mcp"):
        assert (await team.http.post(path)).status_code == 429
    assert (await team.http.get("/healthz")).status_code == 200
    assert await statuses(team.admin, 1) == [200]
    clock[0] += 60
    assert await statuses(team.nobody, 1) == [401]


async def test_a_good_token_has_its_own_allowance_and_uses_none_of_its_addresses(team, clock):
    assert await statuses(team.creator, 7) == [200] * 6 + [429]
    assert await statuses(team.teammate, 1) == [200]
    await team.operator.get("/accounts")
    assert await statuses(team.nobody, 4) == [401] * 3 + [429]


async def test_behind_a_proxy_each_client_is_counted_by_the_address_that_the_proxy_saw(team, clock):
    def via_proxy(addresses):
        return {"X-Forwarded-For": addresses}

    assert await statuses(team.nobody, 4, **via_proxy("203.0.113.1")) == [401] * 3 + [429]
    assert await statuses(team.nobody, 1, **via_proxy("203.0.113.9, 203.0.113.1")) == [429]
    assert await statuses(team.nobody, 1, **via_proxy("203.0.113.2")) == [401]
