"""Names of routines, agents, skills and connections: unique in an account, whatever their case."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from psycopg.errors import UniqueViolation
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints
from sqlalchemy import Table, insert, update

from rota import problems
from rota.db import Row, Transaction


class Config(BaseModel):
    """The base of everything that a person sets up."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)


# What is pasted often ends in a space or a new line.
Pasted = Annotated[str, StringConstraints(strip_whitespace=True)]


def _one_line(name: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in name):
        raise ValueError("A name is one line, without control characters.")
    return unicodedata.normalize("NFC", name)


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=80),
    AfterValidator(_one_line),
]


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


async def insert_named(tx: Transaction, table: Table, name: str, **columns: Any) -> Row:
    statement = insert(table).values(name=name, folded_name=folded(name), **columns)
    with _refusing_clashes(table, name):
        return await tx.row(statement.returning(table))


async def update_named(
    tx: Transaction, table: Table, row_id: str, name: str, **columns: Any
) -> Row:
    """Also raises the version."""
    statement = update(table).where(table.c.id == row_id).returning(table)
    columns |= {"name": name, "folded_name": folded(name), "updated_at": tx.now}
    with _refusing_clashes(table, name):
        return await tx.row(statement.values(version=table.c.version + 1, **columns))


def name_taken(table: Table, name: str) -> problems.Problem:
    noun = table.name.removesuffix("s")
    return problems.conflict("name_taken", f'Another {noun} is named "{name}".')


@contextmanager
def _refusing_clashes(table: Table, name: str) -> Iterator[None]:
    try:
        yield
    except UniqueViolation as error:
        noun = table.name.removesuffix("s")
        if error.diag.constraint_name == f"{table.name}_name_once":
            raise name_taken(table, name) from None
        if error.diag.constraint_name == f"{table.name}_key_once":
            raise problems.conflict("key_taken", f"Another {noun} has that key.") from None
        raise
