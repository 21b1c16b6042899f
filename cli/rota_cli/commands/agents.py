"""rota agents and rota skills"""

from typing import Annotated

import typer

from rota_cli import output
from rota_cli.client import Object, api, path_of
from rota_cli.commands import named
from rota_cli.options import AsJson, Set, name_argument, name_option

AgentName = Annotated[str, name_argument("agent")]
NewName = Annotated[str, typer.Argument(help="What to call it.")]
Rename = Annotated[str | None, typer.Option("--name", help="A new name.")]
Role = Annotated[str | None, typer.Option(help="Such as Support or Sales.")]
Instructions = Annotated[str | None, typer.Option(help="What it follows on every run.")]
Model = Annotated[str | None, typer.Option(help="echo, PROVIDER:MODEL or CONNECTION:MODEL.")]
Tools = Annotated[
    list[str] | None, name_option("connection", "A connection whose tools it uses. Repeatable.")
]


def _model(agent: Object) -> str:
    if agent.get("endpoint"):
        return "its own endpoint"
    return "echo (no AI)" if agent["current_model"] == "echo" else agent["current_model"]


app = named.group_for(
    "agent",
    "Who does the work: a model with instructions, tools and memory.",
    {
        "Name": lambda agent: agent["name"],
        "State": lambda agent: "paused" if agent["paused"] else "active",
        "Role": lambda agent: agent["role"],
        "Model": _model,
        "Tools": lambda agent: len(agent["tools"]),
    },
)
skills = named.group_for(
    "skill",
    "Reusable instructions that routines follow.",
    {"Name": lambda skill: skill["name"], "Instructions": lambda skill: skill["instructions"]},
)


def _ids(tools: list[str] | None) -> list[str | None] | None:
    return [api().id_of("connection", name) for name in tools] if tools else None


@app.command()
def create(
    name: NewName,
    role: Role = None,
    instructions: Instructions = None,
    model: Model = None,
    tool: Tools = None,
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Make an agent."""
    fields = {"name": name, "role": role, "instructions": instructions, "model": model}
    named.create("agent", fields | {"tools": _ids(tool)}, set_, as_json)


@app.command()
def edit(
    agent: AgentName,
    name: Rename = None,
    role: Role = None,
    instructions: Instructions = None,
    model: Model = None,
    tool: Tools = None,
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Change an agent. --tool replaces its tools."""
    fields = {"name": name, "role": role, "instructions": instructions, "model": model}
    named.edit("agent", agent, fields | {"tools": _ids(tool)}, set_, as_json)


@app.command()
def pause(agent: AgentName, as_json: AsJson = False) -> None:
    """Skip every run of an agent's until it is resumed."""
    named.edit("agent", agent, {"paused": True}, None, as_json)


@app.command()
def resume(agent: AgentName, as_json: AsJson = False) -> None:
    """Let a paused agent work again."""
    named.edit("agent", agent, {"paused": False}, None, as_json)


@app.command()
def memory(agent: AgentName, as_json: AsJson = False) -> None:
    """Show what an agent remembers for you."""
    found = api().items(path_of("agent", api().find("agent", agent)["id"], "memory"))
    columns: output.Columns = {"ID": lambda each: each["id"], "Text": lambda each: each["text"]}
    output.listing(found, as_json, columns, "It remembers nothing.")


@skills.command("create")
def create_skill(
    name: NewName, instructions: Instructions = None, set_: Set = None, as_json: AsJson = False
) -> None:
    """Make a skill. To read it from a file: --set instructions@=FILE"""
    named.create("skill", {"name": name, "instructions": instructions}, set_, as_json)


@skills.command("edit")
def edit_skill(
    skill: Annotated[str, name_argument("skill")],
    name: Rename = None,
    instructions: Instructions = None,
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Change a skill."""
    named.edit("skill", skill, {"name": name, "instructions": instructions}, set_, as_json)
