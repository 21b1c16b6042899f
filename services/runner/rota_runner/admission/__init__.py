"""Admission: which waiting triggers and queued runs start now, wait, or never will."""

from rota_runner.admission.locking import postpone
from rota_runner.admission.passes import AccountAtFault, Admitted, admit

__all__ = ["AccountAtFault", "Admitted", "admit", "postpone"]
