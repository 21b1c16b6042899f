"""rota members, tokens, usage and api."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rota_cli import options, output
from rota_cli.client import api, path_of
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Id, Set, Yes

app = typer.Typer()
members = group("members", "The people in the account.")
tokens = group("tokens", "Your API tokens.")


@members.command("list")
def list_members(as_json: AsJson = False) -> None:
    """List members."""
    columns: output.Columns = {
        "ID": lambda member: member["id"],
        "Name": lambda member: member["name"],
        "Email": lambda member: member["email"],
        "Role": lambda member: member["role"],
    }
    output.listing(api().items("/v1/members"), as_json, columns, "No members.")


@members.command()
def add(
    email: str,
    role: Annotated[Literal["admin", "member", "viewer"], typer.Option()] = "member",
    name: Annotated[str | None, typer.Option()] = None,
    as_json: AsJson = False,
) -> None:
    """Add a member."""
    member = api().post("/v1/members", email=email, role=role, name=name)
    output.answer(member, as_json, f"Added {email}. Their token, shown only now: {member['token']}")


@members.command()
def remove(
    member: Annotated[str, typer.Argument(help="Their address or ID.")], yes: Yes = False
) -> None:
    """Remove a member. Their routines are skipped until an admin takes them over."""
    for each in api().items("/v1/members"):
        if member.strip().lower() in (each["id"], each["email"]):
            options.confirm(f"Remove {each['email']}?", yes)
            api().request("DELETE", path_of("member", each["id"]))
            output.say(f"Removed {each['email']}.")
            return
    raise Failure(f"{member} is not a member. `rota members` lists them.")


@tokens.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List your tokens."""
    columns: output.Columns = {
        "ID": lambda token: token["id"],
        "Name": lambda token: token["name"],
        "Last used": lambda token: output.moment(token["last_used_at"]),
        "Expires": lambda token: output.moment(token["expires_at"]),
    }
    output.listing(api().items("/v1/tokens"), as_json, columns, "No tokens.")


@tokens.command()
def create(
    name: Annotated[str, typer.Argument(help="What it is for.")],
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="90d or 2027-03-01.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it this once."""
    made = api().post("/v1/tokens", name=name, expires_at=options.instant(expires, ahead=True))
    output.answer(made, as_json, made["token"])


@tokens.command()
def revoke(token_id: Id) -> None:
    """Revoke a token."""
    api().request("DELETE", path_of("token", token_id))
    output.say(f"Revoked {token_id}.")


@app.command()
def usage(
    by: Annotated[Literal["routine", "agent", "model", "day"], typer.Option()] = "routine",
    since: Annotated[
        str | None, typer.Option(metavar="DAY", help="Such as 7d or 2027-03-01. [default: 30d]")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DAY", help="The last day.")] = None,
    as_json: AsJson = False,
) -> None:
    """Sum up tokens and cost."""
    period = {"since": options.instant(since), "until": options.instant(until)}
    # The API takes an instant's date as written, which must be this machine's and not UTC's.
    used = api().get("/v1/usage", **{name: output.moment(at) for name, at in period.items()})
    if as_json:
        output.say(output.to_json(used))
        return
    sums = [*used["items" if by == "day" else f"by_{by}"], used["total"] | {"name": "Total"}]
    rows = (
        [
            each["name"] or each["model"] or each["day"],
            f"{each['input_tokens']:,}",
            f"{each['output_tokens']:,}",
            output.dollars(each["cost_usd"])
            + (" and more, unpriced" if each["has_unknown_cost"] and each["cost_usd"] else ""),
        ]
        for each in sums
    )
    output.table([by, "Tokens in", "Tokens out", "Cost"], rows)
    budget = used["monthly_budget_usd"]
    of = "" if budget is None else f" of {output.dollars(budget)}"
    month = f"This month: {output.dollars(used['month_cost_usd'])}{of}."
    output.note(f"\nFrom {used['since']} to {used['until']}. {month}")


@app.command("api")
def call(
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], typer.Argument(case_sensitive=False)
    ],
    path: Annotated[str, typer.Argument(help="Such as /v1/notices?limit=5")],
    set_: Set = None,
    body: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A JSON body; - is standard input.")
    ] = None,
) -> None:
    """Make any request of the HTTP API."""
    if body and set_:
        raise Failure("Give the body with either --set or --body.")
    content = options.read_text(body).encode() if body else options.assigned(set_) or None
    # Always a path, so that the token goes to no other server.
    answer = api().request(method, "/" + path.lstrip("/"), body=content)
    if answer is not None:
        output.say(output.to_json(answer))
