"""`only_if_changed`: skipping a due run when a URL holds what it held at the last success."""

import json
from hashlib import sha256

import httpx
from pydantic_core import from_json

from rota import expressions
from rota.egress import ResponseTooLarge
from rota.routines import ScheduleStart
from rota.routines.config import OnlyIfChanged
from rota.runs import Ending
from rota.text import storable_json
from rota.tools import ToolTrouble
from rota.tools.http import body_text
from rota.tools.results import shortened
from rota_runner.agents import pages
from rota_runner.agents.kit import kit_of
from rota_runner.work import Work

SHOWN_CHARACTERS = 20_000
_LAST_SEEN = """
    SELECT data FROM journal WHERE kind = 'watched' AND run_id = (
        SELECT id FROM runs WHERE routine_id = %(id)s AND status = 'succeeded'
        AND NOT dry_run AND kind <> 'approval' ORDER BY id DESC LIMIT 1
    )
"""


async def check(work: Work) -> Ending | None:
    """What it saw is journalled, so it counts only once the run has succeeded."""
    run = work.run
    assert run.plan.routine and isinstance(run.plan.routine.start, ScheduleStart)
    watch = run.plan.routine.start.only_if_changed
    if watch is None or run.journalled or "replays" in run.options:
        return None
    try:
        content, text = _selected(await _fetch(work, watch.url), watch)
    except (ToolTrouble, ResponseTooLarge) as error:
        # Not knowing is not "unchanged": a watch must not go quiet because its page broke.
        work.journal.note(
            "watched", storable_json({"text": f"The watched URL was not read. {error}"})
        )
        return None
    digest = sha256(watch.model_dump_json().encode() + content).hexdigest()
    last = await work.service.db.row(_LAST_SEEN, id=run.routine_id)
    if run.kind == "schedule" and last and from_json(last.data).get("digest") == digest:
        hint = " Its `select` finds nothing in it." if watch.select and text == "null" else ""
        message = f"The watched URL is as it was at the last success.{hint}"
        return Ending("skipped", "unchanged", message)
    seen = {"digest": digest, "text": shortened(text, SHOWN_CHARACTERS), "outside": True}
    work.journal.note("watched", storable_json(seen))
    return None


async def _fetch(work: Work, url: str) -> httpx.Response:
    response = await pages.get(httpx.URL(url), lambda _: kit_of(work.service).pages)
    if not response.is_success:
        raise ToolTrouble(f"It answered HTTP {response.status_code}.")
    return response


def _selected(response: httpx.Response, watch: OnlyIfChanged) -> tuple[bytes, str]:
    """What is compared, and what the agent is shown. The order of JSON's keys does not count."""
    try:
        value = json.loads(response.content)
        value = expressions.evaluate(watch.select, value) if watch.select else value
        text = json.dumps(value, sort_keys=True, ensure_ascii=False)
    except ValueError, RecursionError:
        if watch.select:
            raise ToolTrouble("It is not JSON, which `select` needs.") from None
        return response.content, body_text(response)
    return text.encode(errors="replace"), text
