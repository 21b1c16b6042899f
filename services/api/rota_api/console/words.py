"""How the console names and colours what the API says in codes."""

import json
import re
from typing import Any

import orjson
from markupsafe import Markup, escape

from rota.agents import ECHO

_TONES = {
    "good": "succeeded active accepted approved delivered done read",
    "bad": "failed out_of_budget refused denied spend",
    "warn": "waiting pending expired paused write deferred unconfirmed",
    "busy": "running queued",
}
TONE = {code: tone for tone, codes in _TONES.items() for code in codes.split()}

KINDS = {
    "schedule": "Scheduled",
    "webhook": "Webhook",
    "email": "Email",
    "loop": "Loop",
    "manual": "Run by hand",
    "chat": "Chat",
    "approval": "Approved action",
}
CONNECTION_KINDS = {
    "model": ("Model provider", "agents", "Anthropic, OpenAI, Google, or a compatible server"),
    "mcp": ("MCP server", "tool", "Tools that agents can call"),
    "http": ("HTTP API", "connections", "An authenticated API under one address"),
    "imap": ("IMAP inbox", "email", "Any mailbox that routines can watch"),
    "gmail": ("Gmail", "email", "Connect by signing in to Google"),
    "outlook": ("Outlook", "email", "Connect by signing in to Microsoft"),
    "slack": ("Slack", "channel", "Deliver results to a Slack channel"),
    "webhook": ("Signed webhook", "webhook", "Deliver results to your own service"),
}
PAUSED_BECAUSE = {
    "by_member": "Paused. Times that pass meanwhile are not made up.",
    "failures": "Rota paused this routine after too many failures in a row.",
    "idle": "Rota paused this routine because nobody had used the account for a while.",
    "broken": "Rota paused this routine because its settings no longer work. Edit it to mend them.",
}
_NAMES = {
    "github": "GitHub",
    "gitlab": "GitLab",
    "standard": "Standard Webhooks, or Svix",
    "graph": "Microsoft Graph",
    "hmac": "Any sender, by HMAC",
    "dmarc": "DMARC",
    "xhigh": "Extra high",
}
_RUN = re.compile(r"\brun (run_[0-9a-f]+)")
_SHOWN_CHARACTERS = 50_000
_MARKUP = re.compile(r"^[\s#>*|:-]+|[*`|]+", re.MULTILINE)

# Characters that show as nothing, or that reorder their neighbours.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069"
    "\ufeff\U000e0000-\U000e007f]"
)


def tone(code: str | None) -> str:
    return TONE.get(code or "", "plain")


def label(code: str | None) -> str:
    return _NAMES.get(code or "") or (code or "").replace("_", " ").capitalize()


def model(name: str | None) -> str:
    return {ECHO: "echo (no AI)", "endpoint": "Own endpoint"}.get(name or "", name or "None")


def dollars(amount: float | None) -> str:
    if amount is None:
        return "Unknown"
    if 0 < amount < 0.001:
        return "<$0.001"
    return f"${amount:.3f}" if amount < 0.1 and round(amount * 1000) % 10 else f"${amount:,.2f}"


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def exact(value: Any) -> str:
    """A call's argument with nothing hidden, since a person approves what they see."""
    text = value if isinstance(value, str) else as_json(value)
    return _UNSEEN.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)


def shortened(text: str) -> str:
    rest = len(text) - _SHOWN_CHARACTERS
    note = f"\n\n… and {rest:,} more characters, which the API has."
    return text[:_SHOWN_CHARACTERS] + note if rest > 0 else text


def gist(text: str) -> str:
    """The start of a result on one line, without its Markdown."""
    return " ".join(_MARKUP.sub(" ", text[:300]).split())


def linked(sentence: str) -> Markup:
    """With a link in place of each run's ID."""
    return Markup(_RUN.sub(r'<a href="/runs/\1">run</a>', str(escape(sentence))))


def indented(stored: bytes) -> str:
    """A trigger's input, with every digit of its numbers."""
    try:
        value = json.loads(stored, parse_int=orjson.Fragment, parse_float=orjson.Fragment)
        stored = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    except ValueError, TypeError, RecursionError:
        pass  # Too deep to indent, so it is shown as it came.
    return shortened(stored.decode(errors="replace"))
