"""Signing in to the console."""

from sqlalchemy import Table

from rota.tables.columns import Id, Instant, key, metadata, required

sign_in_links = Table(
    "sign_in_links",
    metadata,
    key("hash"),
    required("member_id", Id),
    required("expires_at", Instant),
)
