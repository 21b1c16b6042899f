"""Whether an email is one that a routine wants."""

from rota.inboxes.filters import sender_matches, subject_matches
from rota.inboxes.reader import Email
from rota.routines import EmailStart
from rota.triggers import MAX_HOPS, Objection

_NEVER = {"report": "Delivery reports", "auto_reply": "Automatic replies"}


def objection(email: Email, start: EmailStart) -> Objection | None:
    found = _first_fault(email, start)
    return Objection("filtered", *found) if found else None


def _first_fault(email: Email, start: EmailStart) -> tuple[str, str] | None:
    if email.own_notice:
        return "own_mail", "Rota's own notices never start a run."
    if email.hops > MAX_HOPS:
        return "loop", f"This email is {email.hops} runs deep, which looks like a loop."
    if kind := _NEVER.get(email.category):
        return email.category, f"{kind} never start a run, and this is one: {email.sign}."
    # With several authors, which of them a provider checked cannot be known.
    for author in email.authors if start.senders else ():
        if not sender_matches(author.address, start.senders):
            return "sender", f"{author.address} is not among the routine's senders."
    if start.senders and email.dmarc == "fail":
        return "dmarc", f"The inbox's provider found that it may not be from {email.sender}."
    if start.require_dmarc and email.dmarc != "pass":
        return "dmarc", "The routine requires a DMARC pass, and the inbox's provider gave none."
    if start.subject_words and not subject_matches(email.subject, start.subject_words):
        return "subject", "The subject has none of the routine's words."
    if email.category == "automated" and not start.include_automated:
        return "automated", f"The routine leaves out automated mail, and this is: {email.sign}."
    return None
