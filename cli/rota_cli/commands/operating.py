"""Commands for operators, which go to Postgres and NATS and not through the API."""

from typing import TYPE_CHECKING, Annotated

import typer

from rota_cli import output
from rota_cli.failure import Failure
from rota_cli.options import AsJson

if TYPE_CHECKING:
    from rota.db import Transaction

app = typer.Typer()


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

    async def make(tx: Transaction) -> dict[str, object]:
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

    async def link(tx: Transaction) -> str:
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
