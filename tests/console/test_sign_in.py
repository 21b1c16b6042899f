import re

import psycopg
import pytest

from rota_api.console.screens.sign_in import own_path
from rota_api.console.sessions import MAX_LINKS
from tests.console.signing_in import Visitor, links_to, printed_link
from tests.support.client import unique


def test_a_link_is_spent_only_by_its_button_and_only_once(stack, account, visitor):
    link = visitor.ask_for_link(f" {account.email.upper()} ", next="/approvals?show=all")
    assert visitor.head(link).status_code == visitor.get(link).status_code == 200
    assert not visitor.is_signed_in

    answer = visitor.post(link)
    assert answer.headers["location"] == "/approvals?show=all"
    assert {"HttpOnly", "SameSite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    assert visitor.is_signed_in
    with Visitor(stack) as second:
        assert second.post(link).status_code == 410
        assert not second.is_signed_in


def test_an_expired_link_signs_nobody_in(stack, account, visitor):
    assert visitor.post(printed_link(stack, account, lasts="-1 second")).status_code == 410


def test_neither_a_link_nor_a_session_is_stored(stack, account, visitor):
    link = visitor.ask_for_link(account.email)
    session = visitor.sign_in(account).cookies["rota_session"]
    tables = ("sessions", "sign_in_links", "notice_requests", "deliveries", "notices")
    with psycopg.connect(stack.info["database_url"]) as database:
        stored = str([database.execute(f"TABLE {name}").fetchall() for name in tables])
    assert session not in stored
    assert link.rpartition("/")[2] not in stored


def test_the_answer_is_the_same_for_members_services_strangers_and_floods(stack, account, visitor):
    service, stranger = f"{unique()}@example.com", f"{unique()}@example.com"
    account.post("/v1/members", email=service, name="Deploys", role="admin", is_service=True)
    asked = [service, stranger, *[account.email] * (MAX_LINKS + 2)]
    answers = [visitor.post("/sign-in", data={"email": email}) for email in asked]
    said = {(a.status_code, a.text.replace(e, "")) for a, e in zip(answers, asked, strict=True)}
    assert len(said) == 1

    with psycopg.connect(stack.info["database_url"]) as database:
        made = database.execute(
            "SELECT mailed_to FROM sign_in_links WHERE mailed_to = ANY(%s)", [asked]
        )
        assert made.fetchall() == [(account.email,)] * MAX_LINKS
    stack.smtp.received("/sign-in/link/", to=account.email)
    assert not links_to(stack, service)


def test_a_service_member_cannot_use_even_a_printed_link(stack, account, visitor):
    made = account.post("/v1/members", name="Deploys", role="admin", is_service=True)
    account.http.headers["Authorization"], own = f"Bearer {made['token']}", account.token
    link = printed_link(stack, account)
    account.http.headers["Authorization"] = f"Bearer {own}"
    assert visitor.post(link).status_code == 410


@pytest.mark.parametrize(
    "wanted",
    [
        "https://example.org",
        "//example.org",
        "/\\example.org",
        "/\t/example.org",
        "/a\r\nb",
        "a",
        "",
    ],
)
def test_signing_in_never_leads_to_another_site(wanted):
    assert own_path(wanted) == "/routines"


def test_looking_in_another_account_never_leads_to_another_site(stack, account, visitor):
    with stack.account() as other:
        other.post("/v1/members", email=account.email, role="member")
    visitor.post(visitor.ask_for_link(account.email))

    for path in ("//evil.example", "/%5Cevil.example", "/%09/evil.example", "/runs/x?a=1"):
        page = visitor.get(stack.info["api_url"] + path).text
        [address] = re.findall('data-go="(/[^"]*(?:evil|runs/x)[^"]*)"', page)
        assert own_path(address) == address
    assert address == "/runs/x?a=1"


def test_a_page_asks_for_sign_in_and_remembers_itself(visitor):
    answer = visitor.get("/runs?status=failed")
    assert answer.headers["location"] == "/sign-in?next=%2Fruns%3Fstatus%3Dfailed"


def test_a_cookie_alone_changes_nothing(stack, account, visitor):
    visitor.sign_in(account)
    skill = {"name": "Tone", "instructions": "Be kind."}
    with Visitor(stack) as other:
        for headers in ({}, other.sign_in(account).csrf):
            assert visitor.post("/v1/skills", json=skill, headers=headers).status_code == 403
            assert visitor.post("/sign-out", headers=headers).status_code == 403
    assert visitor.post("/v1/skills", json=skill, headers=visitor.csrf).status_code == 201


@pytest.mark.parametrize("headers", [{"Sec-Fetch-Site": "cross-site"}, {"Origin": "null"}])
def test_another_site_cannot_sign_a_visitor_in(stack, account, visitor, headers):
    link = printed_link(stack, account)
    assert visitor.post(link, headers=headers).status_code == 403
    assert visitor.post(link).status_code == 303


def test_signing_out_or_being_removed_ends_the_session(account, visitor):
    member = account.member()
    cookie = visitor.sign_in(member).cookies["rota_session"]
    assert visitor.post("/sign-out", headers=visitor.csrf).status_code == 204
    assert visitor.get("/v1/me", headers={"Cookie": f"rota_session={cookie}"}).status_code == 401

    visitor.sign_in(member)
    account.delete(f"/v1/members/{member.id}")
    assert not visitor.is_signed_in


def test_only_a_proven_address_opens_its_other_accounts(stack, account, visitor):
    with stack.account(name="Second shop") as second:
        there = second.post("/v1/members", email=account.email, role="member")
        stranger, routine = second.get("/v1/me"), second.routine()
    page, switch = f"/routines/{routine['id']}", f"/sign-in/as/{there['id']}"

    visitor.sign_in(account)
    assert visitor.post(switch, headers=visitor.csrf).status_code == 404

    visitor.post(visitor.ask_for_link(account.email))
    assert "Look in Second shop" in visitor.get(page).text
    assert visitor.post(f"/sign-in/as/{stranger['id']}", headers=visitor.csrf).status_code == 404
    assert visitor.post(switch, headers=visitor.csrf).status_code == 204
    assert visitor.get(page).status_code == 200
