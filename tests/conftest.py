"""Registers the shared fixtures. docs/development.md lists them."""

from hypothesis import settings

pytest_plugins = [
    "tests.support.servers",
    "tests.support.dovecot",
    "tests.support.smtp",
    "tests.support.sink",
    "tests.support.model",
    "tests.support.mcp_server",
    "tests.support.stack",
    "tests.support.terminal",
    "tests.support.world",
]

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "rota", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"]
)
settings.load_profile("rota")
