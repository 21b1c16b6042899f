"""What every answer is made of, and lists that page by key."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Select, select

from rota.db import Row, Transaction
from rota.ids import first_id_at
from rota.tables.scheduler import purges


def _in_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("The year is 1900 to 9000.")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Instant = Annotated[datetime, AfterValidator(_in_utc)]


class View(BaseModel):
    """Built from stored rows, so it is not validated again: a bad row can still be shown."""

    # Most are never used in a given process, and building them all would slow its start.
    model_config = ConfigDict(defer_build=True)

    @classmethod
    def of(cls, row: Row, **fields: Any) -> Self:
        given = row._asdict() | fields
        shown = {name: given[name] for name in cls.__pydantic_fields__ if name in given}
        return cast("Self", cls.model_construct(**shown))

    def encoded(self) -> bytes:
        return self.model_dump_json(warnings=False, serialize_as_any=True).encode()


class Page[T](View):
    items: list[T]
    next_cursor: str | None = None


class Asked(BaseModel):
    """A body or a query."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)


class Paging(Asked):
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    cursor: Annotated[str, Field(pattern=r"^[a-z0-9_]{1,64}$")] | None = None


class Period(Paging):
    since: Instant | None = None
    until: Instant | None = None

    def bounds(self, key: ColumnElement[str], prefix: str) -> list[ColumnElement[bool]]:
        """IDs sort by age, so a period is a range of the key."""
        return [
            *([key >= first_id_at(prefix, self.since)] if self.since else []),
            *([key < first_id_at(prefix, self.until)] if self.until else []),
        ]


async def newest(
    tx: Transaction, query: Select[Any], paging: Paging
) -> tuple[Sequence[Row], str | None]:
    """One page of the query's rows, by its `id` column, and the cursor of the next."""
    key = query.selected_columns["id"]
    if paging.cursor:
        query = query.where(key < paging.cursor)
    rows = await tx.rows(query.order_by(key.desc()).limit(paging.limit + 1))
    has_more = len(rows) > paging.limit
    return rows[: paging.limit], rows[paging.limit - 1].id if has_more else None


async def paged[T](
    tx: Transaction, query: Select[Any], paging: Paging, view: Callable[[Row], T]
) -> Page[T]:
    rows, cursor = await newest(tx, query, paging)
    return page([view(row) for row in rows], cursor)


def page[T](items: list[T], cursor: str | None = None) -> Page[T]:
    return Page.model_construct(items=items, next_cursor=cursor)


def matching(query: Select[Any], **wanted: str | None) -> Select[Any]:
    """Narrow the query by each filter that was given."""
    columns = query.selected_columns
    return query.where(*(columns[name] == value for name, value in wanted.items() if value))


def unpurged(routine_id: ColumnElement[str]) -> ColumnElement[bool]:
    """A purge hides a routine's history at once, though removing it takes the scheduler a while."""
    # OFFSET 0 keeps it from becoming a join, for which Postgres would sort all the account's runs.
    return ~select(purges).where(purges.c.routine_id == routine_id).offset(0).exists()
