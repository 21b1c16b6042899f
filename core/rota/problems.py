"""Refusals that a person can act on. The API answers them as problem+json."""

from collections.abc import Mapping


class Problem(Exception):
    def __init__(
        self, status: int, code: str, detail: str, errors: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.errors = dict(errors or {})  # A message for each field's dotted path.


def invalid(errors: Mapping[str, str], code: str = "invalid") -> Problem:
    detail = " ".join(f"{field}: {message}" for field, message in errors.items())
    return Problem(422, code, detail, errors)


def not_found(noun: str) -> Problem:
    return Problem(404, "not_found", f"There is no such {noun}.")


def forbidden(detail: str) -> Problem:
    return Problem(403, "forbidden", detail)


def conflict(code: str, detail: str) -> Problem:
    return Problem(409, code, detail)


class CannotStart(Exception):
    """A fault in how Rota was set up. Its text is the one line that the operator sees."""
