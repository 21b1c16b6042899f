"""YAML read into a tree that remembers its lines.

Every scalar but null stays text, and the field that it lands in gives it a type. So `18:30`, `no`,
`007` and `2027-06-04` mean what the person who typed them meant.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from rota_cli.failure import Failure

# The deepest field, a holiday calendar's country, is six levels down.
DEEPEST = 20
# With aliases counted in full, since a few lines of them can stand for billions of values.
MOST_VALUES = 1_000_000

_NULLS = ("", "~", "null", "Null", "NULL")
_CUT_BY_COMMENT = re.compile(r"[ \t]+(#\S+)")
_QUOTE = "If this is text, put it in quotes."
_HINTS = {
    "alias": f"A value that starts with * is an alias. {_QUOTE}",
    "tab": "Indent with spaces, not tabs.",
    "mapping values": 'Check the indentation, and put text that holds ": " in quotes.',
    "cannot start any token": f"Indent with spaces. {_QUOTE}",
    "expected ','": "Inside [ ] or { }, put ${VARIABLE} and text with punctuation in quotes.",
    "expected key": "Check the indentation and the quotes.",
    "expected '-'": "Check the indentation.",
}
# What comes along when YAML is copied from a page or a chat.
_PASTED = {
    re.compile(r"^```"): "this is a Markdown fence. Take out both ``` lines.",
    re.compile(r"^[ -]*(\w+:)?\xa0"): "this has a non-breaking space. Type a plain one instead.",
}
# What people write sentences in, where "#general" or "order #12" is no comment.
PROSE = ("instruction", "instructions")
_WORDED = (*PROSE, "name", "role", "channel")


@dataclass(slots=True)
class Node:
    value: str | list[Node] | dict[str, Node] | None
    file: str
    line: int
    size: int = 1
    height: int = 0

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def nearest(self, path: list[str]) -> Node:
        """The node at that path, or the last one on the way that exists."""
        match self.value, path:
            case dict(fields), [name, *rest] if name in fields:
                return fields[name].nearest(rest)
            case list(items), [index, *rest] if index.isdecimal() and int(index) < len(items):
                return items[int(index)].nearest(rest)
        return self


def documents(text: str, file: str) -> list[Node]:
    try:
        return list(_Reader(text, file).documents())
    except yaml.MarkedYAMLError as error:
        unclosed = "end of stream" in str(error.problem) or "expected ':'" in str(error.problem)
        mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
        cause = f"{error.context or ''}, {error.problem}".lstrip(", ")
        hint = next((hint for sign, hint in _HINTS.items() if sign in cause), "")
        line = mark.line + 1 if mark else 1
        for sign, pasted in _PASTED.items():
            # YAML may stumble only on the line after.
            for number, written in list(enumerate(text.split("\n"), 1))[max(0, line - 2) : line]:
                if sign.search(written):
                    raise Failure(f"{file}:{number}: {pasted}") from error
        raise Failure(f"{file}:{line}: {cause}. {hint}".rstrip()) from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Failure(f"{file}:{line}: {error.reason}. Save the file as plain UTF-8.") from error


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self._text, self._file = text, file
        self._anchors: dict[str, Node] = {}

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._node(event, depth=0)

    def _node(self, event: Any, depth: int, field: str = "") -> Node:
        node = Node(None, self._file, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Failure(f"{node.place}: there is no anchor &{event.anchor}. {_QUOTE}")
            return self._anchors[event.anchor]
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise Failure(f"{node.place}: a value that starts with ! is a tag. {_QUOTE}")
        if depth > DEEPEST:
            raise Failure(f"{node.place}: this is nested more than {DEEPEST} levels deep.")
        if isinstance(event, yaml.ScalarEvent):
            node.value = self._scalar(event, node, field)
        else:
            children = self._fill(node, isinstance(event, yaml.MappingStartEvent), depth + 1)
            node.size += sum(child.size for child in children)
            node.height = 1 + max((child.height for child in children), default=0)
            if node.size > MOST_VALUES or node.height > DEEPEST:
                raise Failure(f"{node.place}: with its aliases written out, this is too large.")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any, node: Node, field: str) -> str | None:
        text: str = event.value
        # Long text counts for more, so that aliases of it cannot fill the memory either.
        node.size += len(text) // 64
        if event.style or event.tag:
            return text
        if field in _WORDED and (cut := _CUT_BY_COMMENT.match(self._text, event.end_mark.index)):
            raise Failure(
                f'{self._file}:{event.end_mark.line + 1}: YAML drops the text from "{cut[1]}" on. '
                "Put the text in quotes, or start a comment with # and a space."
            )
        return None if text in _NULLS else text

    def _fill(self, node: Node, is_mapping: bool, depth: int) -> list[Node]:
        if not is_mapping:
            node.value = items = [self._node(event, depth) for event in self._until_end()]
            return items
        fields: dict[str, Node] = {}
        inherited: dict[str, Node] = {}
        for event in self._until_end():
            key = self._node(event, depth)
            if not isinstance(key.value, str):
                raise Failure(f"{key.place}: a field's name is missing here. {_QUOTE}")
            if key.value in fields:
                first = fields[key.value].line
                raise Failure(f"{key.place}: {key.value} is already set on line {first}.")
            child = self._node(next(self._events), depth, key.value)
            if key.value == "<<":
                inherited = _merged(child) | inherited
            else:
                fields[key.value] = Node(child.value, key.file, key.line, child.size, child.height)
        node.value = fields = inherited | fields
        return list(fields.values())

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event


def _merged(node: Node) -> dict[str, Node]:
    fields: dict[str, Node] = {}
    for source in node.value if isinstance(node.value, list) else [node]:
        if not isinstance(source.value, dict):
            raise Failure(f"{source.place}: << takes a mapping, or a list of them.")
        fields = source.value | fields
    return fields
