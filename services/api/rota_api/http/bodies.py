"""Reading a request's body, within a size and as a JSON object."""

import json
from typing import Any, NoReturn

from starlette.requests import Request

from rota.problems import Problem, invalid

MAX_BYTES = 2**20
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


class JsonBody(dict[str, Any]):
    """An object that remembers how it was written."""

    text = ""

    def written(self, name: str) -> str:
        """One field's JSON as it was sent, with every digit of its numbers."""
        text, found = self.text, "null"
        at = text.index("{")
        while text[at] != "}":
            key, at = _DECODER.raw_decode(text, text.index('"', at))
            start = _past_space(text, text.index(":", at) + 1)
            _, end = _DECODER.raw_decode(text, start)
            found = text[start:end] if key == name else found
            at = _past_space(text, end)
        return found


async def content_of(request: Request, max_bytes: int) -> bytes:
    too_large = Problem(413, "too_large", f"This request takes at most {max_bytes} bytes.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > max_bytes:
            raise too_large
    return bytes(content)


def object_in(content: bytes) -> JsonBody:
    """No body reads as an empty object. The content type is ignored, as `curl -d` sends another."""
    try:
        text = content.decode("utf-8-sig")
        value = json.loads(text.strip() or "{}", parse_constant=_refuse)
    except UnicodeDecodeError:
        raise _unreadable("The body is not UTF-8.") from None
    except ValueError as error:
        raise _unreadable(f"The body is not JSON: {error}.") from None
    except RecursionError:
        raise _unreadable("The body is nested too deeply.") from None
    if not isinstance(value, dict):
        raise _unreadable("The body must be a JSON object.")
    body = JsonBody(value)
    body.text = text
    return body


def _past_space(text: str, at: int) -> int:
    while text[at].isspace():
        at += 1
    return at


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")


def _unreadable(message: str) -> Problem:
    return invalid({"body": message})
