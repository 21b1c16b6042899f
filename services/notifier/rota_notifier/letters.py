"""A notice in text and HTML."""

import re
from email.message import EmailMessage
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from rota import markdown, smtp
from rota.db import Row
from rota.settings import Settings
from rota_notifier.notice import shortened
from rota_notifier.wording import result_notes

# Gmail hides what comes after 102 kB of HTML.
MAX_RESULT_CHARACTERS = 50_000

_CELL = "border:1px solid #dfe2e7;padding:6px 10px"
# Many mail programs drop a style sheet, so each element carries its own.
_STYLES = {
    "p": "margin:0 0 14px",
    "h1": "font-size:18px;margin:20px 0 8px",
    "h2": "font-size:17px;margin:20px 0 8px",
    "h3": "font-size:15px;margin:20px 0 8px",
    "a": "color:#2f55d4",
    "ul": "margin:0 0 14px;padding-left:22px",
    "ol": "margin:0 0 14px;padding-left:22px",
    "pre": "background:#f4f5f7;padding:12px;border-radius:6px;white-space:pre-wrap;font-size:13px",
    "blockquote": "margin:0 0 14px;padding-left:14px;border-left:3px solid #dfe2e7;color:#555d6b",
    "table": "border-collapse:collapse;margin:0 0 14px",
    "th": f"{_CELL};background:#f4f5f7",
    "td": _CELL,
}
_OPENING = re.compile(rf"<({'|'.join(_STYLES)})(?=[ >])")
_WHY = {
    "result": "The routine's notify setting decides which results are mailed.",
    "approval": "Opening a link decides nothing: you sign in and choose there.",
}


def compose(settings: Settings, delivery: Row, secret_link: str | None) -> EmailMessage:
    content, base = delivery.content, settings.public_url
    text, result, link = content["text"], "", secret_link or base + content["path"]
    if content["cause"] == "result":
        result = shortened(delivery.result, MAX_RESULT_CHARACTERS)
        text = result_notes(delivery, MAX_RESULT_CHARACTERS)
    footer = f"Sent by Rota for {delivery.account_name}. {_WHY.get(content['cause'], '')}".strip()
    items = [f"{i['title']}\n{i['text']}\n{base}{i['path']}\n" for i in content["items"]]
    parts = [result or content["title"], text, *items, f"{content['button']}: {link}"]
    html = _OPENING.sub(lambda tag: f'{tag[0]} style="{_STYLES[tag[1]]}"', markdown.to_html(result))
    return smtp.compose(
        sender=settings.mail_from if "<" in settings.mail_from else f"Rota <{settings.mail_from}>",
        to=delivery.email,
        subject=content["title"],
        text="\n\n".join(filter(None, [*parts, f"-- \n{footer}"])),
        html=_page().render(content, text=text, result=html, link=link, base=base, footer=footer),
        seed=delivery.id,
        hops=content["hops"] + 1,
        headers={"Rota-Notice": "1"},
    )


@cache
def _page() -> Template:
    loader = PackageLoader("rota_notifier", "")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return pages.get_template("letter.html")
