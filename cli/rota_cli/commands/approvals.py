"""rota approvals and rota grants"""

from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import Object, api, path_of
from rota_cli.commands.several import each_of
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Id, Ids, Limit, OfRoutine, RoutineName

app = group("approvals", "What runs need a person to decide.")
grants = group("grants", "Standing approvals, each for one routine and one tool.")


@app.command("list")
def list_(
    routine: OfRoutine = None,
    status: Annotated[
        str, typer.Option(help="pending, approved, denied, expired, cancelled or all.")
    ] = "pending",
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List approvals: by default, those still to be decided."""
    approvals = api().items(
        "/v1/approvals",
        limit,
        routine_id=api().id_of("routine", routine),
        status=None if status == "all" else status,
    )
    columns: output.Columns = {
        "ID": lambda approval: approval["id"],
        "Routine": lambda approval: approval["routine_name"],
        "Kind": lambda approval: approval["kind"] + (" (flagged)" if approval["flags"] else ""),
        "Status": lambda approval: approval["status"],
        "Tool": lambda approval: approval["tool"],
        "Arguments": lambda approval: output.to_json(approval["arguments"], indent=None),
    }
    empty = "Nothing awaits a decision." if status == "pending" else "No approvals."
    output.listing(approvals, as_json, columns, empty)


@app.command()
def show(approval_id: Id, as_json: AsJson = False) -> None:
    """Show the exact call that would be made."""
    output.everything(api().by_id("approval", approval_id), as_json)


@app.command()
def approve(
    approval_ids: Ids,
    set_: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="ARGUMENT=TEXT", help="Change an argument first. Also ARGUMENT:=JSON."
        ),
    ] = None,
    answer: Annotated[str | None, typer.Option(help="The answer to a question.")] = None,
    as_json: AsJson = False,
) -> None:
    """Approve one or several."""
    arguments = None
    if set_:
        if len(approval_ids) > 1:
            raise Failure("--set edits one approval at a time.")
        asked = api().by_id("approval", approval_ids[0])["arguments"]
        arguments = options.merged(asked, options.assigned(set_))
    _decide(approval_ids, "approve", {"arguments": arguments, "answer": answer}, as_json)


@app.command()
def deny(
    approval_ids: Ids,
    note: Annotated[str | None, typer.Option(help="Tell the agent why.")] = None,
    as_json: AsJson = False,
) -> None:
    """Deny one or several."""
    _decide(approval_ids, "deny", {"note": note}, as_json)


def _decide(approval_ids: list[str], decision: str, body: Object, as_json: bool) -> None:
    each_of(
        approval_ids,
        lambda each: api().post(path_of("approval", each, decision), **body),
        lambda decided: f"{decided['status'].capitalize()} {decided['id']}.",
        as_json,
    )


@grants.command("list")
def list_grants(routine: OfRoutine = None, as_json: AsJson = False) -> None:
    """List grants."""
    found = api().items("/v1/grants", routine_id=api().id_of("routine", routine))
    columns: output.Columns = {
        "ID": lambda grant: grant["id"],
        "Routine": lambda grant: grant.get("routine_name") or grant["routine_id"],
        "Tool": lambda grant: grant["tool"],
        "Condition": lambda grant: grant["condition"],
        "Per day": lambda grant: grant["per_day"],
        "Expires": lambda grant: output.moment(grant["expires_at"]),
    }
    output.listing(found, as_json, columns, "No grants.")


@grants.command("create")
def create_grant(
    routine: RoutineName,
    tool: Annotated[str, typer.Argument(help="A tool that writes, such as shop_post.")],
    condition: Annotated[
        str | None, typer.Option(help="JMESPath over the arguments: ends_with(to, '@acme.com')")
    ] = None,
    per_day: Annotated[int | None, typer.Option(help="At most this many calls a day.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="30d or 2027-03-01.")] = None,
    as_json: AsJson = False,
) -> None:
    """Let a routine use a tool without asking."""
    grant = api().post(
        "/v1/grants",
        routine_id=api().id_of("routine", routine),
        tool=tool,
        condition=condition,
        per_day=per_day,
        expires_at=options.instant(expires, ahead=True),
    )
    output.answer(grant, as_json, f"Granted {tool}: {grant['id']}")


@grants.command("delete")
def delete_grant(grant_id: Id) -> None:
    """Withdraw a grant."""
    api().request("DELETE", path_of("grant", grant_id))
    output.say(f"Withdrew {grant_id}.")
