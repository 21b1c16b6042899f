"""The columns and options that tables share."""

from typing import Any

from sqlalchemy import Boolean, Column, DateTime, Integer, MetaData, Text, func, text

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_exists",
        "uq": "%(table_name)s_%(column_0_N_name)s_once",
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)

# Compared byte by byte, which is quick and keeps IDs in order of age in any database locale.
Id = Text(collation="C")
Instant = DateTime(timezone=True)

# By default a young table is analysed after every 50 changes, which takes a tenth of a burst's CPU.
_SELDOM_ANALYSED = {"autovacuum_analyze_threshold": 20_000}
# For rows that are updated often: room in each page for the new version, so no index changes.
HOT: dict[str, Any] = {"postgresql_with": {"fillfactor": 30, **_SELDOM_ANALYSED}}
# For rows that pass through: vacuum after a fixed number, however small the table looks.
PASSING: dict[str, Any] = {
    "postgresql_with": {
        "autovacuum_vacuum_scale_factor": 0,
        "autovacuum_vacuum_threshold": 5000,
        "autovacuum_vacuum_cost_delay": 0,
        "vacuum_truncate": "off",
        **_SELDOM_ANALYSED,
    }
}


def growing(**more: int) -> dict[str, Any]:
    """For a table that gains a row with every run."""
    seldom = {"autovacuum_vacuum_insert_threshold": 20_000, "autovacuum_vacuum_threshold": 20_000}
    return {"postgresql_with": seldom | _SELDOM_ANALYSED | more}


def key(name: str = "id", *constraints: Any) -> Column[str]:
    return Column(name, Id, *constraints, primary_key=True)


def required(name: str, kind: Any = Text, *constraints: Any) -> Column[Any]:
    return Column(name, kind, *constraints, nullable=False)


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=text("false"))


def counter(name: str, kind: Any = Integer, start: int = 0) -> Column[int]:
    return Column(name, kind, nullable=False, server_default=text(str(start)))


def stamp(name: str = "created_at") -> Column[Any]:
    return Column(name, Instant, nullable=False, server_default=func.now())


def sealed(name: str, nullable: bool = True) -> Column[str]:
    """Text sealed with the secret key. Key rotation finds these columns by their `info`."""
    return Column(name, Text, nullable=nullable, info={"sealed": True})
