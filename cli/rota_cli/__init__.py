"""The rota command."""
