"""The commands that agents, skills and connections have in common."""

import typer

from rota_cli import options, output
from rota_cli.client import Object, api, given, path_of
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Yes


def group_for(noun: str, help: str, columns: output.Columns) -> typer.Typer:
    """A group with list, show and delete."""
    app = group(f"{noun}s", help)

    @app.command("list", help=f"List {noun}s.")
    def list_(as_json: AsJson = False) -> None:
        empty = f"No {noun}s. `rota {noun}s create --help` says how to make one."
        output.listing(api().items(f"/v1/{noun}s"), as_json, columns, empty)

    @app.command(help=f"Show one {noun}.")
    def show(name: str = options.name_argument(noun), as_json: AsJson = False) -> None:
        output.everything(api().find(noun, name), as_json)

    @app.command(help=f"Delete one {noun}.")
    def delete(name: str = options.name_argument(noun), yes: Yes = False) -> None:
        found = api().find(noun, name)
        options.confirm(f"Delete the {noun} {found['name']}?", yes)
        api().request("DELETE", path_of(noun, found["id"]))
        output.say(f"Deleted {found['name']}.")

    return app


def create(noun: str, fields: Object, assignments: list[str] | None, as_json: bool) -> None:
    body = options.merged(given(fields), options.assigned(assignments))
    created = api().request("POST", f"/v1/{noun}s", body=body)
    output.answer(created, as_json, f"Created the {noun} {created['name']}.")


def edit(
    noun: str, name: str, fields: Object, assignments: list[str] | None, as_json: bool
) -> None:
    changes = options.merged(given(fields), options.assigned(assignments))
    if not changes:
        raise Failure(f"Nothing to change. `rota {noun}s edit --help` lists what can be.")
    found = api().find(noun, name)
    # The API replaces an object-valued field whole, and --set names one field inside it.
    body = options.merged({field: found[field] for field in changes if field in found}, changes)
    changed = api().request("PATCH", path_of(noun, found["id"]), body=body)
    output.answer(changed, as_json, f"Changed the {noun} {changed['name']}.")
