"""Connections, agents, members and tokens, in a browser."""

from playwright.sync_api import expect

from tests.console.scene import press
from tests.support.client import Client


def test_a_server_is_connected_tested_and_given_to_an_agent(page, account, shop):
    page.goto("/connections/new")
    page.get_by_role("link", name="MCP server").click()
    page.get_by_label("Name", exact=True).fill("shop")
    page.get_by_label("URL").fill(shop.url)
    page.get_by_label("Headers").fill("X-Api-Key: key:with:colons")
    press(page, "Add connection")
    expect(page).to_have_title("shop · Rota")
    assert "with:colons" not in page.content()
    page.get_by_label("Effects").fill("refund: spend")
    with page.expect_navigation():
        press(page, "Save")
    press(page, "Test the connection")
    expect(page.locator("output .badge")).to_have_text(["read", "write", "spend"])
    assert shop.headers[-1]["x-api-key"] == "key:with:colons"

    page.goto("/agents/new")
    page.get_by_label("Name", exact=True).fill("Helper")
    page.get_by_role("checkbox", name="shop").check()
    press(page, "Create agent")
    expect(page.get_by_text("echo has no AI")).to_be_visible()
    document = {"name": "returns & more.txt", "mimeType": "text/plain", "buffer": b"Thirty days."}
    page.get_by_label("A document").set_input_files(document)
    press(page, "Add")
    expect(page.locator("#knowledge")).to_contain_text("returns & more.txt")
    [agent] = account.items("/v1/agents")
    assert (len(agent["tools"]), agent["members"]) == (1, None)


def test_a_person_is_added_and_given_another_role(page, account):
    page.goto("/members")
    page.get_by_label("Email address").fill("buyer@example.com")
    press(page, "Add person")
    page.get_by_label("Role of buyer").select_option("viewer")
    expect(page.get_by_text("Role changed.")).to_be_visible()
    expect(page.get_by_label("Role of buyer")).to_have_value("viewer")
    assert account.items("/v1/members")[0]["role"] == "viewer"


def test_a_token_is_shown_once_and_revoked_and_the_member_signs_out(page, account):
    page.goto("/tokens")
    page.get_by_label("Name").fill("Laptop")
    press(page, "Make a token")
    shown = page.get_by_role("dialog").locator("code")
    expect(shown).to_contain_text("rota_")
    with Client(account.api_url, shown.text_content()) as holder:
        assert holder.get("/v1/me")["email"] == account.email
        press(page, "Done")
        press(page.get_by_role("listitem").filter(has_text="Laptop"), "Revoke")
        assert holder.token not in page.content()
        press(page.get_by_role("dialog"), "Revoke")
        expect(page.locator("#tokens")).not_to_contain_text("Laptop")
        assert holder.http.get("/v1/me").status_code == 401

    page.goto("/settings")
    press(page, "Sign out")
    expect(page).to_have_title("Sign in · Rota")
