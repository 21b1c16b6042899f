"""Commands for operators, which go to Postgres and NATS and not through the API."""

from typing import TYPE_CHECKING, Annotated

import typer

from rota_cli import options, output
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Ids, Limit

if TYPE_CHECKING:
    from rota.db import Database, Transaction

app = typer.Typer()
letters = group("dead-letters", "Events that a service kept failing on.")


@app.command()
def migrate() -> None:
    """Create or upgrade the tables and streams."""
    from rota_cli import operations

    operations.migrate(operations.load_settings())
    output.say("The tables and streams are up to date.")


@app.command()
def bootstrap(
    email: Annotated[
        str | None, typer.Option(help="The first admin's address. [default: ROTA_OWNER_EMAIL]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The account's name.")] = None,
    timezone: Annotated[str | None, typer.Option(help="[default: this machine's]")] = None,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="If it exists, make its admin another token.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make the first account, unless there is one."""
    from rota import accounts
    from rota_cli import operations

    async def make(tx: "Transaction") -> dict[str, object]:
        admin, token = await operations.bootstrap(tx, name, email, timezone)
        created = bool(token)
        if new_token and not created:
            _, token = accounts.issue_token(tx, admin, "rota bootstrap")
        return {"id": admin.account_id, "created": created, "token": token}

    first = operations.in_transaction(operations.load_settings(), make)
    told = "Made the first account" if first["created"] else "There is already a first account"
    shown = f"\nIts admin's token, shown only now: {first['token']}" if first["token"] else ""
    output.answer(first, as_json, f"{told}: {first['id']}{shown}")


@app.command()
def sign_in(
    email: Annotated[
        str | None, typer.Argument(help="The member's address. [default: the first admin's]")
    ] = None,
) -> None:
    """Print a link that signs in to the console, once."""
    from sqlalchemy import select

    from rota.sign_in import link_for
    from rota.tables import members
    from rota_cli import operations

    async def link(tx: "Transaction") -> str:
        who = members.c.email == email.strip().lower() if email else members.c.role == "admin"
        people = select(members.c.id).where(members.c.removed_at.is_(None), ~members.c.is_service)
        if not (member_id := await tx.value(people.where(who).order_by(members.c.id).limit(1))):
            raise Failure(f"No member has the address {email}." if email else "No account yet.")
        return link_for(tx, member_id)

    output.say(operations.in_transaction(operations.load_settings(), link))


@app.command()
def reseal() -> None:
    """Encrypt every stored secret with the first key.

    To rotate ROTA_SECRET_KEY: give every service NEW,OLD; run this; then take OLD away.
    """
    from rota_cli import operations, resealing

    count = operations.with_database(operations.load_settings(), resealing.reseal)
    output.say(f"Resealed {count} secrets. The other keys in ROTA_SECRET_KEY can go.")


@app.command()
def hold() -> None:
    """Start no run until `rota release`. Triggers wait."""
    from rota import holds
    from rota_cli import operations

    operations.in_transaction(operations.load_settings(), holds.hold)
    output.say("Runs are held. Those that have started go on, and triggers are still accepted.")


@app.command()
def release() -> None:
    """Let runs start again, after `rota hold` or a restore."""
    from rota import holds
    from rota_cli import operations

    # The runners' next sweep finds this, so it needs no bus.
    operations.in_transaction(operations.load_settings(), holds.release)
    output.say("Released. Waiting runs start within a few seconds.")


@letters.command("list")
def list_letters(limit: Limit = 200, as_json: AsJson = False) -> None:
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


@letters.command()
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

    async def publish(db: "Database") -> int:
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


@letters.command()
def discard(letter_ids: Ids, yes: options.Yes = False) -> None:
    """Delete them unhandled."""
    from rota.bus import dead_letters
    from rota_cli import operations

    options.confirm("They will never be handled. Go on?", yes)
    settings = operations.load_settings()
    count = operations.in_transaction(settings, lambda tx: dead_letters.discard(tx, letter_ids))
    output.say(f"Discarded {count} of {len(letter_ids)}.")
