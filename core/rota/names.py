"""Names of routines, agents, skills and connections: unique in an account, whatever their case."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any

from psycopg.errors import UniqueViolation
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints
from sqlalchemy import Executable, Table, bindparam, insert, update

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


def noun_of(table: Table) -> str:
    return table.name.removesuffix("s")


async def insert_named(tx: Transaction, table: Table, name: str, **columns: Any) -> Row:
    with _refusing_clashes(table, name):
        return await tx.row(_insert(table), name=name, folded_name=folded(name), **columns)


async def update_named(
    tx: Transaction, table: Table, row_id: str, name: str, **columns: Any
) -> Row:
    """Also raises the version."""
    columns |= {"name": name, "folded_name": folded(name), "updated_at": tx.now}
    with _refusing_clashes(table, name):
        return await tx.row(_update(table), row_id=row_id, **columns)


async def set_key(tx: Transaction, table: Table, row: Row, key: str | None) -> None:
    """Getting a key is not an edit, so the version stays."""
    if key != row.key:
        with _refusing_clashes(table, row.name):
            await tx.execute(update(table).where(table.c.id == row.id).values(key=key))


def name_taken(table: Table, name: str) -> problems.Problem:
    return problems.conflict("name_taken", f'Another {noun_of(table)} is named "{name}".')


# Building a statement costs more than running it, and one apply runs these thousands of times.
@cache
def _insert(table: Table) -> Executable:
    return insert(table).returning(table)


@cache
def _update(table: Table) -> Executable:
    statement = update(table).where(table.c.id == bindparam("row_id"))
    return statement.values(version=table.c.version + 1).returning(table)


@contextmanager
def _refusing_clashes(table: Table, name: str) -> Iterator[None]:
    try:
        yield
    except UniqueViolation as error:
        if error.diag.constraint_name == f"{table.name}_name_once":
            raise name_taken(table, name) from None
        if error.diag.constraint_name == f"{table.name}_key_once":
            detail = f"Another {noun_of(table)} has that key."
            raise problems.conflict("key_taken", detail) from None
        raise
