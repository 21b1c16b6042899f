"""Inboxes read over IMAP."""

from rota.inboxes.imap.inbox import ImapInbox

__all__ = ["ImapInbox"]
