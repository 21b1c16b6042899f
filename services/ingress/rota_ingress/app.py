"""The webhook URL, as plain ASGI: a framework would cost more than the rest of a call."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from prometheus_client import Counter

from rota.db import Database, Unavailable
from rota.triggers import Offer
from rota_ingress import answers, checks, forms
from rota_ingress.answers import Answer
from rota_ingress.calls import Call, read_headers
from rota_ingress.checks import Checked, Rules
from rota_ingress.hooks import Hooks
from rota_ingress.lanes import Lanes
from rota_ingress.uploads import Abandoned, Full, Memory, Receive, Upload

log = logging.getLogger(__name__)

Scope = Mapping[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]

REFUSALS = Counter("rota_webhook_refusals_total", "Calls not answered 200.", ["status"])

# The slowest bodies take about 0.3 ms a kilobyte to read. Larger ones leave the event loop.
_INLINE_BYTES = 32 * 1024
# Each further try needs another edit of the routine within one commit's time.
_TRIES = 5


class Ingress:
    def __init__(self, db: Database) -> None:
        self._public_url = db.settings.hooks_url
        self._hooks, self._memory = Hooks(db), Memory()
        self._offers = Lanes(db)
        self._reader = ThreadPoolExecutor(1, "bodies")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        upload = Upload(receive, self._memory)
        try:
            status, headers, body = await self._answer(scope, upload)
        except Abandoned:
            return
        except Unavailable, Full:
            status, headers, body = answers.UNAVAILABLE
        except Exception:
            log.exception("A call could not be handled.")
            status, headers, body = answers.UNAVAILABLE
        finally:
            upload.release()
        if status != 200:
            REFUSALS.labels(status).inc()
        headers = (*headers, (b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Scope, upload: Upload) -> Answer:
        path: str = scope["path"]
        if not path.startswith("/hooks/"):
            return answers.NOT_FOUND
        # A pasted URL often ends in a slash, a space or a line end.
        token = path[7:].rstrip("/ \r\n")
        headers = read_headers(scope["headers"])
        hook = self._hooks.remembered(token)
        for _ in range(_TRIES):
            is_fresh = hook is None
            hook = hook or await self._hooks.look_up(token)
            if hook is None:
                return answers.NOT_FOUND
            checked = await self._check(scope, headers, upload, hook.rules)
            if isinstance(checked, Checked):
                upload.hold(len(checked.input or b""))
                outcome = await self._offers.submit(
                    Offer(
                        hook.routine_id,
                        "webhook",
                        checked.input,
                        checked.key,
                        objection=checked.objection,
                        stamp=hook.stamp,
                        hops=checked.hops,
                        traceparent=headers.get("traceparent"),
                    )
                )
                if outcome.verdict != "stale":
                    return answers.to_outcome(outcome, checked.answer)
            elif is_fresh:
                # A handshake is not recorded, so nothing else would notice a URL that was reset.
                return checked
            hook = None
        return answers.UNAVAILABLE

    async def _check(
        self, scope: Scope, headers: dict[str, str], upload: Upload, rules: Rules
    ) -> Checked | Answer:
        # The server has refused any length that is not a number.
        is_declared_too_large = float(headers.get("content-length", 0)) > rules.body_bytes
        raw = None if is_declared_too_large else await upload.read(rules.body_bytes)
        if raw is None:
            return checks.too_large(rules)
        url, query = self._public_url + scope["path"], {}
        if encoded := scope["query_string"].decode("utf-8", "backslashreplace"):
            url, query = f"{url}?{encoded}", forms.fields(encoded)
        call = Call(scope["method"], url, headers, query, raw, None, time.time())
        if len(raw) <= _INLINE_BYTES and "content-encoding" not in headers:
            return checks.check(call, rules)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._reader, checks.check, call, rules)
