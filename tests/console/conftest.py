"""Chromium, and pages in it that are signed in."""

import pytest

from tests.console.signing_in import Visitor, printed_link
from tests.support.programs import require
from tests.support.waiting import PATIENCE_SECONDS

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


# Playwright holds the thread's event loop while it lives, so it must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def open_as(browser, stack):
    """A page as that client's member. The test fails on a script error or a breach of policy."""
    contexts, faults = [], []

    def open_page(client, phone=False, **options):
        usual = {"base_url": stack.info["api_url"], "timezone_id": "Asia/Tokyo"}
        context = browser.new_context(**usual | (PHONE if phone else {}) | options)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        contexts.append(context)
        if client:
            context.request.post(printed_link(stack, client), max_redirects=0)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(open_as, account):
    return open_as(account)


@pytest.fixture
def visitor(stack):
    with Visitor(stack) as nobody:
        yield nobody
