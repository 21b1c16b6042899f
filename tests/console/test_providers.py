"""OpenID Connect against a real provider, and connecting an inbox against Gmail's stand-in."""

import threading
from operator import attrgetter
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.console.signing_in import Visitor
from tests.mail.providers import ADDRESS, Gmail
from tests.support.stack import Stack

pytestmark = pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning")

CALLBACK = "/connections/oauth/callback"


@pytest.fixture(scope="module")
def issuer():
    import flask
    import oidc_provider_mock
    from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
    from werkzeug.serving import make_server

    app = oidc_provider_mock.app(require_nonce=True)
    app.verifiers = []  # It does not check PKCE itself.
    app.before_request(lambda: app.verifiers.extend(flask.request.form.getlist("code_verifier")))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    app.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        # Its last release for Python 3.11 reads these where Authlib no longer has them.
        for name in ("redirect_uri", "scope", "data"):
            moved = property(attrgetter(f"payload.{name}"))
            patch.setattr(FlaskOAuth2Request, name, moved, raising=False)
        yield app
    server.shutdown()


@pytest.fixture(scope="module")
def gmail():
    with Gmail() as server:
        yield server


@pytest.fixture(scope="module")
def own_stack(issuer, gmail):
    oidc = {"oidc_issuer": issuer.url, "oidc_client_id": "rota", "oidc_client_secret": "secret"}
    env = {f"ROTA_{name.upper()}": value for name, value in (oidc | gmail.settings()).items()}
    others = ("scheduler", "ingress", "mailwatch", "runner", "notifier")
    with Stack(scale=dict.fromkeys(others, 0), env=env) as started:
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


def visit_provider(visitor, issuer, email, verified=True, **changed):
    """Returns what Rota asked the provider, and where the provider sends the browser back to."""
    with httpx.Client(trust_env=False, verify=False) as provider:
        provider.put(f"{issuer.url}/users/1", json={"email": email, "email_verified": verified})
        there = visitor.get("/sign-in/oidc", params={"next": "/usage"}).headers["location"]
        asked = query_of(there)
        address = f"{there.partition('?')[0]}?{urlencode(asked | changed)}"
        back = provider.post(address, data={"sub": "1"})
    return asked, back.headers["location"]


def test_a_member_signs_in_at_the_provider_with_pkce(visitor, issuer, team):
    assert "single sign-on" in visitor.get("/sign-in").text
    asked, back = visit_provider(visitor, issuer, team.email.upper())
    assert visitor.get(back).headers["location"] == "/usage"
    assert visitor.get("/v1/me").json()["email"] == team.email
    assert asked["code_challenge"] == create_s256_code_challenge(issuer.verifiers[-1])
    assert visitor.get(back).status_code == 400


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ({"verified": False}, 403, "not verified"),
        ({"verified": None}, 403, "not verified"),
        ({"email": "stranger@example.com"}, 403, "not a member"),
        ({"state": "another"}, 400, "another browser"),
        ({"nonce": "another"}, 502, "not valid"),
    ],
)
def test_a_doubtful_answer_signs_nobody_in(visitor, issuer, team, fault, status, cause):
    answer = visitor.get(visit_provider(visitor, issuer, **{"email": team.email} | fault)[1])
    assert answer.status_code == status
    assert cause in answer.text
    assert not visitor.is_signed_in


def test_only_the_browser_that_set_out_can_come_back(own_stack, visitor, issuer, team):
    _, back = visit_provider(visitor, issuer, team.email)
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
