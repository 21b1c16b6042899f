"""Where an endpoint agent posts the result of long work. The URL is its only credential."""

from rota import callbacks
from rota.callbacks import EndpointAnswer
from rota.checks.faults import Body, parsed
from rota.db import Transaction
from rota.text import storable
from rota_api.views import View


class Received(View):
    run_id: str


async def answer(tx: Transaction, token: str, body: Body) -> Received:
    """Give an endpoint agent's result. The first answer stands."""
    given = {name: body[name] for name in EndpointAnswer.model_fields if name in body}
    if isinstance(given.get("result"), str):
        given["result"] = storable(given["result"])  # The work is done: no character refuses it.
    return Received(run_id=await callbacks.answer(tx, token, parsed(EndpointAnswer, given)))
