"""Breaks a whole Rota under load, then audits it from the outside."""
