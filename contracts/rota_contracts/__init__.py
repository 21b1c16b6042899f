"""Rota's events."""
