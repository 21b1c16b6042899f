"""NATS JetStream. Events say when to look; Postgres says what to do."""

from rota.bus.bus import Bus
from rota.bus.streams import provision

__all__ = ["Bus", "provision"]
