"""Templates, static files, and the headers that every page carries."""

import asyncio
import hashlib
import mimetypes
import secrets
import threading
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from rota import markdown
from rota.schedules import ScheduleError, read_schedule
from rota.schedules.words import counted, duration
from rota.schedules.zones import zone_names
from rota_api.console import outcomes, times, words

_HERE = Path(__file__).parent
_FILES = {path.name: path.read_bytes() for path in sorted((_HERE / "static").iterdir())}
# In each file's address, so that a browser keeps it for good and a release still replaces it.
_EDITION = hashlib.sha256(b"".join(_FILES.values())).hexdigest()[:12]

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


# A live page is written again and again with the same messages.
_kept_html = lru_cache(maxsize=512)(markdown.to_html)


def _markdown(text: str) -> Markup:
    return Markup(_kept_html(words.shortened(text)))


def _tidy_schedule(given: Any) -> dict[str, Any]:
    """A model may write "Monday" and "7:00", which the editor's fields would not know."""
    try:
        return read_schedule(given).model_dump(mode="json")
    except ScheduleError:
        return {}


def _by_name(choice: tuple[str, str]) -> str:
    return choice[1].casefold()


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    STATIC=f"/static/{_EDITION}",
    MODULES=[name for name in _FILES if name.endswith(".js") and name != "early.js"],
    STRIP=outcomes.STRIP,
    ZONES=sorted(zone_names().values()),
    MONTH_DAYS=[*((day, day) for day in range(1, 32)), (-1, "Last")],
    unique_id=lambda: f"field-{secrets.token_hex(5)}",
    KINDS=words.KINDS,
    CONNECTION_KINDS=words.CONNECTION_KINDS,
    PAUSED_BECAUSE=words.PAUSED_BECAUSE,
)
templates.filters.update(
    tone=words.tone,
    label=words.label,
    model=words.model,
    dollars=words.dollars,
    shortened=words.shortened,
    linked=words.linked,
    gist=words.gist,
    indented=words.indented,
    tidy_schedule=_tidy_schedule,
    as_json=words.as_json,
    exact=words.exact,
    instant=datetime.fromisoformat,
    when=times.when,
    relative=times.relative,
    span=times.span,
    day=times.day,
    counted=counted,
    duration=duration,
    markdown=_markdown,
    choices=lambda things: sorted(((each.id, each.name) for each in things), key=_by_name),
    number="{:,.0f}".format,
)


@cache
def _compile_the_rest() -> None:
    """On the first visit rather than at the start: many replicas never serve a page."""
    threading.Thread(
        target=lambda: list(map(templates.get_template, templates.list_templates())), daemon=True
    ).start()


async def render(template: str, context: dict[str, Any], status: int = 200) -> Response:
    # In a thread, so that a page of long results does not hold up the API.
    html = await asyncio.to_thread(lambda: templates.get_template(template).render(context))
    _compile_the_rest()
    # Outside input can hold half of a surrogate pair, which UTF-8 cannot.
    return HTMLResponse(html.encode(errors="replace"), status, HEADERS)


async def static_file(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _FILES:
        return Response(status_code=404)
    headers = HEADERS.copy()
    # During an upgrade, an old replica can be asked for the new edition.
    if request.path_params["edition"] == _EDITION:
        headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return Response(_FILES[name], headers=headers, media_type=mimetypes.guess_type(name)[0])
