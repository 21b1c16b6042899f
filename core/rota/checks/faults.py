"""Everything that is wrong with a body, gathered so that it is reported together."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from rota import problems
from rota.text import storable

Body = Mapping[str, Any]

MAX_DEPTH = 64
# An answer stays readable, and small, whatever was sent.
_MOST_FAULTS = 50
_LONGEST_FIELD = 200
_WORDING = {
    "missing": "This is required.",
    "union_tag_not_found": "This is required.",
    "extra_forbidden": "There is no such field.",
    "model_type": "This must be an object.",
    "model_attributes_type": "This must be an object.",
    "dict_type": "This must be an object.",
}


class Faults:
    """Its `read` checks the shape. Further checks take what is `sound`, and `add` to it."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._found: dict[str, str] = {}
        self._codes: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, field: str, message: str, code: str = "invalid") -> None:
        if len(self._found) < _MOST_FAULTS:
            self._found.setdefault(storable(field[:_LONGEST_FIELD]), storable(message))
            self._codes.add(code)

    def read[T](self, shape: type[T] | TypeAdapter[T]) -> T | None:
        for field, message in _unstorable(self._body, "", 0):
            self.add(field, message)
        validator: Any = getattr(shape, "__pydantic_validator__", shape)
        try:
            read: T = validator.validate_python(self._body)
        except ValidationError as error:
            for fault in error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]:
                self.add(_field(self._body, fault), _message(fault))
            return None
        return None if self else read

    def take[Model: BaseModel](self, shape: type[Model]) -> Model:
        """Read that shape's fields out of the body. If one is at fault, the defaults stand."""
        body = self._body
        self._body = {name: body[name] for name in shape.model_fields if name in body}
        taken = self.read(shape)
        self._body = {name: value for name, value in body.items() if name not in self._body}
        return taken or shape()

    def sound(self, field: str) -> Any:
        """What was given at this dotted path, or None if it is absent or already at fault."""
        if len(self._found) >= _MOST_FAULTS or any(
            f"{each}.".startswith(f"{field}.") or field.startswith(f"{each}.")
            for each in self._found
        ):
            return None
        value: Any = self._body
        for part in field.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        return value

    def settle[T](self, read: T | None) -> T:
        """Raise all that was found, or else hand back what was read."""
        if self or read is None:
            code = next(iter(self._codes)) if len(self._codes) == 1 else "invalid"
            raise problems.invalid(self._found, code)
        return read


def parsed[Model: BaseModel](shape: type[Model], body: Body) -> Model:
    """For a body that needs no check beyond its shape."""
    faults = Faults(body)
    return faults.settle(faults.read(shape))


def _unstorable(value: Any, field: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        if storable(value) != value:
            yield field, "Text cannot hold a NUL character or half of a surrogate pair."
    elif isinstance(value, Mapping | list):
        if depth >= MAX_DEPTH:
            yield field, f"This is nested more than {MAX_DEPTH} deep."
            return
        for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            below = f"{field[:_LONGEST_FIELD]}.{name}" if field else str(name)
            yield from _unstorable(name, below, depth)
            yield from _unstorable(item, below, depth + 1)


def _field(body: Body, fault: ErrorDetails) -> str:
    """pydantic's path, less the step that names which kind an object is."""
    parts: list[str] = []
    value: Any = body
    may_be_tag, path = True, fault["loc"]
    for number, part in enumerate(path, 1):
        is_unknown_field = fault["type"] == "extra_forbidden" and number == len(path)
        is_object = isinstance(value, Mapping)
        if may_be_tag and is_object and value.get("kind") == part and not is_unknown_field:
            may_be_tag = False
        elif part != "[key]":
            parts.append(str(part))
            value, may_be_tag = value.get(part) if is_object else None, True
    return ".".join([*parts, "kind"] if fault["type"].startswith("union_tag") else parts)


def _message(fault: ErrorDetails) -> str:
    if fault["type"] == "union_tag_invalid":
        return f"The kind is one of {fault['ctx']['expected_tags']}."
    message = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    return message if message.endswith((".", "?")) else f"{message}."
