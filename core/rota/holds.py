"""Holding every run. A backup does not know what was done after it, so a restore holds them."""

from rota.db import Transaction
from rota_contracts import Data, WorkReady

# Restoring a dump makes the tables anew, and often in another cluster.
_ORIGIN = "(SELECT system_identifier FROM pg_control_system()) || ' ' || 'runs'::regclass::oid"
# That reads a file, so it is skipped while the server and the table are those last seen.
_SEEN_IN = "extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'runs'::regclass::oid"
_IS_RESTORED = f"CASE WHEN seen_in <> {_SEEN_IN} THEN origin <> {_ORIGIN} END"
IS_HELD = f"EXISTS (SELECT FROM holds WHERE id = 'runs' AND (is_held OR {_IS_RESTORED}))"

_SET = f"""
    INSERT INTO holds VALUES ('runs', {_ORIGIN}, {_SEEN_IN}, %(is_held)s)
    ON CONFLICT (id) DO UPDATE SET seen_in = excluded.seen_in
"""
_NOTE = _SET + "WHERE holds.origin = excluded.origin"
_REPLACE = _SET + ", origin = excluded.origin, is_held = excluded.is_held"


async def note_origin(tx: Transaction) -> None:
    await tx.execute(_NOTE, is_held=False)


async def is_held(tx: Transaction) -> bool:
    return bool(await tx.value(f"SELECT {IS_HELD}"))


async def hold(tx: Transaction) -> None:
    """No run starts or resumes. Triggers are still accepted, and wait."""
    await tx.execute(_REPLACE, is_held=True)


async def release(tx: Transaction) -> None:
    await tx.execute(_REPLACE, is_held=False)
    tx.announce(WorkReady, Data(account_id="all"))
