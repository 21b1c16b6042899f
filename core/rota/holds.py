"""Holding every run. A backup does not know what was done after it, so a restore holds them."""

from rota.db import Transaction
from rota_contracts import Data, WorkReady

# Restoring a dump makes the tables anew, and often in another cluster.
_ORIGIN = "(SELECT system_identifier FROM pg_control_system()) || ' ' || 'runs'::regclass::oid"
IS_HELD = f"EXISTS (SELECT FROM holds WHERE id = 'runs' AND (is_held OR origin <> {_ORIGIN}))"

_SET = f"INSERT INTO holds VALUES ('runs', {_ORIGIN}, %(is_held)s) ON CONFLICT (id) DO "
_REPLACE = _SET + "UPDATE SET origin = excluded.origin, is_held = excluded.is_held"


async def note_origin(tx: Transaction) -> None:
    await tx.execute(_SET + "NOTHING", is_held=False)


async def is_held(tx: Transaction) -> bool:
    return bool(await tx.value(f"SELECT {IS_HELD}"))


async def hold(tx: Transaction) -> None:
    """No run starts or resumes. Triggers are still accepted, and wait."""
    await tx.execute(_REPLACE, is_held=True)


async def release(tx: Transaction) -> None:
    await tx.execute(_REPLACE, is_held=False)
    tx.announce(WorkReady, Data(account_id="all"))
