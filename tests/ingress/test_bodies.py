import codecs
import gzip
import json
import zlib
from decimal import Decimal
from typing import get_args

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota.webhooks import Scheme
from rota_ingress.checks import Checked
from rota_ingress.senders.known import SENDERS
from tests.ingress.calls import FORM, checked, kept, verify


def body_of(data, content_type, **headers):
    return kept(data, {"content-type": content_type, **headers})["body"]


@pytest.mark.parametrize(
    ("codec", "mark", "declared"),
    [
        ("utf-8", b"", ""),
        ("utf-8", codecs.BOM_UTF8, ""),
        ("utf-8", codecs.BOM_UTF8, "; charset=iso-8859-1"),
        ("utf-8", b"", "; charset=no-such-thing"),
        ("utf-8", b"", "; charset=punycode"),
        ("utf-16-le", codecs.BOM_UTF16_LE, ""),
        ("utf-16-be", codecs.BOM_UTF16_BE, "; charset=utf-16"),
        ("utf-16-be", b"", "; charset=UTF-16BE"),
        ("utf-16-be", b"", "; charset=utf-16"),
        ("utf-16-le", b"", "; charset=utf-16"),
        ("utf-32-le", codecs.BOM_UTF32_LE, ""),
        ("cp1252", b"", '; Charset="Windows-1252"'),
        ("cp1252", b"", ";charset=ISO-8859-1"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_body_reads_the_same_whatever_its_charset_mark_or_line_ends(
    codec, mark, declared, line_end
):
    def read(text, kind):
        return body_of(mark + text.replace("\n", line_end).encode(codec), kind + declared)

    assert read('{"a":\n"Zoë €5"}\n', "application/json") == {"a": "Zoë €5"}
    assert read("<a>\nZoë €5</a>", "application/xml") == "<a>\nZoë €5</a>"
    assert read("Zoë\n€5", "text/plain") == "Zoë\n€5"
    assert read("a=Zoë+€5\n", FORM) == {"a": "Zoë €5"}


@pytest.mark.parametrize(
    ("text", "codec", "declared"),
    [
        ("注文①", "cp932", "Shift_JIS"),
        ("注文①", "cp932", "Windows-31J"),
        ("똠방", "cp949", "EUC-KR"),
        ("訂單€", "cp950", "Big5"),
        ("注文", "cp932", "x-sjis"),
    ],
)
def test_a_charset_is_read_as_windows_writes_it(text, codec, declared):
    assert body_of(text.encode(codec), f"text/plain; charset={declared}") == text


def test_xml_may_declare_its_own_charset():
    text = '<?xml version="1.0" encoding="Shift_JIS"?><a>注文</a>'

    assert body_of(text.encode("shift_jis"), "text/xml") == text


def test_xml_that_reads_as_ascii_is_not_the_utf_16_that_it_declares():
    text = '<?xml version="1.0" encoding="UTF-16"?><a>注文</a>'

    assert body_of(text.encode(), "text/xml") == text


def test_half_an_emoji_in_utf_7_is_replaced():
    assert body_of(b"+2AA-caf+AOk-", "text/plain; charset=utf-7") == "\ufffdcafé"


def test_bytes_that_fit_no_declared_charset_stay_visible():
    assert body_of(b"caf\xe9\0", "text/plain") == "caf\\xe9\0"
    assert body_of(b"a=caf%E9", FORM) == {"a": "caf\\xe9"}
    assert body_of(b"a=caf%E9", FORM + "; charset=iso-8859-1") == {"a": "café"}


@pytest.mark.parametrize(
    "number", [str(2**64), str(-(2**63) - 1), "9" * 60, "0.1234567890123456789", "1e-999", "19.99"]
)
def test_numbers_keep_every_digit(number):
    stored = checked(f'{{"n": {number}}}'.encode()).input

    assert json.loads(stored, parse_float=Decimal)["body"]["n"] == Decimal(number)


def test_a_filter_tells_neighbouring_big_integers_apart():
    wanted = f"body.n == `{2**70}`"

    assert checked({"n": 2**70}, filter=wanted).objection is None
    assert checked({"n": 2**70 + 1}, filter=wanted).objection.reason == "filter"


def test_half_an_emoji_does_not_cost_the_rest_of_the_json():
    assert kept(rb'["\ud83d", "\ud83d\ude00", "\\ud83d"]')["body"] == ["\ufffd", "😀", "\\ud83d"]


@pytest.mark.parametrize(
    "text", ['{"a": ', "", "NaN", "1e999", "1e-99999999999999999999", "[" * 101 + "]" * 101]
)
def test_json_that_does_not_parse_or_nests_too_deeply_is_kept_as_text(text):
    assert kept(text.encode())["body"] == text


def test_json_at_the_nesting_limit_is_parsed():
    assert isinstance(kept(b"[" * 100 + b"]" * 99 + b",[]]")["body"], list)


def test_forms_keep_blank_and_repeated_values():
    assert body_of(b"a=1&a=2&b=&c=x%26y+z", FORM) == {"a": ["1", "2"], "b": "", "c": "x&y z"}


def test_what_curl_labels_a_form_is_read_as_what_it_is():
    assert body_of(b'{"url": "?a=1&b=2"}', FORM) == {"url": "?a=1&b=2"}
    for text in ("Disk 100% full", "load = 9", '<a b="1"/>'):
        assert body_of(text.encode(), FORM) == text


def test_a_multipart_form_keeps_fields_and_text_files_and_names_the_rest():
    files = {"note": ("é.txt", "thé".encode()), "photo": ("a.png", b"\x89PNG")}
    request = httpx.Request("POST", "/", data={"prénom": ["Zoë", "Al"]}, files=files)
    data, content_type = request.read(), request.headers["content-type"]

    assert body_of(data, content_type) == {
        "prénom": ["Zoë", "Al"],
        "note": {"filename": "é.txt", "content_type": "text/plain", "size": 4, "text": "thé"},
        "photo": {"filename": "a.png", "content_type": "image/png", "size": 4, "text": None},
    }
    assert "Zoë" in body_of(data[:-20], content_type)


def test_a_malformed_multipart_form_is_kept_as_text_and_not_logged(caplog):
    assert body_of(b"--b!", "multipart/form-data; boundary=b") == "--b!"
    assert not caplog.records


@pytest.mark.parametrize(("name", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_the_size_limit_holds_after_inflation(name, pack):
    def call(size):
        return checked(pack(b"x" * size), {"content-encoding": name}, body_bytes=20_000)

    assert json.loads(call(20_000).input)["body"] == "x" * 20_000
    assert call(20_001).objection.reason == call(10_000_000).objection.reason == "too_large"


def test_every_member_of_a_gzip_stream_is_read_and_a_false_label_loses_nothing():
    for data in (gzip.compress(b"[1,") + gzip.compress(b"2]"), b"[1,2]"):
        assert kept(data, {"content-encoding": "GZIP"})["body"] == [1, 2]


WORDS = """id object type event event_id event_type entry changes field value subscriptionId payload
    clientState plainToken challenge specversion source webhookTimestamp event_callback evt_1 page
    url_verification endpoint.url_validation form_response"""
words = st.sampled_from(WORDS.split())
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=4),
    max_leaves=10,
)
HEADERS = [mark for sender in SENDERS.values() for mark in sender.marks]
HEADERS += ["x-slack-request-timestamp", "webhook-signature", "webhook-timestamp", "ce-source"]
PIECES = [b"--b", b"--", b"\r\n", b"Content-Disposition: form-data", b"; name=a", b"; filename="]
PIECES += [b"\xff\xfe", b"\x00\xd8", b"\\ud800", b'"', b"[", b"]", b"payload=", b"%ff", b"&", b"1"]
any_body = (
    documents
    | st.binary(max_size=30)
    | st.lists(st.sampled_from(PIECES), max_size=16).map(b"".join)
)
any_headers = st.fixed_dictionaries(
    {
        "content-type": st.tuples(
            st.sampled_from(["", "application/json", FORM, "multipart/form-data; boundary=b"])
            | st.sampled_from(["multipart/form-data", "application/cloudevents-batch+json"]),
            st.sampled_from(["", "; charset=utf-16", "; charset=utf-7", "; charset=é", ';"']),
        ).map("".join)
    },
    optional={"content-encoding": st.sampled_from(["gzip", "deflate", "br"])},
)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    any_body,
    any_headers,
    st.dictionaries(st.sampled_from(HEADERS), st.text(max_size=5), max_size=3),
    st.none() | st.none() | st.sampled_from(get_args(Scheme)).map(verify),
    st.sampled_from([None, "body", "body.id", "body.*"]),
)
def test_no_call_however_odd_raises_or_yields_what_cannot_be_stored(
    body, headers, marks, verifying, expression
):
    result = checked(
        body, headers | marks, verify=verifying, filter=expression, delivery_id=expression
    )

    if isinstance(result, Checked) and result.input:
        assert "body" in json.loads(result.input)
        assert result.key is None or result.key.encode()
