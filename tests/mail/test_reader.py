import base64
import encodings
from email.message import EmailMessage

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rota.inboxes import mime
from rota.inboxes.contents import CUT_NOTE, MAX_TEXT_CHARS
from rota.inboxes.html import html_to_text
from rota.inboxes.reader import attachments, read
from tests.support.dovecot import letter


def raw(*headers, body=b"Hello"):
    lines = [each if isinstance(each, bytes) else each.encode() for each in headers]
    return b"\r\n".join([*lines, b"", body])


def test_an_ordinary_email_becomes_the_agents_input():
    message = letter(
        "Où est ma théière ?",
        subject="Théière",
        sender="Zoé Lee <Zoe@Example.org>",
        reply_to="Desk <desk@example.org>",
        date="Mon, 04 Jan 2027 09:30:00 +0100",
    )
    message.add_attachment(b"%PDF", "application", "pdf", filename="reçu.pdf")

    assert read(bytes(message)).input() == {
        "from": "zoe@example.org",
        "from_name": "Zoé Lee",
        "reply_to": "desk@example.org",
        "to": ["support@example.com"],
        "subject": "Théière",
        "date": "2027-01-04T08:30:00Z",
        "category": "person",
        "text": "Où est ma théière ?",
        "attachments": ["reçu.pdf"],
    }


@pytest.mark.parametrize(
    ("field", "address"),
    [
        ("Lee, Ann <ann@example.org>", "ann@example.org"),
        ('"boss@example.com" <ann@example.org>', "ann@example.org"),
        ("boss@example.com <ann@example.org>", "ann@example.org"),
        ('"<boss@example.com>" <ann@example.org>', "ann@example.org"),
        ("=?utf-8?q?<boss@example.com>?= <ann@example.org>", "ann@example.org"),
        ("ann@example.org (boss (the) <boss@example.com>)", "ann@example.org"),
        ("Ann <ann(home)@ example . org>", "ann@example.org"),
        ("Ann <@relay.example:ann@example.org>", "ann@example.org"),
        ("Ann Lee ann@example.org", "ann@example.org"),
        ("Ann <ann@example.org", "ann@example.org"),
        ("Team: ann@example.org;", "ann@example.org"),
        ("=?utf-8?b?Ym9zc0BleGFtcGxlLmNvbQ==?=", ""),
        ("<ann@example.org@example.com>", ""),
        ("MAILER-DAEMON <>", ""),
    ],
)
def test_the_sender_is_the_address_and_never_the_name(field, address):
    assert read(raw(f"From: {field}")).sender == address


@pytest.mark.parametrize(
    ("field", "subject"),
    [
        (b"=?utf-8?b?Y2Fmww==?=\r\n =?UTF-8?B?qQ?= noir", "café noir"),
        (b"=?iso-8859-1?q?caf=E9_=80?= =?utf-8?q?_noir?=", "café € noir"),
        (b"=?no-such?q?cafe?=", "cafe"),
        ("café".encode(), "café"),
        ("café".encode("latin-1"), "café"),
        (b"=?utf-8?q?one=0D=0ABcc:_two=00?=", "one Bcc: two\ufffd"),
    ],
)
def test_a_subject_is_one_decoded_line(field, subject):
    assert read(raw(b"Subject: " + field)).subject == subject


@pytest.mark.parametrize(
    ("text", "label", "codec"),
    [
        ("“5 €”", "iso-8859-1", "cp1252"),
        ("naïve", "us-ascii", "utf-8"),
        ("naïve", "utf-8", "utf-8-sig"),
        ("naïve", "utf-16", "utf-16"),
        ("naïve", "utf-8", "utf-16"),
        ("naïve", "unicode-1-1-utf-7", "utf-7"),
        ("naïve", "rot13", "utf-8"),
        ("①注文", "Shift_JIS", "cp932"),
        ("注文", "iso-2022-jp", "iso-2022-jp"),
        ("똠방", "ks_c_5601-1987", "cp949"),
        ("訂單", "gb2312", "gbk"),
    ],
)
def test_text_is_read_in_the_charset_that_its_label_stands_for(text, label, codec):
    headers = f"Content-Type: text/plain; charset={label}", "Content-Transfer-Encoding: BASE64"
    body = base64.b64encode(text.encode(codec)).rstrip(b"=")
    assert read(raw(*headers, body=body)).text == text


def test_made_up_charsets_are_not_remembered():
    read(raw("Content-Type: text/plain; charset=made-up"))
    assert "made_up" not in encodings._cache


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"From kim Mon Jan  4 09:30:00 2027\n"])
def test_line_ends_and_file_openings_change_nothing(line_end, start):
    message = letter("One\nTwo")
    message.add_attachment("1,2", filename="a.csv")
    clean = bytes(message)
    assert read((start + clean).replace(b"\n", line_end)).input() == read(clean).input()


def test_html_keeps_its_lines_and_links_and_loses_its_markup():
    html = """<html><head><title>No</title><style>p {}</style></head><body><!-- <p>No</p> -->
        <p>The <b>tea</b>pot
           leaks &amp; 1 < 2</p><ul><li>lid<li>spout</ul>
        <table><tr><td>Total</td><td title="a>b">9&nbsp;€</td></tr></table>
        <a href="https://example.org/?a=1&amp;b=2">Track</a><br><script>no()</script>
        <a href="https://example.org/">https://example.org</a>"""
    assert html_to_text(html) == (
        "The teapot leaks & 1 < 2\n\n- lid\n- spout\n\nTotal\t9 €\n\n"
        "Track (https://example.org/?a=1&b=2)\nhttps://example.org"
    )


