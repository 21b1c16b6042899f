"""rota dead-letters"""

from typing import TYPE_CHECKING, Annotated

import typer

from rota_cli import options, output
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Ids, Limit

if TYPE_CHECKING:
    from rota.db import Database

app = group("dead-letters", "Events that a service kept failing on.")


@app.command("list")
def list_(limit: Limit = 200, as_json: AsJson = False) -> None:
    """List them, the newest first."""
    from rota.bus import dead_letters
    from rota_cli import operations

    settings = operations.load_settings()
    rows = operations.in_transaction(settings, lambda tx: dead_letters.latest(tx, limit))
    found = [
        row._asdict()
        | {"body": row.body.decode(errors="replace"), "created_at": row.created_at.isoformat()}
        for row in rows
    ]
    columns: output.Columns = {
        "ID": lambda letter: letter["id"],
        "When": lambda letter: output.moment(letter["created_at"]),
        "Consumer": lambda letter: letter["consumer"],
        "Error": lambda letter: letter["error"],
    }
    output.listing(found, as_json, columns, "No dead letters.")


@app.command()
def retry(
    letter_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    every: Annotated[bool, typer.Option("--all", help="Retry every one.")] = False,
) -> None:
    """Put them back on the bus."""
    from sqlalchemy import select

    from rota import tables
    from rota.bus import dead_letters
    from rota_cli import operations

    if bool(letter_ids) == every:
        raise Failure("Name the letters to retry, or pass --all.")

    async def publish(db: Database) -> int:
        query = select(tables.dead_letters).order_by(tables.dead_letters.c.id)
        rows = await db.rows(
            query if every else query.where(query.selected_columns.id.in_(letter_ids or []))
        )
        if unknown := set(letter_ids or []) - {row.id for row in rows}:
            raise Failure(f"There is no dead letter {min(unknown)}.")
        async with operations.connected(db) as bus:
            if not await bus.publish([dead_letters.again(row) for row in rows]):
                raise Failure("NATS did not take them all, so they are kept.")
        async with db.begin() as tx:
            return await dead_letters.discard(tx, [row.id for row in rows])

    output.say(
        f"Put {operations.with_database(operations.load_settings(), publish)} back on the bus."
    )


@app.command()
def discard(letter_ids: Ids, yes: options.Yes = False) -> None:
    """Delete them unhandled."""
    from rota.bus import dead_letters
    from rota_cli import operations

    options.confirm("They will never be handled. Go on?", yes)
    settings = operations.load_settings()
    count = operations.in_transaction(settings, lambda tx: dead_letters.discard(tx, letter_ids))
    output.say(f"Discarded {count} of {len(letter_ids)}.")
