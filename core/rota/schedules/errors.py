"""Why a schedule is refused."""

from typing import Literal

Code = Literal["invalid_schedule", "never_runs", "too_frequent"]


class ScheduleError(ValueError):
    """`field` is a dotted path inside the schedule, or empty when the whole of it is at fault."""

    def __init__(self, message: str, field: str = "", code: Code = "invalid_schedule") -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.code = code

    def field_under(self, parent: str) -> str:
        """The path from the top of a body that holds the schedule at `parent`."""
        return f"{parent}.{self.field}" if self.field else parent
