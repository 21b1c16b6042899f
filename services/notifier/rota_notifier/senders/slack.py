"""A result as a Slack message that mentions nobody and unfurls nothing."""

import asyncio
import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token
from pydantic_core import to_json

from rota import markdown
from rota.db import Row
from rota_notifier.notice import shortened
from rota_notifier.outcomes import Outcome
from rota_notifier.senders.posting import Poster
from rota_notifier.wording import result_notes

# Slack cuts a message at 40,000 characters, and escaping can make five of one.
MAX_CHARACTERS = 7000
_FINAL = (400, 403, 404, 410)
_MARKS = {"strong": "*", "em": "_", "s": "~"}


async def send(poster: Poster, delivery: Row) -> Outcome:
    result = await asyncio.to_thread(mrkdwn, shortened(delivery.result or "", MAX_CHARACTERS))
    link = f"<{poster.public_url}/runs/{delivery.run_id}|Open the run>"
    parts = [
        f"*{_escaped(delivery.content['title'])}*",
        result,
        _escaped(result_notes(delivery, MAX_CHARACTERS)),
    ]
    text = "\n\n".join(filter(None, [*parts, link]))
    quiet = {"unfurl_links": False, "unfurl_media": False, "link_names": False}
    return await poster.post(delivery, to_json({"text": text} | quiet), final=_FINAL, explain=_code)


def mrkdwn(text: str) -> str:
    """Markdown in Slack's own markup, which has no headings, lists or tables."""
    tokens = markdown.parse(text)
    if tokens is None:
        return _escaped(text)
    return re.sub(r"\n{3,}", "\n\n", "".join(_blocks(tokens))).strip()


def _blocks(tokens: Sequence[Token]) -> Iterator[str]:
    numbers: list[int | None] = []  # For each open list, its next number, or None for bullets.
    quotes, before = 0, ""
    for token in tokens:
        kind = token.type
        if kind == "inline":
            line = "".join(
                _spans(token.children or (), is_bold=before in ("heading_open", "th_open"))
            )
            yield "> " + line.replace("\n", "\n> ") if quotes else line
        elif kind in ("fence", "code_block"):
            yield f"```\n{_escaped(token.content)}```\n\n"
        elif kind in ("bullet_list_open", "ordered_list_open"):
            numbers.append(int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
        elif kind in ("bullet_list_close", "ordered_list_close"):
            numbers.pop()
            yield "" if numbers else "\n"
        elif kind == "list_item_open":
            number = numbers[-1]
            numbers[-1] = None if number is None else number + 1
            yield "    " * (len(numbers) - 1) + ("• " if number is None else f"{number}. ")
        elif token.tag == "blockquote":
            quotes += token.nesting
        elif kind in ("th_open", "td_open") and before != "tr_open":
            yield "  |  "
        elif kind in ("paragraph_close", "heading_close", "tr_close", "table_close"):
            yield "\n" if numbers or kind != "paragraph_close" else "\n\n"
        before = kind


def _spans(tokens: Sequence[Token], is_bold: bool) -> Iterator[str]:
    edge = "*" if is_bold and tokens else ""
    yield edge
    for token in tokens:
        if token.type == "link_open":  # The parser has percent-encoded any `|`, `<` and `>`.
            yield f"<{str(token.attrs['href']).replace('&', '&amp;')}|"
        elif token.type == "link_close":
            yield ">"
        elif token.type == "code_inline":
            yield f"`{_escaped(token.content)}`"
        elif token.tag == "br":
            yield "\n"
        elif not (is_bold and token.tag == "strong"):
            yield _MARKS.get(token.tag) or _escaped(token.content)
    yield edge


def _escaped(text: str) -> str:
    """A mention is `<!here>` or `<@U1>`. A bare `@here` gets a zero-width space, to be sure."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Not inside a URL, such as https://example.org/@kim, which would then lead nowhere.
    return re.sub(r"(https?://\S+)|(?<![^\W_])@(?=\w)", lambda found: found[1] or "@\u200b", text)


def _code(answer: bytes) -> str:
    """Slack names a fault in one word, such as channel_is_archived."""
    return f" ({answer.decode()})" if re.fullmatch(rb"[a-z_]{1,60}", answer) else ""
