"""The event log, what is still to be published or handled, and which services were up."""

from sqlalchemy import Column, Index, LargeBinary, Table, Text, text
from sqlalchemy.dialects.postgresql import ARRAY

from rota.tables.columns import HOT, PASSING, Id, flag, growing, key, metadata, required, stamp

events = Table(
    "events",
    metadata,
    key(),
    required("account_id", Id),
    required("type"),
    required("body", LargeBinary),  # The CloudEvent, as published.
    Column("traceparent", Text),
    Index(None, "account_id", "id"),
    # So that a search for a rare type need not read through the two that every run makes.
    Index(
        "events_of_rare_types",
        "account_id",
        "type",
        "id",
        postgresql_where=text("type NOT IN ('rota.run.started.v1', 'rota.run.finished.v1')"),
    ),
    **growing(),
)

# One row for each batch of events that the bus has not acknowledged.
outbox = Table(
    "outbox",
    metadata,
    key(),
    required("event_ids", ARRAY(Text)),
    stamp("tried_at"),
    stamp(),
    **PASSING,
)

dead_letters = Table(
    "dead_letters",
    metadata,
    key(),
    required("consumer"),
    required("subject"),
    required("body", LargeBinary),
    required("error"),
    stamp(),
)

# One row for each unbroken stretch in which a process could reach Postgres.
presences = Table(
    "presences", metadata, key(), required("service"), stamp("since"), stamp("seen_at"), **HOT
)

# One row. It names the cluster and table that runs last started from, so a restore is noticed.
holds = Table("holds", metadata, key(), required("origin"), required("seen_in"), flag("is_held"))
