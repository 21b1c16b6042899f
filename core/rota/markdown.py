"""A model's Markdown as HTML that is safe in a page or a mail, and that loads nothing."""

import time
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

# Text past any of these is shown as it was written.
MAX_CHARACTERS = 100_000
MAX_CPU_SECONDS = 0.5
# One long link definition, used many times, would otherwise make gigabytes.
_MAX_LINK_CHARACTERS = 4 * MAX_CHARACTERS

_SCHEMES = ("http", "https", "mailto")
_BLOCKS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr", "ul", "ol", "li"}
_TABLES = {"table", "thead", "tbody", "tr", "th", "td"}
_CLEANER = nh3.Cleaner(
    tags=_BLOCKS | _TABLES | {"a", "br", "code", "em", "s", "strong"},
    attributes={"a": {"href"}, "ol": {"start"}, "th": {"align"}, "td": {"align"}},
    url_schemes=set(_SCHEMES),
    link_rel="noopener noreferrer nofollow",
)


class _TooSlow(Exception):
    pass


def to_html(text: str) -> str:
    """Raw HTML stays text, and an image becomes a link. Keep long texts off the event loop."""
    tokens = parse(text)
    if tokens is None:
        return f"<pre>{escape(text)}</pre>"
    return _CLEANER.clean(_parser().renderer.render(tokens, _parser().options, {}))


def parse(text: str) -> Sequence[Token] | None:
    """The tokens, with links in place of images. None if the text is past a limit."""
    if len(text) > MAX_CHARACTERS:
        return None
    try:
        tokens = _parser().parse(text, {"deadline": time.thread_time() + MAX_CPU_SECONDS})
    except _TooSlow:
        return None
    link_characters = 0
    for token in tokens:
        if style := token.attrs.pop("style", None):  # A content security policy forbids these.
            token.attrs["align"] = str(style).removeprefix("text-align:")
        if token.children:
            token.children = _without_images(token.children)
            for child in token.children:
                child.attrs.pop("title", None)
                link_characters += len(str(child.attrs.get("href", "")))
    return tokens if link_characters <= _MAX_LINK_CHARACTERS else None


def _without_images(tokens: list[Token]) -> list[Token]:
    kept, is_in_link = [], False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            is_in_link = token.type == "link_open"
        if token.type != "image":
            kept.append(token)
            continue
        label = Token("text", "", 0, content=token.content or "Image")
        opening = Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
        kept += [label] if is_in_link else [opening, label, Token("link_close", "a", -1)]
    return kept


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A relative link would point into the console."""
        scheme, _, rest = url.lower().partition(":")
        return scheme in _SCHEMES and (scheme == "mailto" or rest.startswith("//"))


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True, "xhtmlOut": False})
    parser.enable(["table", "strikethrough"])
    parser.block.ruler.before("table", "deadline", _watch_the_clock)
    parser.inline.ruler.before("text", "deadline", _watch_the_clock)
    return parser


def _watch_the_clock(state: Any, *_: object) -> bool:
    """A rule that matches nothing, and is tried at every step."""
    if time.thread_time() > state.env["deadline"]:
        raise _TooSlow
    return False
