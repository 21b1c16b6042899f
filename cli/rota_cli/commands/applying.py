"""rota apply and rota export"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rota_cli import options, output
from rota_cli.client import Object, Refusal, api
from rota_cli.failure import Failure
from rota_cli.options import AsJson, Yes

if TYPE_CHECKING:
    from rota_cli.manifests.nodes import Node

# Thousands of new routines, on a busy server.
APPLY_SECONDS = 600
_SIGNS = {"create": "+", "update": "~", "delete": "-"}

app = typer.Typer()


@app.command()
def apply(
    paths: Annotated[
        list[Path],
        typer.Option("--file", "-f", help="A YAML file, a folder of them, or -. May be repeated."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete what was applied before and is gone now.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make the account match YAML files, all or nothing."""
    from rota_cli.manifests import reading

    tree = reading.read(paths)
    request = {"manifest": reading.filled(tree), "prune": prune}
    # A dry run takes as long as the real one, so it comes first only if there may be a question.
    is_trial = dry_run or (prune and not yes and sys.stdin.isatty())
    plan = _send(tree, request | {"dry_run": is_trial})
    if not as_json:
        _show(plan)
    if is_trial and not dry_run:
        if deleted := sum(each["action"] == "delete" for each in plan["changes"]):
            options.confirm(f"This deletes {deleted}. Go on?", yes)
        plan = _send(tree, request | {"plan": plan["id"]})
    output.answer(plan, as_json, _summary(plan, dry_run))


def _send(tree: Node, request: Object) -> Object:
    try:
        plan: Object = api().request("POST", "/v1/apply", body=request, timeout=APPLY_SECONDS)
        return plan
    except Refusal as refusal:
        if not refusal.errors:
            raise
        lines = []
        for field, message in refusal.errors:
            path = field.split(".")[1:]
            inside = ".".join(path[2:])
            lines.append(f"{tree.nearest(path).place}: {inside}{': ' if inside else ''}{message}")
        raise Failure("\n".join(["Nothing was applied.", *lines])) from refusal


def _show(plan: Object) -> None:
    for change in plan["changes"]:
        action = change["action"]
        output.say_in_colour(action, f"{_SIGNS[action]} {change['kind']} {change['name']}")
        for field in change["fields"]:
            _show_field(field["field"], field["old"], field["new"], action)
    for note in plan["notes"]:
        output.note(note)


def _show_field(name: str, old: Any, new: Any, action: str) -> None:
    from difflib import unified_diff

    if any(isinstance(text, str) and "\n" in text for text in (old, new)):
        output.say(f"    {name}:")
        lines = unified_diff((old or "").splitlines(), (new or "").splitlines(), lineterm="", n=1)
        for line in list(lines)[2:]:
            if not line.startswith("@@"):
                kind = {"+": "create", "-": "delete"}.get(line[0], "")
                output.say_in_colour(kind, f"      {line[0]} {line[1:]}")
    else:
        before = "" if action == "create" else f"{_shown(old)} -> "
        output.say(f"    {name}: {before}{_shown(new)}")


def _shown(value: Any) -> str:
    if value is None or value == "":
        return "(none)"
    return value if isinstance(value, str) else output.to_json(value, indent=None)


def _summary(plan: Object, dry_run: bool) -> str:
    if not plan["changes"]:
        return f"No changes: {plan['unchanged']} unchanged."
    actions = [change["action"] for change in plan["changes"]]
    counts = [
        f"{actions.count(action)} {f'to {action}' if dry_run else f'{action}d'}"
        for action in _SIGNS
        if action in actions
    ]
    told = ", ".join([*counts, f"{plan['unchanged']} unchanged"])
    return f"\n{told}. This was a dry run." if dry_run else f"\n{told}."


@app.command()
def export(
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the files' JSON Schema instead.")
    ] = False,
) -> None:
    """Print the account's set-up as YAML, without secrets."""
    from rota_cli.manifests.writing import to_yaml

    if schema:
        from rota_api.manifests.schema import json_schema

        output.say(output.to_json(json_schema()))
    else:
        # As UTF-8 whatever the locale, since that is what `rota apply` reads.
        sys.stdout.buffer.write(to_yaml(api().get("/v1/export")).encode())
