"""Plain English to a schedule and an instruction, by rule and with no model."""

from rota.schedules.sentences.reading import Reading, read_sentence

__all__ = ["Reading", "read_sentence"]
