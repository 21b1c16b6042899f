from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from rota import migrations, tables

# Postgres's own account of the schema. Alembic's comparison overlooks check constraints, the
# conditions of partial indexes, and storage options.
SCHEMA = """
WITH ours AS (
    SELECT * FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relname NOT LIKE 'alembic%'
)
SELECT concat_ws(' ', 'table', relname, (SELECT array_agg(o ORDER BY o) FROM unnest(reloptions) o))
FROM ours WHERE relkind = 'r'
UNION ALL
SELECT concat_ws(' ', 'column', relname, attname, format_type(atttypid, atttypmod), attnotnull,
    attidentity, attstorage, attcollation::regcollation, pg_get_expr(adbin, adrelid))
FROM ours JOIN pg_attribute ON attrelid = ours.oid AND attnum > 0 AND NOT attisdropped
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE relkind = 'r'
UNION ALL
SELECT concat_ws(' ', 'constraint', relname, conname, pg_get_constraintdef(pg_constraint.oid))
FROM ours JOIN pg_constraint ON conrelid = ours.oid AND contype <> 'n'
UNION ALL
SELECT pg_get_indexdef(oid) FROM ours WHERE relkind = 'i'
"""


def schema_of(url):
    with psycopg.connect(url) as connection:
        return {line for (line,) in connection.execute(SCHEMA)}


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(
    database_url, empty_database_url
):
    with migrations.transaction(empty_database_url) as connection:
        tables.metadata.create_all(connection)

    declared = schema_of(empty_database_url)

    assert any(line.startswith("table runs") for line in declared)
    assert schema_of(database_url) == declared, "Write a migration with `make migration`."


def test_replicas_that_migrate_at_once_take_turns(empty_database_url):
    assert migrations.pending(empty_database_url)[0] == "0001"

    with ThreadPoolExecutor(4) as replicas:
        list(replicas.map(migrations.upgrade, [empty_database_url] * 4))

    assert migrations.pending(empty_database_url) == []


def test_a_database_from_a_later_release_is_named_as_such(database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(migrations.NewerSchema, match="9999"):
        migrations.upgrade(database_url)
