"""The built-in tools that stay inside Rota."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints
from pydantic_core import to_json
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from rota import knowledge, memory
from rota.db import Transaction
from rota.names import Config
from rota.tables.agents_work import files
from rota.tools import Answer
from rota_runner.agents.briefing import memory_of
from rota_runner.agents.usable import Arguments, Inside

MAX_FILES = 20
FILE_CHARACTERS = 1_000_000
EARLIER_RESULT_CHARACTERS = 2000

_Words = Annotated[str, StringConstraints(pattern=r"\S", max_length=4000)]
_EARLIER = """
    SELECT started_at, status, reason, message, left(result, %(characters)s) AS result FROM runs
    WHERE routine_id = %(routine_id)s AND id < %(before)s AND NOT dry_run
      AND finished_at IS NOT NULL AND status <> 'skipped'
    ORDER BY id DESC LIMIT %(count)s
"""


class Remember(Inside):
    """Keep one short fact for your later work for this member."""

    class Shape(Config):
        text: Annotated[str, Field(pattern=r"\S", max_length=memory.TEXT_CHARACTERS)]

    name, shape, leaves_mark = "remember", Shape, True

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        run, confined = self.attempt.run, self.attempt.record.has_read_outside
        if not await memory_of(run).remember(tx, arguments["text"].strip(), run.id, confined):
            return Answer("Your memory is full. Forget something first.", failed=True)
        place = "routine" if run.routine_id else "conversation"
        return Answer(f"Remembered, for this {place} only." if confined else "Remembered.")


class Forget(Inside):
    """Remove one memory."""

    class Shape(Config):
        text: Annotated[str, Field(description="The memory's ID, or its exact text")]

    name, shape, leaves_mark = "forget", Shape, True

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        confined = self.attempt.record.has_read_outside
        if await memory_of(self.attempt.run).forget(tx, arguments["text"].strip(), confined):
            return Answer("Forgotten.")
        return Answer("There is no such memory that this run may remove.", failed=True)


class SearchKnowledge(Inside):
    """Search the documents that you were given, by keywords."""

    class Shape(Config):
        query: _Words

    name, shape = "search_knowledge", Shape

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        found = await knowledge.search(tx, self.attempt.run.agent_id, arguments["query"])
        passages = [f"From {each.name}:\n{each.text}" for each in found]
        return Answer("\n\n".join(passages) or "Nothing matches. Try other words.")


class EarlierRuns(Inside):
    """Read how this routine's latest runs ended, and their results, newest first."""

    class Shape(Config):
        count: Annotated[int, Field(ge=1, le=20)] = 5

    name, shape, reads_outside = "earlier_runs", Shape, True

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        run = self.attempt.run
        earlier = await tx.rows(
            _EARLIER,
            routine_id=run.routine_id,
            before=run.options.get("replays", run.id),
            count=self.Shape(**arguments).count,
            characters=EARLIER_RESULT_CHARACTERS,
        )
        return Answer(to_json([each._asdict() for each in earlier]).decode())


class WriteFile(Inside):
    """Keep a text file with this run, for the member to download."""

    class Shape(Config):
        name: Annotated[str, Field(pattern=r"^\w[\w .()-]*$", max_length=100)]
        content: Annotated[str, Field(max_length=FILE_CHARACTERS)]

    name, shape = "write_file", Shape

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        run_id, name = self.attempt.run.id, arguments["name"]
        others = select(func.count()).where(files.c.run_id == run_id, files.c.name != name)
        if await tx.value(others) >= MAX_FILES:
            return Answer(f"A run keeps at most {MAX_FILES} files.", failed=True)
        content = {"content": arguments["content"].encode()}
        statement = insert(files).values(run_id=run_id, name=name, **content)
        await tx.execute(statement.on_conflict_do_update(files.primary_key, set_=content))
        return Answer(f"Kept {name}.")


class AskPerson(Inside):
    """Ask the routine's owner a question, and wait for their answer."""

    class Shape(Config):
        question: _Words

    name, shape, leaves_mark = "ask_person", Shape, True

    def question(self, arguments: Arguments) -> str:
        return str(arguments["question"])


class ReportOutcome(Inside):
    """Say that there is nothing_to_report (the run ends and nobody is told), that the work
    failed (the run ends and its owner is told why), or that a loop's work is done for good."""

    class Shape(Config):
        outcome: Literal["nothing_to_report", "failed", "done"]
        note: Annotated[str, Field(description="Why, in a sentence")] = ""

    name, shape = "report_outcome", Shape

    async def apply(self, tx: Transaction, arguments: Arguments) -> Answer:
        return Answer(
            "Noted. Now give your answer." if arguments["outcome"] == "done" else "Noted."
        )
