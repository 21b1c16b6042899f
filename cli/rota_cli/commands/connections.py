"""rota connections"""

import sys
from typing import Annotated, Literal

import typer

from rota_cli import options, output
from rota_cli.client import Object, api, path_of
from rota_cli.commands import named
from rota_cli.options import AsJson, Set, name_argument

# What each kind cannot do without. A terminal is asked for whatever --set leaves out, which keeps
# secrets out of the shell's history.
NEEDED = {
    "model": ("base_url", "api_key"),
    "mcp": ("url",),
    "http": ("base_url",),
    "imap": ("host", "username", "password"),
    "slack": ("url",),
    "webhook": ("url", "secret"),
}
SECRET = ("api_key", "password", "secret")

Kind = Literal["model", "mcp", "http", "imap", "gmail", "outlook", "slack", "webhook"]
ConnectionName = Annotated[str, name_argument("connection")]


def _address(connection: Object) -> object:
    places = (connection.get(field) for field in ("base_url", "url", "host", "address"))
    return next(filter(None, places), None)


app = named.group_for(
    "connection",
    "Credentials for models, MCP servers, APIs, inboxes and destinations.",
    {"Name": lambda each: each["name"], "Kind": lambda each: each["kind"], "Address": _address},
)


@app.command()
def create(
    kind: Annotated[Kind, typer.Argument(help="What it connects to.")],
    name: Annotated[str, typer.Argument(help="What to call it.")],
    set_: Set = None,
    as_json: AsJson = False,
) -> None:
    """Make a connection. On a terminal, it asks for what --set leaves out."""
    fields = {"kind": kind, "name": name} | options.assigned(set_)
    if sys.stdin.isatty() and "refresh_token" not in fields:
        for field in NEEDED.get(kind, ()):
            if field not in fields:
                fields[field] = typer.prompt(field, hide_input=field in SECRET, err=True)
    named.create("connection", fields, None, as_json)


@app.command()
def edit(name: ConnectionName, set_: Set = None, as_json: AsJson = False) -> None:
    """Change a connection, as in --set password@=FILE

    Its headers are one secret, so to change one of them, give them all.
    """
    named.edit("connection", name, {}, set_, as_json)


@app.command()
def test(name: ConnectionName, as_json: AsJson = False) -> None:
    """Try a connection, and list its tools. Exits with 1 if it does not work."""
    tried = api().post(path_of("connection", api().find("connection", name)["id"], "test"))
    output.answer(tried, as_json, tried["message"])
    if tried.get("tools") and not as_json:
        rows = ([tool["name"], tool["effect"], tool.get("description")] for tool in tried["tools"])
        output.table(["Tool", "Effect", "Description"], rows)
    if not tried["ok"]:
        raise typer.Exit(1)
