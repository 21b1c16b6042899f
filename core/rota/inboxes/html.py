"""The text that a reader of an HTML page or email sees.

`html.parser` and HTML5 tree builders take quadratic time on unclosed or deeply nested tags, which
any stranger can send. One pass over the tags, with no tree, cannot.
"""

import re
from html import unescape

_MARKUP = re.compile(
    r"""<!--(?:-?>|.*?(?:-->|\Z))
      | <(script|style|title|template)\b.*?(?:</\1\s*>|\Z)
      | <(/?[a-z][^\s/>]*+)((?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?
      | <[!?/][^>]*+>?""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_HREF = re.compile(r"""\bhref\s*+=\s*+["']?\s*+(https?://[^\s"'>]+)""", re.IGNORECASE)
_ALT = re.compile(r'\balt\s*+=\s*+"([^"]+)"', re.IGNORECASE)
_PARAGRAPHS = {"p", "table", "ul", "ol", "blockquote", "pre", "hr", *(f"h{n}" for n in range(1, 7))}
_LINES = {"div", "tr", "li", "dt", "dd", "section", "article", "header", "footer", "address"}
# Stand-ins for the breaks that blocks ask for, so that neighbouring blocks share one.
_LINE, _PARAGRAPH = "\x01", "\x02"


def html_to_text(html: str) -> str:
    """Paragraphs, lists and table rows keep their lines, and a link keeps its address."""
    out: list[str] = []
    link, link_start, verbatim, position = "", 0, False, 0
    for markup in _MARKUP.finditer(html):
        out.append(_text(html[position : markup.start()], verbatim))
        position = markup.end()
        tag = (markup[2] or "").lower()
        name = tag.removeprefix("/")
        if name == "a":
            if link and link.rstrip("/") not in "".join(out[link_start:]):
                out.append(f" ({link})")
            href = _HREF.search(markup[3])
            link, link_start = _text(href[1]) if href else "", len(out)
        elif name in _PARAGRAPHS:
            out.append(_PARAGRAPH)
            verbatim = tag == "pre" or (verbatim and tag != "/pre")
        elif name in _LINES:
            out.append(f"{_LINE}- " if tag == "li" else _LINE)
        elif name == "br":
            out.append("\n")
        elif tag in ("td", "th"):
            out.append("\t")
        elif tag == "img" and (alt := _ALT.search(markup[3])):
            out.append(f" {_text(alt[1])} ")
    out.append(_text(html[position:], verbatim))
    return re.sub(r"[ \t\n\x01\x02]+", _gap, "".join(out)).replace("\xa0", " ").strip()


def _text(source: str, verbatim: bool = False) -> str:
    # `unescape` raises on a number of thousands of digits.
    text = unescape(re.sub(r"&#\d{9,}", "\ufffd", source))
    text = re.sub("[\x01\x02\xad\u034f\u200b\ufeff]", "", text)
    return text.replace(" ", "\xa0") if verbatim else re.sub(r"\s+", " ", text)


def _gap(gap: re.Match[str]) -> str:
    spaces = gap[0]
    breaks = max(spaces.count("\n"), _LINE in spaces, 2 * (_PARAGRAPH in spaces))
    return "\n" * min(breaks, 2) or ("\t" if "\t" in spaces else " ")
