"""The history of the schema, applied with Alembic.

A migration adds; what it replaces is removed a release later, so old and new replicas overlap.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, create_engine, func, make_url, select

# Any number that nothing else takes as an advisory lock: "rota" in ASCII.
_LOCK = 0x726F7461


class NewerSchema(Exception):
    """The database was migrated by a later release than this one."""


def upgrade(database_url: str) -> None:
    """Bring the tables up to date, in one transaction. Callers that race take turns."""
    with transaction(database_url) as connection:
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        if _pending(connection):
            command.upgrade(config(connection), "head")


def pending(database_url: str) -> list[str]:
    """Return the revisions that `upgrade` would apply."""
    with transaction(database_url) as connection:
        return _pending(connection)


def config(connection: Connection) -> Config:
    alembic = Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return alembic


@contextmanager
def transaction(database_url: str) -> Iterator[Connection]:
    """Without the services' statement timeout, which building an index would exceed."""
    url = make_url(database_url).set(drivername="postgresql+psycopg")
    engine = create_engine(url, poolclass=NullPool, connect_args={"connect_timeout": 10})
    with engine.begin() as connection:
        yield connection


def _pending(connection: Connection) -> list[str]:
    scripts = ScriptDirectory.from_config(config(connection)).walk_revisions()
    known = [script.revision for script in scripts][::-1]
    current = MigrationContext.configure(connection).get_current_revision()
    if current is None:
        return known
    if current not in known:
        raise NewerSchema(f"The database is at revision {current}, from a later release of Rota.")
    return known[known.index(current) + 1 :]
