"""OpenID Connect against a real provider, and connecting an inbox against Gmail's stand-in."""

from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.console.identity_provider import IdentityProvider
from tests.console.signing_in import Visitor
from tests.mail.providers import ADDRESS, Gmail
from tests.support.stack import Stack

CALLBACK = "/connections/oauth/callback"


@pytest.fixture(scope="module")
def issuer():
    with IdentityProvider() as server:
        yield server


@pytest.fixture(scope="module")
def gmail():
    with Gmail() as server:
        yield server


@pytest.fixture(scope="module")
def own_stack(issuer, gmail):
    settings = issuer.settings() | gmail.settings()
    env = {f"ROTA_{name.upper()}": value for name, value in settings.items()}
    others = ("scheduler", "ingress", "mailwatch", "runner", "notifier")
    with Stack(scale=dict.fromkeys(others, 0), env=env) as started:
        issuer.client["redirect_uris"] = [f"{started.info['api_url']}/sign-in/oidc/callback"]
        yield started


@pytest.fixture
def team(own_stack):
    with own_stack.account() as made:
        yield made


@pytest.fixture
def visitor(own_stack):
    with Visitor(own_stack) as nobody:
        yield nobody


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def visit_provider(visitor, issuer, email, verified=True, in_token=True, **changed):
    """Returns where the provider sends the browser back to."""
    asked = query_of(visitor.get("/sign-in/oidc", params={"next": "/usage"}).headers["location"])
    assert asked["code_challenge_method"] == "S256"
    query = urlencode(asked | changed)
    return issuer.sign_in(query, in_token, email=email, email_verified=verified)


@pytest.mark.parametrize("in_token", [True, False], ids=["ID token", "userinfo"])
def test_a_member_signs_in_at_the_provider(visitor, issuer, team, in_token):
    assert "single sign-on" in visitor.get("/sign-in").text
    back = visit_provider(visitor, issuer, team.email.upper(), in_token=in_token)
    assert visitor.get(back).headers["location"] == "/usage"
    assert visitor.get("/v1/me").json()["email"] == team.email
    assert visitor.get(back).status_code == 400


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ({"verified": False}, 403, "not verified"),
        ({"verified": None}, 403, "not verified"),
        ({"email": "stranger@example.com"}, 403, "not a member"),
        ({"state": "another"}, 400, "another browser"),
        ({"nonce": "another"}, 502, "not valid"),
        ({"code_challenge": "another"}, 502, "not valid"),
    ],
)
def test_a_doubtful_answer_signs_nobody_in(visitor, issuer, team, fault, status, cause):
    answer = visitor.get(visit_provider(visitor, issuer, **{"email": team.email} | fault))
    assert answer.status_code == status
    assert cause in answer.text
    assert not visitor.is_signed_in


def test_only_the_browser_that_set_out_can_come_back(own_stack, visitor, issuer, team):
    back = visit_provider(visitor, issuer, team.email)
    with Visitor(own_stack) as other:
        assert other.get(back).status_code == 400


def test_an_inbox_is_connected_and_then_mended_rather_than_doubled(visitor, gmail, team):
    def connect(**changed):
        there = visitor.get("/connections/oauth/gmail").headers["location"]
        back = {"code": gmail.consent(there), "state": query_of(there)["state"]}
        return visitor.get(CALLBACK, params=back | changed)

    visitor.sign_in(team)
    assert connect(state="another").status_code == 400
    assert connect(code="").status_code == 403
    assert not team.items("/v1/connections")

    page = visitor.get(connect().headers["location"]).text
    assert f"Connected to {ADDRESS}" in page
    assert gmail.refresh_tokens[-1] not in page
    gmail.revoke()
    connect()
    [inbox] = team.items("/v1/connections")
    assert not inbox["shared"]
    assert team.post(f"/v1/connections/{inbox['id']}/test")["ok"]
    assert "OAuth client" in visitor.get("/connections/oauth/outlook").text
