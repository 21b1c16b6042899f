"""Files and folders of YAML, gathered into one manifest."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rota_cli.failure import Failure
from rota_cli.manifests.nodes import MOST_VALUES, PROSE, Node, documents
from rota_cli.options import read_text

SECTIONS = ("connections", "skills", "agents", "routines")

_VARIABLE = re.compile(r"\$\$\{|\$\{([^}\n]{0,200})(\}?)")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def read(paths: list[Path]) -> Node:
    """Return a node whose sections hold the objects of every file."""
    sections: dict[str, list[Node]] = {}
    size = 0
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        for document in documents(read_text(file), "<stdin>" if str(file) == "-" else str(file)):
            if (size := size + document.size) > MOST_VALUES:
                raise Failure(f"{document.place}: this is too much to apply at once.")
            for name, objects in _sections(document):
                sections.setdefault(name, []).extend(objects)
    where = str(paths[0])
    if not sections:
        raise Failure(f"{where} has none of the sections {', '.join(SECTIONS)}.")
    return Node({name: Node(nodes, where, 1) for name, nodes in sections.items()}, where, 1)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".yaml", ".yml")
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise Failure(f"There is no .yaml or .yml file in {path}.")
    return found


def _sections(document: Node) -> Iterator[tuple[str, list[Node]]]:
    if document.value is None:
        return
    expected = f"The top level takes {', '.join(SECTIONS)}."
    if not isinstance(document.value, dict):
        raise Failure(f"{document.place}: this is not a mapping. {expected}")
    for name, section in document.value.items():
        if name.startswith("x-"):  # A place for anchors.
            continue
        if name not in SECTIONS:
            raise Failure(f"{section.place}: {name} is not a section. {expected}")
        if not isinstance(section.value, list | None):
            raise Failure(f'{section.place}: {name} is a list. Start each one with "- ".')
        yield name, section.value or []


def filled(node: Node, variables: Mapping[str, str] = os.environ, field: str = "") -> Any:
    """Return plain values, with each ${VARIABLE} replaced.

    Instructions are left as they are: they go to a model, and may well quote a shell script.
    """
    match node.value:
        case dict(fields):
            return {name: filled(child, variables, name) for name, child in fields.items()}
        case list(items):
            return [filled(item, variables) for item in items]
        case str(text) if field not in PROSE:
            return _substituted(text, node, variables)
    return node.value


def _substituted(text: str, node: Node, variables: Mapping[str, str]) -> str | dict[str, str]:
    unset = []

    def value_of(found: re.Match[str]) -> str:
        if found[0] == "$${":
            return "${"
        if not (found[2] and _NAME.fullmatch(found[1])):
            raise Failure(f"{node.place}: write a variable as ${{NAME}}, and a plain ${{ as $${{.")
        # CI systems hand over a secret that they lack as an empty one.
        if not variables.get(found[1]):
            unset.append(found[1])
        return variables.get(found[1], "")

    substituted = _VARIABLE.sub(value_of, text)
    # Only the server knows whether it has a stored secret to keep in its place.
    return {"$unset": unset[0]} if unset else substituted
