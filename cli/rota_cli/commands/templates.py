"""rota templates"""

from typing import Annotated

import typer

from rota_cli import options, output
from rota_cli.client import api, path_of
from rota_cli.commands import routine_fields
from rota_cli.failure import Failure
from rota_cli.groups import group
from rota_cli.options import AsJson, Set, name_option

app = group("templates", "Ready-made routines, suggested by an agent's role.")


@app.command("list")
def list_(
    agent: Annotated[str | None, name_option("agent", "Only those that suit this agent.")] = None,
    as_json: AsJson = False,
) -> None:
    """List templates."""
    columns: output.Columns = {
        "ID": lambda template: template["id"],
        "Starts": lambda template: template["description"],
        "Does": lambda template: template["summary"],
    }
    found = api().items("/v1/templates", agent_id=api().id_of("agent", agent))
    output.listing(found, as_json, columns, "No template suits it.")


@app.command()
def install(
    template: Annotated[str, typer.Argument(help="The template's ID or name.")],
    agent: routine_fields.Agent = None,
    name: routine_fields.Name = None,
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Make an active routine from a template."""
    for each in api().items("/v1/templates"):
        if template.casefold() in (each["id"], each["name"].casefold()):
            fields = {"start": each["start"], "agent_id": routine_fields.agent_id(agent)}
            body = options.merged(fields | {"name": name or each["name"]}, options.assigned(set_))
            routine = api().request("POST", path_of("template", each["id"], "install"), body=body)
            routine_fields.announce(routine, as_json)
            return
    raise Failure(f'There is no template "{template}". `rota templates` lists them.')
