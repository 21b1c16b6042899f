"""Working from the ledger of triggers: replaying them, and explaining a routine."""

from rota.ledger.bulk import Replays, Selection, replay_many
from rota.ledger.explaining import why
from rota.ledger.replaying import replay
from rota.ledger.samples import given_input, sample_input

__all__ = ["Replays", "Selection", "given_input", "replay", "replay_many", "sample_input", "why"]
