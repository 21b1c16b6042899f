"""Real Postgres and NATS servers, run from a folder, with no Docker and no installer."""
