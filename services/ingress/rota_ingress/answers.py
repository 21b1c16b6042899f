"""What the webhook URL answers."""

from http import HTTPStatus
from typing import NamedTuple

import orjson

from rota.triggers import Outcome

Headers = tuple[tuple[bytes, bytes], ...]

JSON: Headers = ((b"content-type", b"application/json"),)
_STATUSES = {
    "bad_signature": 401,
    "too_large": 413,
    "rate_limited": 429,
    "queue_full": 429,
    "paused": 503,
}


class Answer(NamedTuple):
    status: int
    headers: Headers
    body: bytes = b""


def to_outcome(outcome: Outcome, expected: Answer | None) -> Answer:
    """`expected` is what the sender wants in place of Rota's own 200."""
    if outcome.verdict != "refused":
        body = f'{{"trigger_id":"{outcome.trigger_id}","verdict":"{outcome.verdict}"}}'
        return expected or Answer(200, JSON, body.encode())
    assert outcome.reason and outcome.message
    wait = [retry_after(outcome.retry_after)] if outcome.retry_after else []
    return problem(_STATUSES[outcome.reason], outcome.reason, outcome.message, *wait)


def json(**fields: object) -> Answer:
    return Answer(200, JSON, orjson.dumps(fields))


def echo(challenge: str) -> Answer:
    """The caller chose this text, so no browser may take it for a page."""
    headers = (
        (b"content-type", b"text/plain; charset=utf-8"),
        (b"x-content-type-options", b"nosniff"),
    )
    return Answer(200, headers, challenge.encode())


def problem(status: int, code: str, detail: str, *headers: tuple[bytes, bytes]) -> Answer:
    body = {"title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}
    content_type = (b"content-type", b"application/problem+json")
    return Answer(status, (content_type, *headers), orjson.dumps(body))


def retry_after(seconds: int) -> tuple[bytes, bytes]:
    return b"retry-after", b"%d" % seconds


NOT_FOUND = problem(404, "not_found", "No routine has this URL. It may have been reset or deleted.")
ONLY_POST = problem(405, "method_not_allowed", "Send events by POST.", (b"allow", b"POST, OPTIONS"))
UNAVAILABLE = problem(
    503, "unavailable", "Rota cannot store calls just now. Send this one again.", retry_after(5)
)
