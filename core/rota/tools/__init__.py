"""The tools that MCP and http connections give an agent: listing them, and calling them."""

from rota.tools.tool import (
    Answer,
    CredentialRefused,
    InDoubt,
    NotSent,
    Tool,
    ToolSource,
    ToolTrouble,
)

__all__ = [
    "Answer",
    "CredentialRefused",
    "InDoubt",
    "NotSent",
    "Tool",
    "ToolSource",
    "ToolTrouble",
]