@pytest.mark.parametrize(
    ("plain", "expected"),
    [("The whole of it. " * 9, "whole"), ("", "teapot"), ("See HTML", "teapot")],
)
def test_the_plain_version_is_read_unless_it_is_a_stub(plain, expected):
    message = letter(plain)
    message.add_alternative("<p>The teapot leaks.</p>" * 9, subtype="html")
    assert expected in read(bytes(message)).text


def test_attachments_have_distinct_names_without_paths():
    message = letter()
    for content, name in [(b"1", "../../a.txt"), (b"2", "a.txt"), (b"3", None)]:
        message.add_attachment(content, "application", "pdf", filename=name)
    found = {name: part.content() for name, part in attachments(bytes(message)).items()}
    assert found == {"a.txt": b"1", "(2) a.txt": b"2", "attachment.pdf": b"3"}


@pytest.mark.parametrize(
    "broken",
    [
        raw("Content-Type: multipart/mixed; boundary=never", body=b"Hello"),
        raw("Content-Type: multipart/mixed", body=b"Hello"),
        raw("Content-Type: multipart/mixed; boundary=b", body=b"--b\r\n\r\nHello"),
        raw("Content-Type: multipart/mixed; boundary=b", body=b"--b\r\nHello\r\n--b--"),
        raw("Content-Type: text", "this line is no field", "Subject : x"),
        raw("Content-Type: text/plain; format*0=a; format*=b"),
        raw("Content-Transfer-Encoding: base64", body=b"SGVs!\r\nbG8gC"),
        raw("Content-Type: text/html", body=b"Hello<!-- never closed"),
        raw("Date: Mon, 1 Jan 0001 00:00:00 +2300", "Rota-Hops: " + "9" * 5000),
        b"Subject: no blank line follows\r\nHello",
    ],
)
def test_a_broken_email_is_read_as_far_as_it_can_be(broken):
    assert read(broken).text == "Hello"


def test_a_text_that_is_named_in_clashing_sections_is_kept_as_an_attachment():
    broken = raw("Content-Type: text/plain; name*0=a; name*=b")
    assert {name: part.content() for name, part in attachments(broken).items()} == {"a": b"Hello"}


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n\nLevel %d\n--b%d\n"
    return b"".join(level % (n, n, n, n) for n in range(depth))


@pytest.mark.parametrize(
    "excessive",
    [
        nested(5000),
        raw("Content-Type: multipart/mixed; boundary=b", body=b"--b\n\nLevel 0\n" * 100_000),
        raw("Subject: long", body=b"Level 0\n" * 1_000_000),
    ],
    ids=["nesting", "parts", "text"],
)
def test_past_a_limit_the_text_says_that_it_was_cut(excessive):
    text = read(excessive).text
    assert text.startswith("Level 0")
    assert text.endswith(CUT_NOTE)
    assert len(text) < MAX_TEXT_CHARS + 100


def test_nesting_up_to_the_limit_is_read_whole():
    assert read(nested(mime.MAX_DEPTH)).text.endswith(f"Level {mime.MAX_DEPTH - 1}")


def test_two_copies_share_a_fingerprint_and_two_emails_with_one_id_do_not():
    first, other = (bytes(letter(text, message_id="<a@b>", date="")) for text in ("One", "Two"))
    copy = b"Received: by another route\n" + first
    assert read(first).fingerprint == read(copy).fingerprint != read(other).fingerprint


def _sample():
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoé <zoe@example.org>", "Théière"
    message.set_content("Théière", cte="quoted-printable")
    message.add_alternative("<a href='https://example.org'>&#233;</a>", subtype="html")
    message.add_attachment(b"\xff", "application", "pdf", filename="reçu.pdf")
    for n, part in enumerate(each for each in message.walk() if each.is_multipart()):
        part.set_boundary(f"b{n}")
    return bytes(message)


SAMPLE = _sample()
SCRAPS = [b"\x00", b"\xff", b"\n\n", b"=?", b"?=", b'"', b"(", b"<", b";", b"*", b"'", b"--b0\n"]
SCRAPS += [b"utf-7", b"+2AA-", b"&#xD800;", b"&#0;", b"uuencode", b"&#" + b"9" * 5000]
damage = st.tuples(st.integers(0, 900), st.integers(0, 9), st.sampled_from(SCRAPS) | st.binary())


@settings(max_examples=300)
@given(st.lists(damage, max_size=8))
@example([(0, 900, b"")])
def test_no_damage_raises_or_gives_text_that_postgres_refuses(damages):
    data = SAMPLE
    for at, length, scrap in damages:
        data = data[:at] + scrap + data[at + length :]
    email = read(data)
    texts = [email.text, email.subject, email.message_id or "", *email.attachments, *email.to]
    texts += [each for author in email.authors for each in author]
    assert b"\x00" not in "".join(texts).encode()
    assert list(attachments(data)) == email.attachments


def test_base64_that_is_padded_line_by_line_is_read_to_its_end_and_a_footer_is_not():
    lines = [base64.b64encode(each) for each in (b"Refund ", b"order 7,", b" please.")]
    body = b"\r\n".join([*lines, b"Sent through the list"])
    email = read(raw("Content-Transfer-Encoding: base64", body=body))
    assert email.text == "Refund order 7, please."
