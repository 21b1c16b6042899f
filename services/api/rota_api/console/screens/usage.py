"""Cost and outcomes over a period."""

from datetime import timedelta

from rota.schedules import zone_named
from rota_api import accounts, usage
from rota_api.console import charts, outcomes, words
from rota_api.console.pages import Context, Routes
from rota_api.console.visits import Visit

routes = Routes()


@routes.page("/usage", "usage.html")
async def read(visit: Visit) -> Context:
    tx, caller = visit.tx, visit.caller
    zone = zone_named((await accounts.read_own(tx, caller)).timezone)
    today, count = tx.now.astimezone(zone).date(), {"7": 7, "90": 90}.get(visit.query("days"), 30)
    days = [today - timedelta(days=back) for back in reversed(range(count))]
    sums = await usage.read(tx, caller, usage.UsageQuery(since=days[0], until=today))
    cost = {each.day: each.cost_usd or 0 for each in sums.items if each.day}
    ended = await outcomes.by_day(tx, caller.account_id, days, zone)
    return {
        "usage": sums,
        "costs": charts.stacked(days, [charts.Series("Cost", "accent", cost)], words.dollars, 0.02),
        "outcomes": charts.stacked(days, ended, "{:,.0f}".format, 2),
    }
