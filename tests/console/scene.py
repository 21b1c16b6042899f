"""An account with something on every screen, all of it made through the API."""

from types import SimpleNamespace

from tests.support import mcp_server
from tests.support.model import call
from tests.support.sink import Reply
from tests.support.waiting import eventually

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri"]
BRIEF = """**14 orders** came in yesterday, worth $1,920.

| Product | Sold |
|---|--:|
| Desk lamp | 9 |
| Floor lamp | 5 |

- Order 1042 still waits for stock.
- No refunds were asked for."""
REPLY = "Hello,\n\nYour two lamps left us today, and should reach you by Friday.\n\nExample Shop"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def weekly(days, *times):
    return {"kind": "schedule", "schedule": {"kind": "weekly", "days": days, "times": list(times)}}


def stock(server):
    """For a fixture that outlives one test, and so cannot ask for `shop`."""
    return mcp_server.shop.__wrapped__(server)


def shop_agent(account, model, shop, **fields):
    account.connection(model.connection())
    tools = [account.connection(shop.connection(effects={"refund": "spend"}))["id"]]
    usual = {"name": "Shop assistant", "role": "Customer support", "routine_tools": True}
    return account.agent(model="local:scripted", tools=tools, **usual | fields)


def pending(account, count=1):
    def found():
        approvals = account.items("/v1/approvals", status="pending")
        return approvals if len(approvals) >= count else None

    return eventually(found, "approvals")


def fill(account, model, shop, mark=""):
    """`mark` is added to whatever a person or a model could have written."""
    me = account.get("/v1/me")
    account.patch(f"/v1/members/{me['id']}", name=f"Owner{mark}")
    account.patch("/v1/account", name=f"Example Shop{mark}")
    agent = shop_agent(
        account, model, shop, name=f"Shop assistant{mark}", instructions=f"Be brief.{mark}"
    )
    skill = account.post(
        "/v1/skills", name=f"House style{mark}", instructions=f"Plain words.{mark}"
    )
    channel = account.post("/v1/conversations", kind="channel", name=f"operations{mark}")
    teammate = account.member()
    account.patch(f"/v1/members/{teammate.id}", name=f"Buyer{mark}")
    account.post("/v1/members", name=f"Deployments{mark}", role="member", is_service=True)
    account.http.post(
        f"/v1/agents/{agent['id']}/knowledge",
        params={"name": "returns.txt"},
        content="Thirty days.",
    )

    def routine(name, instruction, by=account, **fields):
        return by.routine(agent, name=name + mark, instruction=instruction + mark, **fields)

    def ran(routine, *script, by=account, body=None):
        model.script(*script)
        return by.run_of(by.send(routine, body) if body else by.run_now(routine))

    monthly = {
        "kind": "schedule",
        "schedule": {"kind": "monthly", "days": [-1], "times": ["17:00"]},
    }
    routine("Month-end report", "Sum up the month.", start=monthly, state="paused")
    stock = routine(
        "Stock check",
        "List what runs low.",
        teammate,
        start=weekly(["mon", "thu"], "09:30"),
        channel_id=channel["id"],
    )
    orders = routine("New orders", "Look the order up, and tell the customer when it will arrive.")
    brief = routine(
        "Morning brief",
        "Summarise yesterday's orders.",
        start=weekly(WEEKDAYS, "08:00"),
        skill_id=skill["id"],
    )

    ran(stock, f"Lamp shades run low.{mark}", by=teammate)
    ran(brief, Reply(400, {"error": {"message": f"The request was refused.{mark}"}}))
    noted = call("remember", text=f"The brief lists products in a table.{mark}")
    ran(brief, [noted, call("write_file", name="orders.csv", content="1042")], BRIEF + mark)
    letter = call("shop_post", to="customer@example.com", text=REPLY + mark)
    order = {"order": 1042, "email": "customer@example.com", "note": mark}
    run = ran(
        orders, call("shop_lookup", order="1042"), letter, f"A reply is drafted.{mark}", body=order
    )
    [approval] = pending(account)
    condition = "ends_with(to, '@example.org')"
    account.post(
        "/v1/grants", routine_id=orders["id"], tool="shop_post", condition=condition, per_day=20
    )

    chat = account.post("/v1/conversations", kind="direct", agent_id=agent["id"])
    proposed = {
        "name": f"Refund review{mark}",
        "instruction": f"List this week's refunds, with the reason for each.{mark}",
    }
    model.script(
        call("create_routine", **proposed, schedule=weekly(["fri"], "16:00")["schedule"]),
        "Here it is to check.",
    )
    sent = account.post(
        f"/v1/conversations/{chat['id']}/messages", text=f"Review refunds every Friday at 4.{mark}"
    )
    account.run_of(sent["trigger_id"])

    account.put(
        f"/v1/routines/{brief['id']}/draft", instruction=f"Summarise them in one line.{mark}"
    )
    model.script(f"14 orders, worth $1,920.{mark}")
    backtests = f"/v1/routines/{brief['id']}/backtests"
    backtest = account.post(backtests, last=1)
    eventually(lambda: account.get(f"{backtests}/{backtest['id']}")["status"] == "finished")

    tabs = ("", "/edit", "/runs", "/triggers", "/why", "/backtests")
    screens = {f"routine{tab}": f"/routines/{brief['id']}{tab}" for tab in tabs}
    screens |= {
        f"webhook{tab}": f"/routines/{orders['id']}{tab}" for tab in ("", "/edit", "/triggers")
    }
    screens |= {
        "teammate": f"/routines/{stock['id']}",
        "run": f"/runs/{run['id']}",
        "trigger": f"/triggers/{run['trigger_ids'][0]}",
        "approval": f"/approvals/{approval['id']}",
        "chat": f"/conversations/{chat['id']}",
        "channel": f"/conversations/{channel['id']}",
        "agent": f"/agents/{agent['id']}",
        "agent/edit": f"/agents/{agent['id']}/edit",
        "skill": f"/skills/{skill['id']}",
        "connection": f"/connections/{agent['tools'][0]}",
    }
    return SimpleNamespace(screens=ALWAYS | screens, teammate=teammate, orders=orders, brief=brief)


# The screens that an empty account has too.
_PLACES = """
    routines routines/new runs approvals approvals?show=all grants conversations notices agents
    agents/new skills skills/new connections connections/new connections/new?kind=model
    connections/new?kind=imap members usage tokens settings more
"""
ALWAYS = {name: f"/{name}" for name in _PLACES.split()}
