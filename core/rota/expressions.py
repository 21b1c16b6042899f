"""JMESPath expressions that members write: filters, delivery IDs, conditions and selections."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any

import jmespath
from jmespath.exceptions import JMESPathError, ParseError
from jmespath.functions import Functions
from jmespath.lexer import Lexer
from jmespath.visitor import TreeInterpreter
from pydantic import AfterValidator

MAX_LENGTH = 2000
# `a || b || c` is a chain two deep, so this also bounds the number of alternatives.
MAX_DEPTH = 100
# Twenty `[@, @] |` in a row make a million copies. This many steps take about 0.1 s.
MAX_STEPS = 300_000

Node = dict[str, Any]

_QUOTING = "Text goes in single quotes ('opened'); numbers, true and null go in backticks (`5`)."
_COMPARATORS = {"eq", "ne", "lt", "lte", "gt", "gte"}
_COPIES_DATA = {"multi_select_list", "multi_select_dict", "function_expression", "literal"}


def evaluate(expression: str, data: object) -> Any:
    """The expression's value, or None if it cannot be worked out on this data."""
    try:
        return _Metered().visit(_parse(expression), data)
    except ValueError, TypeError, ArithmeticError, RecursionError:
        return None


def holds(expression: str, data: object) -> bool:
    """Whether the value is true as JMESPath means it: 0 is true, and anything empty is false."""
    value = evaluate(expression, data)
    return value is not False and value not in (None, "", [], {})


def fields_read(expression: str) -> set[str]:
    """The top-level fields that a valid expression starts from."""
    return set(_starting_fields(_parse(expression)))


def check(expression: str) -> str:
    """Return the expression trimmed, or raise ValueError saying what is wrong with it."""
    expression = expression.strip()
    if not expression:
        raise ValueError("The expression is empty.")
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"An expression has at most {MAX_LENGTH} characters.")
    try:
        _check_node(_parse(expression), depth=0)
    except RecursionError:
        raise ValueError(f"An expression nests at most {MAX_DEPTH} deep.") from None
    except JMESPathError as error:
        where = f" at character {error.lex_position + 1}" if isinstance(error, ParseError) else ""
        raise ValueError(f"This is not valid JMESPath{where}. {_QUOTING}") from None
    _check_quoting(expression)
    return expression


Expression = Annotated[str, AfterValidator(check)]


@lru_cache(maxsize=4096)
def _parse(expression: str) -> Node:
    return dict(jmespath.compile(expression).parsed)


def _children(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _check_node(node: Node, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise RecursionError
    if node["type"] == "function_expression":
        _check_call(node["value"], node["children"])
    for child in _children(node):
        _check_node(child, depth + 1)


def _check_call(name: str, arguments: list[Node]) -> None:
    """The library finds these faults only on evaluation, where they would read as false."""
    if name not in Functions.FUNCTION_TABLE:
        raise ValueError(f"JMESPath has no function {name}().")
    wanted = Functions.FUNCTION_TABLE[name]["signature"]
    if len(arguments) < len(wanted) or (
        len(arguments) > len(wanted) and not wanted[-1].get("variadic")
    ):
        raise ValueError(f"{name}() takes {len(wanted)} argument(s), not {len(arguments)}.")
    # A separator taken from the data would make the result quadratic in the data's size.
    if name == "join" and not (arguments[0]["type"] == "literal" and len(str(arguments[0])) < 80):
        raise ValueError("join() takes a short separator in single quotes.")


def _check_quoting(expression: str) -> None:
    """`action == "opened"` and `draft == true` are valid, but compare with a missing field."""
    tokens: list[Any] = list(Lexer().tokenize(expression))
    for (before, token), after in zip(pairwise(tokens), tokens[2:], strict=False):
        if after["type"] in ("dot", "lbracket"):
            continue
        compared = before["type"] in _COMPARATORS
        last_argument = before["type"] == "comma" and after["type"] == "rparen"
        quoted = token["type"] == "quoted_identifier"
        keyword = token["type"] == "unquoted_identifier" and (
            token["value"].lower() in ("true", "false", "null")
        )
        if (compared or last_argument) and (quoted or keyword):
            written = expression[token["start"] : after["start"]].strip()
            raise ValueError(f"{written} would be read as the name of a field. {_QUOTING}")


def _starting_fields(node: Node) -> Iterator[str]:
    if node["type"] == "field":
        yield node["value"]
    elif node["type"] != "expref":
        # The later children of a chain read the first one's result, not the top level.
        chained = node["type"].endswith(("subexpression", "index_expression", "projection", "pipe"))
        for child in _children(node)[: 1 if chained else None]:
            yield from _starting_fields(child)


class _Metered(TreeInterpreter):
    """Gives up on an evaluation that would stall the process for every other account."""

    steps = 0

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        result = super().visit(node, *args, **kwargs)
        unweighed = [result] if node["type"] in _COPIES_DATA else [None]
        while unweighed:
            value = unweighed.pop()
            self.steps += 1 + (len(value) // 64 if isinstance(value, str) else 0)
            if self.steps > MAX_STEPS:
                raise OverflowError
            if isinstance(value, list | dict):
                unweighed.extend(value.values() if isinstance(value, dict) else value)
        return result
