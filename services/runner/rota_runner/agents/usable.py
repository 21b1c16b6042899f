"""A tool as one run can use it. Subclasses say what it does; the guard says whether it may."""

from functools import cache
from typing import Any, ClassVar

from pydantic import BaseModel, ValidationError

from rota import problems
from rota.approvals.proposals import faults_of
from rota.connections import Effect
from rota.db import Transaction
from rota.tools import Answer, Tool, ToolSource
from rota.tools.http import fault_in_call
from rota.tools.tool import fault_in
from rota_runner.agents.attempt import Attempt

Arguments = dict[str, Any]


class Usable:
    # Whether its answers are someone else's words.
    reads_outside = True

    def __init__(self, attempt: Attempt, tool: Tool) -> None:
        self.attempt, self.tool = attempt, tool

    def fault(self, arguments: Arguments) -> str | None:
        return fault_in(arguments, self.tool.parameters)

    def effect(self, arguments: Arguments) -> Effect:
        return self.tool.effect

    def judged(self, arguments: Arguments) -> Arguments:
        """What a grant's condition sees."""
        return arguments

    def purpose(self, arguments: Arguments) -> str:
        """Completes "The agent wants to ...", on a card."""
        return f"call {self.tool.name}"

    @property
    def connection_id(self) -> str | None:
        return None

    async def reserve(self, tx: Transaction) -> str | None:
        """Take what a write uses up, along with its intent, or say why it cannot be made."""
        return None

    async def call(self, arguments: Arguments, key: str) -> Answer:
        """`key` is the same each time that this call of this run is made."""
        raise NotImplementedError


class Connected(Usable):
    """A tool of an MCP or http connection."""

    def __init__(self, attempt: Attempt, tool: Tool, source: ToolSource) -> None:
        super().__init__(attempt, tool)
        self.source = source

    @property
    def connection_id(self) -> str:
        return self.source.id

    def fault(self, arguments: Arguments) -> str | None:
        if (fault := super().fault(arguments)) or self.source.kind != "http":
            return fault
        return fault_in_call(self.source, self.tool.remote_name, arguments)

    async def call(self, arguments: Arguments, key: str) -> Answer:
        attempt = self.attempt
        caller = attempt.run.id, attempt.run.attempt
        return await attempt.kit.tools.call(
            self.source, self.tool, arguments, caller=caller, hops=attempt.hops
        )


class BuiltIn(Usable):
    """Its class names it, and its docstring is what the model is told."""

    name: ClassVar[str]
    shape: ClassVar[type[BaseModel]]
    usual_effect: ClassVar[Effect] = "read"
    reads_outside = False

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt, described(self.name, self.__doc__, self.shape, self.usual_effect))

    def fault(self, arguments: Arguments) -> str | None:
        try:
            self.shape.model_validate(arguments, strict=True)
        except ValidationError as error:
            return problems.invalid(faults_of(error)).detail
        return None


class Inside(BuiltIn):
    """It stays inside Rota, so it runs freely and commits together with its journal entry."""

    # A dry run only records it.
    leaves_mark: ClassVar[bool] = False

    def question(self, arguments: Arguments) -> str | None:
        """What to ask a person, whose answer is then the result."""
        return None

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        raise NotImplementedError


@cache
def described(name: str, about: str | None, shape: type[BaseModel], effect: Effect) -> Tool:
    schema = shape.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    schema.pop("description", None)
    return Tool(name, " ".join((about or "").split()), schema, effect)
