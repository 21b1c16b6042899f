"""What each peer's processes have in common."""

import gc
import json
import os
import sys
from datetime import UTC, datetime

import uvicorn
import uvloop

DATABASE_URL = os.environ.get("BENCH_DATABASE_URL", "")


async def web(enqueue, _enqueue_all):
    """One FastAPI route, which enqueues each call as it comes."""
    from fastapi import FastAPI, Request

    app = FastAPI()

    @app.post("/hooks/{lane}")
    async def hook(lane: str, request: Request):
        await enqueue((lane, request.headers["idempotency-key"], await request.json()))
        return {"verdict": "accepted"}

    await _serve(app)


async def batched(_enqueue, enqueue_all):
    """Raw ASGI, with the calls that arrive during one write enqueued together."""
    from rota.batching import Batcher

    batcher = Batcher(enqueue_all)

    async def app(scope, receive, send):
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message["body"], message["more_body"]
        key = dict(scope["headers"])[b"idempotency-key"].decode()
        await batcher.submit((scope["path"].rpartition("/")[2], key, json.loads(body)))
        headers = [(b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})

    await _serve(app)


async def _serve(app):
    port = int(os.environ["BENCH_PORT"])
    options = {"http": "httptools", "access_log": False, "lifespan": "off", "log_level": "warning"}
    gc.freeze()
    await uvicorn.Server(uvicorn.Config(app, port=port, **options)).serve()


FRONTS = {"web": web, "batched": batched}


def burst(count, lanes, due):
    return int(count), int(lanes), datetime.fromtimestamp(float(due), UTC)


def main(play):
    gc.set_threshold(50_000, 20, 100)
    uvloop.run(play(*sys.argv[1:]))
