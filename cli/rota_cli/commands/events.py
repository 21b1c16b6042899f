"""rota events"""

import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, Refusal, Unreachable, api
from rota_cli.groups import group
from rota_cli.options import AsJson, Limit, Since

if TYPE_CHECKING:
    from rota.db import Database

RECONNECT_SECONDS = 1

app = group("events", "Follow what happens, as it happens.", default="follow")

Type = Annotated[str | None, typer.Option("--type", help="Such as run.finished.")]
JsonLines = Annotated[bool, typer.Option("--json", help="Print one CloudEvent on each line.")]


@app.command()
def follow(since: Since = None, kind: Type = None, as_json: JsonLines = False) -> None:
    """Print events until Ctrl-C. This is what `rota events` does."""
    query = {"since": options.instant(since), "type": kind}
    # A wrong address or token fails here, at once. Going on from the server's latest event needs
    # no trust in this machine's clock.
    latest = api().items("/v1/events", limit=1, **query)
    last_id = latest[0]["id"] if latest and not since else None
    query["since"] = query["since"] or datetime(2000, 1, 1, tzinfo=UTC).isoformat()
    output.note("Following events. Ctrl-C stops.")
    while True:
        try:
            for last_id, event in api().events(last_id, **query):  # noqa: B007, B020
                _show(event, as_json)
        except Unreachable:
            pass
        except Refusal as refusal:
            if refusal.status < 500:
                raise
        time.sleep(RECONNECT_SECONDS)


@app.command("list")
def list_(
    since: Since = None, kind: Type = None, limit: Limit = 50, as_json: AsJson = False
) -> None:
    """Print the latest events, and return."""
    latest = api().items("/v1/events", limit, since=options.instant(since), type=kind)
    if as_json:
        output.say(output.to_json(latest[::-1]))
        return
    for event in reversed(latest):
        _show(event, as_json=False)


def _show(event: Object, as_json: bool) -> None:
    if as_json:
        output.say(output.to_json(event, indent=None))
        return
    data, name = event["data"], event["type"].removeprefix("rota.").removesuffix(".v1")
    facts = ("routine_name", "connection_name", "tool", "status", "state", "reason", "run_id")
    told = "  ".join(str(data[fact]) for fact in facts if data.get(fact))
    output.say(f"{output.moment(event['time'])}  {name:18}  {told}")


@app.command()
def republish(
    since: Annotated[str, typer.Option(metavar="TIME", help="From when: 2h, 7d or 2027-03-01.")],
    account: Annotated[str | None, typer.Option(metavar="ID", help="Only this account's.")] = None,
) -> None:
    """Put logged events on the bus again. For operators."""
    from rota import outbox
    from rota_cli import operations

    start = datetime.fromisoformat(str(options.instant(since)))

    async def publish(db: Database) -> int:
        async with operations.connected(db) as bus:
            return await outbox.republish(db, bus, start, account)

    count = operations.with_database(operations.load_settings(), publish)
    output.say(f"Republished {count} events, each under its own ID.")
