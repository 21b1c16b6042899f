"""Alembic runs this file for each command, on the connection that `rota.migrations` gives it."""

from alembic import context

from rota.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    compare_server_default=True,
)
with context.begin_transaction():
    context.run_migrations()
