"""Admission: which waiting triggers and queued runs start now, wait, or never will."""

from rota_runner.admission.passes import Admitted, admit

__all__ = ["Admitted", "admit"]
