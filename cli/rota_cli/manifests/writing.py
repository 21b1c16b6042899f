"""A manifest written as YAML that reads back the same."""

import re
from typing import Any

import yaml

from rota_cli import output
from rota_cli.manifests.nodes import PROSE


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # Only double quotes can escape what a terminal would obey or a reader would change.
    style = '"' if output.plain(text) != text else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _items(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    short = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=short)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _items)


def to_yaml(manifest: dict[str, Any]) -> str:
    document = yaml.dump(_escaped(manifest), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    return output.escaped(document)


def _escaped(value: Any, field: str = "") -> Any:
    match value:
        case {"$unset": str(variable)}:
            return f"${{{variable}}}"
        case dict():
            return {name: _escaped(child, name) for name, child in value.items()}
        case list():
            return [_escaped(item) for item in value]
        case str() if field not in PROSE:
            return re.sub(r"\$\{", "$${", value)
    return value
