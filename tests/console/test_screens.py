"""What must hold of every screen."""

import re
from html.parser import HTMLParser

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.console import scene
from tests.console.signing_in import Visitor
from tests.support.mcp_server import McpServer
from tests.support.model import ScriptedModel

MARKUP = " \"'><blink x=y></textarea>{{7*7}}"
# Between them, these use every component.
AUDITED = ("routines", "routines/new", "webhook", "run", "approvals", "chat", "usage", "members")
PRIVATE = ("two lamps", "customer@example.com", "A reply is drafted", "/hooks/", "in one line")


@pytest.fixture(scope="module")
def full(stack):
    with stack.account() as account, ScriptedModel() as model, McpServer() as shop:
        scene.stock(shop)
        filled = scene.fill(account, model, shop, MARKUP)
        filled.account = account
        yield filled


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_text_stays_text_and_nothing_is_inline(full, visitor):
    visitor.sign_in(full.account)
    for path in full.screens.values():
        answer = visitor.get(path)
        assert answer.status_code == 200, path
        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert "unsafe" not in answer.headers["content-security-policy"]
        tags = Tags(answer.text).found
        for tag, attributes in tags:
            assert tag not in ("blink", "style") and attributes.get("x") != "y", path
            assert tag != "script" or attributes["src"].startswith("/static/"), path
            assert not any(re.fullmatch("style|on.+", name) for name in attributes), path
        ids = [attributes["id"] for _, attributes in tags if "id" in attributes]
        assert len(ids) == len(set(ids)), path


def test_a_routines_page_says_who_is_told_of_its_failures(account, visitor):
    routine = account.routine()
    page = f"/routines/{routine['id']}"
    assert f"To {routine['creator_name']}<" in visitor.sign_in(account).get(page).text

    service = account.post("/v1/members", name="Deploys", role="member", is_service=True)
    account.post(f"/v1{page}/take-over", member_id=service["id"], notify="never")

    assert "To the admins, in the console only" in visitor.get(page).text


def test_an_empty_account_has_every_screen(account, visitor):
    visitor.sign_in(account)
    assert {visitor.get(path).status_code for path in scene.ALWAYS.values()} == {200}


@pytest.mark.parametrize("role", ["member", "viewer"])
def test_a_teammate_sees_statuses_but_nothing_private(full, visitor, role):
    visitor.sign_in(full.account.member(role))
    for path in full.screens.values():
        answer = visitor.get(path)
        assert answer.status_code in (200, 403, 404), path
        assert not [words for words in PRIVATE if words in answer.text], path
    assert "Succeeded" in visitor.get(full.screens["run"]).text
    assert "Only the routine&#39;s creator, Owner" in visitor.get(full.screens["routine/edit"]).text


def test_another_accounts_pages_are_not_found(stack, full, account, visitor):
    visitor.sign_in(account)
    with Visitor(stack) as nobody:
        for name, path in full.screens.items():
            assert visitor.get(path).status_code == (200 if name in scene.ALWAYS else 404), path
            assert nobody.get(path).headers["location"].startswith("/sign-in"), path


@pytest.mark.parametrize(
    "path",
    [
        "/nowhere",
        "/routines/%00",
        "/routines?state=odd",
        "/routines?mine=%00&q=%ff%25",
        "/runs?since=soon",
        "/runs?until=0001-01-01",
        "/tokens?member_id=%00",
    ],
)
def test_a_mistyped_address_gets_a_page_that_says_so(full, visitor, path):
    answer = visitor.sign_in(full.account).get(path, headers={"X-Rota-Refresh": "1"})
    assert answer.status_code in (404, 422)
    assert "Go to Routines" in answer.text


@pytest.mark.parametrize(("phone", "scheme"), [(False, "light"), (True, "dark")])
def test_screens_are_accessible_and_fit(full, open_as, phone, scheme):
    page, axe, faults = open_as(full.account, phone, color_scheme=scheme), Axe(), []
    for path in ["/sign-in", *(full.screens[name] for name in AUDITED)]:
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert (
            page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        ), path
        for broken in axe.run(page).response["violations"]:
            faults.append((path, broken["id"], [node["html"] for node in broken["nodes"][:2]]))
    assert not faults
