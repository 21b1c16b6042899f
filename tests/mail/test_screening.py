import pytest
from pydantic import ValidationError

from rota.inboxes.reader import read
from rota.inboxes.screening import objection
from rota.routines import EmailStart
from tests.support.dovecot import letter


def start(**fields):
    return EmailStart(kind="email", connection_id="con_1", **fields)


def reason(wants, *top, **parts):
    found = objection(read("".join(f"{h}\n" for h in top).encode() + bytes(letter(**parts))), wants)
    return found and found.reason


@pytest.mark.parametrize(
    "typed",
    [
        "ann@example.org, pay.example",
        "  ANN@Example.org;\r\n@Pay.Example ; ",
        ["ann@example.org pay.example", "ann@example.org"],
        "Ann Lee <ann@example.org> *@pay.example",
        '"Lee, Ann (boss@example.com)" <ann@example.org>, *.pay.example.',
        "Lee, Ann <ann@example.org>; pay.example",
        "\ufeffmailto:ann@example.org\uff0c\xa0pay.example",
        "'ann@example.org' (Ann) \u201cpay.example\u201d",
    ],
)
def test_senders_are_taken_as_typed(typed):
    senders = start(senders=typed).senders
    assert senders == start(senders=senders).senders == ["ann@example.org", "pay.example"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("stripe", "'stripe' is neither"),
        ("ann@", "'ann@' is neither"),
        ("Ann Lee", "'Ann' is neither"),
        ("pay.example Ann <ann@example.org>", "could be a domain"),
        ("a\x00.example", "control character"),
        ([["a.example"]], "a list of texts"),
        ("a.example " * 9000, "longer than"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_sender_that_could_never_match_is_refused_with_the_cause(typed, said):
    with pytest.raises(ValidationError, match=said):
        start(senders=typed)


@pytest.mark.parametrize(
    ("sender", "verdict"),
    [
        ("Ann <ANN@example.org>", None),
        ("kim@eu.pay.example", None),
        ("kim@xn--bcher-kva.example", None),
        ("kim@example.org", "sender"),
        ("xann@example.org", "sender"),
        ("kim@notpay.example", "sender"),
        ("kim@pay.example.net", "sender"),
        ('"ann@example.org" <kim@example.net>', "sender"),
        ("ann@example.org, kim@example.net", "sender"),
    ],
)
def test_a_sender_matches_by_address_or_at_a_dot(sender, verdict):
    assert (
        reason(start(senders="ann@example.org pay.example Bücher.example"), sender=sender)
        == verdict
    )


def test_a_second_from_header_cannot_vouch_for_the_first():
    assert reason(start(senders="pay.example"), "From: ann@pay.example") == "sender"


@pytest.mark.parametrize(
    ("subject", "verdict"),
    [("REFUNDED?", None), ("Out  of stock", None), ("STRASSE", None), ("Out of tea", "subject")],
)
def test_any_subject_word_or_quoted_phrase_is_enough(subject, verdict):
    wants = start(subject_words='Refund; "out of stock" straße')
    assert reason(start(subject_words=wants.subject_words), subject=subject) == verdict


@pytest.mark.parametrize(
    ("results", "with_senders", "required"),
    [
        ([], None, "dmarc"),
        (["mx.example; dmarc=pass (p=NONE)"], None, None),
        (["spf=pass smtp.mailfrom=x; DMARC=FAIL action=none"], "dmarc", "dmarc"),
        (["spf=pass; dmarc=bestguesspass"], None, "dmarc"),
        (["mx.example; dmarc=fail", "mx.example; dmarc=pass"], "dmarc", "dmarc"),
        (["mx.example; spf=pass", "mx.example; dmarc=pass"], None, "dmarc"),
        (["mx.example; arc=pass (i=1; dmarc=pass)"], None, "dmarc"),
        (["mx.example; arc=pass (i=1; dmarc=fail); dmarc=pass"], None, None),
        (['mx.example; spf=pass smtp.mailfrom="; dmarc=pass "@x'], None, "dmarc"),
        (["mx.example; spf=pass smtp.mailfrom=a(@x.example; dmarc=fail"], "dmarc", "dmarc"),
        (['mx.example; spf=pass smtp.helo=a"; dmarc=fail reason="policy"'], "dmarc", "dmarc"),
        (["mx.example; dmarc=pass header.from=example.org"], None, None),
        (["mx.example; dmarc=pass header.from=before-the-group.example"], None, None),
    ],
)
def test_only_the_providers_own_dmarc_result_counts(results, with_senders, required):
    top = [f"Authentication-Results: {each}" for each in results]
    assert reason(start(), *top) is None
    assert reason(start(senders="example.org"), *top) == with_senders
    assert reason(start(require_dmarc=True), *top) == required


@pytest.mark.parametrize(
    "written",
    [
        "<eve@other.example <ann@pay.example>",
        "<eve@other.example:ann@pay.example>",
        "eve@other.example: ann@pay.example;",
        "eve@mail.other.example <ann@pay.example>",
    ],
)
def test_a_pass_for_another_address_in_from_vouches_for_nothing(written):
    def email(checked):
        results = f"Authentication-Results: mx.example; dmarc=pass header.from={checked}"
        return read(f"{results}\nFrom: {written}\n\nPay this.".encode())

    wants = start(senders="pay.example", require_dmarc=True)
    assert objection(email("other.example"), wants).reason == "dmarc"
    assert objection(email("pay.example"), wants) is None


@pytest.mark.parametrize("domain", ["\uff50ay.example", "pa\u200by.example", "pay\u3002example"])
def test_a_domain_that_only_folds_to_a_listed_one_is_not_it(domain):
    email = read(f"From: ann@{domain}\n\nPay this.".encode())
    assert objection(email, start(senders="pay.example")).reason == "sender"


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [
        ({"auto_submitted": "auto-generated", "rota_hops": "5"}, None),
        ({"auto_submitted": "auto-generated", "rota_notice": "1"}, "own_mail"),
        ({"rota_hops": "6"}, "loop"),
        ({"x_rota_hops": "6"}, "loop"),
        ({"auto_submitted": "auto-replied"}, "auto_reply"),
        ({"sender": "postmaster@example.org"}, "report"),
    ],
)
def test_some_mail_starts_no_run_even_where_automated_mail_does(parts, verdict):
    assert reason(start(include_automated=True), **parts) == verdict
