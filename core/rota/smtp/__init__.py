"""Composing mail and sending it."""

from rota.smtp.composing import address, compose
from rota.smtp.errors import Deferred, Refused, Unreachable
from rota.smtp.sending import Session, connect, fault, send

__all__ = [
    "Deferred",
    "Refused",
    "Session",
    "Unreachable",
    "address",
    "compose",
    "connect",
    "fault",
    "send",
]
