import pytest

from rota.inboxes.reader import read
from tests.support.dovecot import letter

GROUP = {"list_id": "<help.example.com>", "list_unsubscribe": "<mailto:x@y>", "precedence": "list"}
FOOTER = "News. " * 300 + "Unsubscribe: https://example.org/leave"

CASES = {
    "person": [
        {},
        {"auto_submitted": "No (a person)"},
        {"subject": "Are you out of office next week?"},
        {"subject": "Out of office next week"},
        {"subject": "Re: Automatic reply: my order"},
        {"subject": "Auto: insurance claim"},
        {"subject": "Undeliverable parcel"},
        {"sender": "bruno.reply@example.org"},
        {"disposition_notification_to": "kim@example.org"},
        {"x_auto_response_suppress": "All", "feedback_id": "1:2:3"},
        {**GROUP, "list_post": "<mailto:help@example.com>"},
        {**GROUP, "x_original_sender": "kim@example.org", "sender": "help@example.com"},
        {**GROUP, "sender": "Kim via Help <help@example.com>"},
        {**GROUP, "to": "help@example.com"},
        {"text": "https://example.com/unsubscribe gives an error"},
        {"subject": "Fwd: is this you?", "text": FOOTER},
    ],
    "automated": [
        {"auto_submitted": "auto-generated; type=receipt"},
        {"sender": "Shop <orders-No_Reply@example.org>"},
        {"sender": "no-reply@example.org", "subject": "Delivery status of your parcel"},
        GROUP,
        {**GROUP, "list_post": "NO (announcements)"},
        {**GROUP, "x_original_sender": "noreply@example.org"},
        {**GROUP, "to": "help@example.com", "sender": "news@example.com"},
        {"text": FOOTER},
    ],
    "auto_reply": [
        {"auto_submitted": "Auto-Replied (vacation)"},
        {"x_autoreply": "yes", "precedence": "bulk"},
        {"subject": "Automatic reply: my order"},
        {"subject": "Réponse automatique : ma commande"},
        {"subject": "Auto: my order", "in_reply_to": "<a@b>"},
        {
            "auto_submitted": "auto-generated",
            "x_ms_exchange_generated_message_source": "Mailbox Rules Agent",
        },
    ],
    "report": [
        {"sender": "MAILER-DAEMON@example.org", "auto_submitted": "auto-replied"},
        {"x_failed_recipients": "kim@example.org"},
        {"return_path": "<>", "subject": "Undeliverable message"},
    ],
}


@pytest.mark.parametrize(
    ("category", "parts"), [(name, parts) for name, cases in CASES.items() for parts in cases]
)
def test_an_email_is_classed_by_who_wrote_it(category, parts):
    assert read(bytes(letter(**parts))).category == category


def test_a_person_who_attaches_a_bounce_is_still_a_person():
    bounce = letter(sender="mailer-daemon@example.org")
    bounce.replace_header("Content-Type", "multipart/report; report-type=delivery-status")
    message = letter("Why did this come back?")
    message.add_attachment(bounce)
    assert (read(bytes(bounce)).category, read(bytes(message)).category) == ("report", "person")
