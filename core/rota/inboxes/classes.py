"""Whether a person wrote an email, judged by its outer headers: a person can attach a bounce."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from rota.inboxes.addresses import addresses
from rota.inboxes.headers import Headers, words

Category = Literal["person", "automated", "auto_reply", "report"]

_DAEMON = re.compile(r"(mailer|mail)[-_.]?daemon|post[-_.]?master")
_NO_REPLY = re.compile(r"(?<![a-z])(no|do[-_.]?not|dont)[-_.]?reply|noreply")
_BULK_SENDER = re.compile(r"(.*[-_.])?(newsletters?|notifications?|announcements?)")
_BOUNCE_SUBJECT = re.compile(
    r"undeliver|not delivered|returned mail|failure notice|unzustellbar|non remis"
    r"|no se puede entregar|(delivery|mail|message) (status|fail|error|has failed)"
    r"|メールエラー|配信不能|退信"
)
# Each is what a mail server puts before the original subject, hence the colon.
_AUTO_REPLY_SUBJECT = re.compile(
    r"\[?(auto(matic|mated)?[- ]?(reply|response?)|out of (the )?office( auto[- ]?reply| reply)?"
    r"|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática"
    r"|risposta automatica|resposta automática|automatisch antwoord|automatiskt svar|autosvar"
    r"|automatisk svar|automaattinen vastaus|odpowiedź automatyczna|automatická odpověď"
    r"|автоматический ответ|автоответ|自動応答|自動返信|自动回复|自动答复|자동 회신) ?[:：\]]"  # noqa: RUF001
)
_ANSWER_SUBJECT = re.compile(r"(re|aw|sv|fwd?|wg|tr|rv|enc) ?:")
_UNSUBSCRIBE_LINK = re.compile(r"unsubscribe.{0,80}https?://|https?://\S{0,200}unsubscribe", re.I)
_LIST_OWNER = re.compile(r"owner-|[^@]*-(owner|bounces)@")
_ROBOT_HEADERS = (
    "x-campaignid",
    "x-campaign-id",
    "x-mc-user",
    "x-jira-fingerprint",
    "x-github-reason",
    "x-gitlab-project",
    "x-bugzilla-product",
    "x-jenkins-job",
    "x-cron-env",
)
_GROUP_HEADERS = ("x-google-group-id", "x-original-sender", "x-beenthere", "x-mailing-list")


@dataclass(frozen=True)
class Signs:
    headers: Headers
    sender: str
    subject: str
    text: str

    @property
    def author(self) -> str:
        """The local part of whoever wrote it. A group may have put its own address in From."""
        return (self.headers["x-original-sender"].lower() or self.sender).rpartition("@")[0]

    @property
    def submitted(self) -> bool:
        return self.headers.keyword("auto-submitted") not in ("", "no")

    @property
    def unanswerable(self) -> bool:
        return self.headers["return-path"].replace(" ", "") == "<>"

    @property
    def in_thread(self) -> bool:
        return bool(self.headers["in-reply-to"] or _ANSWER_SUBJECT.match(self.subject))

    @property
    def through_group(self) -> bool:
        """Groups and discussion lists give people's mail the same headers as a newsletter's."""
        headers = self.headers
        if "list-post" in headers:
            return headers.keyword("list-post") != "no"
        return (
            any(name in headers for name in _GROUP_HEADERS)
            or headers["mailing-list"].startswith("list ")
            or (headers.keyword("precedence") == "list" and " via " in words(headers["from"]))
            or self.written_to_list
            # Lists from before the List- headers.
            or ("list-unsubscribe" not in headers and bool(_LIST_OWNER.match(headers["sender"])))
        )

    @property
    def written_to_list(self) -> bool:
        """Someone outside the list's domain wrote to the list's own address."""
        list_id, domain = self.headers["list-id"].lower(), self.sender.rpartition("@")[2]
        if not list_id or f".{domain}>" in list_id:
            return False
        recipients = addresses(f"{self.headers['to']},{self.headers['cc']}")
        return any(f"<{each.address.replace('@', '.')}>" in list_id for each in recipients)


def _is_report(mail: Signs) -> bool:
    return mail.headers.keyword("content-type") == "multipart/report"


def _robot_headers(mail: Signs) -> bool:
    return any(name in mail.headers for name in _ROBOT_HEADERS)


def _failed_delivery(mail: Signs) -> bool:
    machine = mail.unanswerable or (bool(_NO_REPLY.search(mail.author)) and not mail.in_thread)
    # A shop's no-reply address also writes "Delivery status", about a parcel.
    about_mail = mail.unanswerable or re.search("mail|message|メール", mail.subject)
    return bool(machine and about_mail and _BOUNCE_SUBJECT.search(mail.subject))


def _out_of_office(mail: Signs) -> bool:
    headers = mail.headers
    return (
        headers.keyword("auto-submitted") == "auto-replied"
        or headers.keyword("precedence") == "auto_reply"
        or headers.keyword("x-apple-action") == "vacation"
        or any(
            name in headers and headers.keyword(name) not in ("no", "false")
            for name in ("x-autoreply", "x-autorespond")
        )
        # Exchange calls its out-of-office replies auto-generated.
        or (
            mail.submitted
            and "rules agent" in headers["x-ms-exchange-generated-message-source"].lower()
        )
    )


def _auto_reply_subject(mail: Signs) -> bool:
    # These openings are also words that people write, so they need a second sign.
    if re.match(r"auto ?:|out of (the )?office", mail.subject) and (
        mail.submitted or mail.unanswerable or mail.headers["in-reply-to"]
    ):
        return True
    return bool(_AUTO_REPLY_SUBJECT.match(mail.subject))


def _bulk_headers(mail: Signs) -> bool:
    return not mail.through_group and (
        "list-id" in mail.headers
        or "list-unsubscribe" in mail.headers
        or mail.headers.keyword("precedence") in ("bulk", "junk", "list")
    )


def _unsubscribe_footer(mail: Signs) -> bool:
    # The length spares a customer who writes a few lines about a broken unsubscribe link.
    if len(mail.text) < 1500 or mail.in_thread or mail.through_group:
        return False
    return bool(_UNSUBSCRIBE_LINK.search(" ".join(mail.text[-1000:].split())))


# The first rule that holds decides. Bounces come first, since many also say "auto-replied".
_RULES: list[tuple[Category, str, Callable[[Signs], object]]] = [
    ("report", "it is a multipart/report", _is_report),
    ("report", "it lists failed recipients", lambda m: "x-failed-recipients" in m.headers),
    ("report", "it comes from a mail server", lambda m: _DAEMON.match(m.sender)),
    ("report", "it has no sender's address", lambda m: not m.sender),
    ("auto_reply", "its headers say so", _out_of_office),
    ("auto_reply", "its subject says so", _auto_reply_subject),
    ("report", "a machine says that mail was not delivered", _failed_delivery),
    ("automated", "its Auto-Submitted header says so", lambda m: m.submitted),
    ("automated", "it comes from a no-reply address", lambda m: _NO_REPLY.search(m.author)),
    ("automated", "it comes from a bulk-mail address", lambda m: _BULK_SENDER.fullmatch(m.author)),
    ("automated", "it has a mailing tool's headers", _robot_headers),
    ("automated", "it has bulk-mail headers", _bulk_headers),
    ("automated", "it ends with an unsubscribe link", _unsubscribe_footer),
]


def classify(headers: Headers, sender: str, subject: str, text: str) -> tuple[Category, str]:
    """The email's class, and the sign that decided it."""
    signs = Signs(headers, sender, subject.lower(), text)
    return next(((kind, sign) for kind, sign, holds in _RULES if holds(signs)), ("person", ""))
