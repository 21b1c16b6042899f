"""What Rota knows about one sender of webhooks."""

from collections.abc import Callable
from dataclasses import dataclass

from rota.webhooks import Verify
from rota_ingress.answers import Answer
from rota_ingress.calls import Call
from rota_ingress.senders import signatures

Reader = Callable[[Call], str | None]


def _nothing(*_: object) -> None:
    return None


@dataclass(frozen=True, slots=True)
class Sender:
    marks: tuple[str, ...] = ()
    """Headers of which any one shows that a call is this sender's."""
    envelope: tuple[str, Callable[[Call], object]] | None = None
    """For a call with no mark: a field that this sender's bodies have, and a closer look."""
    delivery_id: Reader = _nothing
    event_type: Reader = _nothing
    signature: Callable[[Call, str, Verify], bool] = signatures.generic
    handshake: Callable[[Call, str | None], Answer | None] = _nothing
    """Given the secret that signed the call, if the routine has one."""
    tidy: Callable[[Call], None] = _nothing
    """Changes the body, once verified, to what is filtered and kept."""
    answer: Answer | None = None
    """What the sender expects in place of Rota's JSON."""


def header(*names: str) -> Reader:
    return lambda call: next(filter(None, map(call.headers.get, names)), None)


def field(*path: str | int) -> Reader:
    return lambda call: call.field(*path)
