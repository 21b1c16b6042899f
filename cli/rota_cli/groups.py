"""A group of commands about one noun."""

from typing import Any

import typer
from typer.core import TyperGroup


def group(name: str, help: str, default: str = "list") -> typer.Typer:
    """With no command named, it runs its default: `rota runs --json` is `rota runs list --json`."""

    class Group(TyperGroup):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
            if bare and not ctx.resilient_parsing:
                args = [default, *args]
            return super().parse_args(ctx, args)

    return typer.Typer(name=name, help=help, cls=Group)
