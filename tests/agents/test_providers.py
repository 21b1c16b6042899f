import asyncio
import json

import pytest
from pydantic_ai.messages import ModelRequest, ToolReturnPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition
from starlette.responses import JSONResponse, Response

from rota.connections import Price
from rota.egress import Egress
from rota_runner.agents.asking import ModelFailed, Models, cost_of
from rota_runner.agents.providers import ModelSource
from tests.agents import wire
from tests.agents.web import LOOPBACK, open_site

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
OFFER = ModelRequestParameters(
    function_tools=[ToolDefinition(name="lookup", parameters_json_schema=SCHEMA)]
)
KEY = "sk-the-connections-key"


def streamed(step, model):
    return Response(wire.anthropic_events(step, model), media_type="text/event-stream")


# Protocol, model, reply, path, the key's header, and where effort shows in a request.
KINDS = {
    "compatible": (
        "openai",
        "gpt-6.1-sol",
        wire.chat_completion,
        "/chat/completions",
        "authorization",
        "reasoning_effort",
    ),
    "openai": (
        "openai",
        "gpt-6.1-sol",
        wire.openai_response,
        "/responses",
        "authorization",
        '"effort"',
    ),
    "anthropic": (
        "anthropic",
        "claude-sonnet-5-5",
        streamed,
        "/v1/messages",
        "authorization",
        '"thinking"',
    ),
    "google": (
        "google",
        "gemini-3.8-flash",
        wire.google_content,
        ":generateContent",
        "x-goog-api-key",
        "thinkingConfig",
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
async def site():
    async with open_site() as site:
        yield site


@pytest.fixture
async def models(monkeypatch):
    monkeypatch.setattr("rota_runner.agents.asking.FIRST_PAUSE", 0.01)
    models = Models(Egress(LOOPBACK))
    yield models
    await models.aclose()


@pytest.fixture
def source_of(site, monkeypatch):
    def source_of(kind, key=KEY):
        if kind == "openai":
            monkeypatch.setattr("rota_runner.agents.providers.OPENAI_URL", site.url)
        return ModelSource(*KINDS[kind][:2], site.url, key)

    return source_of


async def ask(models, source, messages=None, seconds=60, **options):
    messages = messages or [ModelRequest.user_text_prompt("Look it up.")]
    deadline = asyncio.get_running_loop().time() + seconds
    return await models.ask(source, messages, OFFER, deadline=deadline, **options)


@every_kind
async def test_a_tool_call_and_its_result_travel_in_the_wire_format(models, site, source_of, kind):
    _, name, reply, path, key_header, effort = KINDS[kind]
    steps = iter([[("lookup", {"order": "7"})], "Three teapots."])
    site.answer = lambda seen: reply(next(steps), name)
    messages = [ModelRequest.user_text_prompt("Look it up.")]

    first = await ask(models, source_of(kind), messages, effort="high")
    [call] = first.tool_calls
    messages += [first, ModelRequest([ToolReturnPart("lookup", "teapots: 3", call.tool_call_id)])]
    second = await ask(models, source_of(kind), messages)

    assert (call.args_as_dict(), second.text) == ({"order": "7"}, "Three teapots.")
    assert (second.usage.input_tokens, second.usage.output_tokens) == (1000, 100)
    assert site.seen[0].path.endswith(path) and KEY in site.seen[0].headers[key_header]
    assert effort in site.seen[0].body.decode() and b"teapots: 3" in site.seen[1].body
    assert cost_of(second, Price(input=3, output=15)) == pytest.approx(0.0045)
    # A member's own server may charge anything for a model, whatever it calls it.
    assert cost_of(second, None) is None if kind == "compatible" else cost_of(second, None) > 0


@every_kind
async def test_no_key_of_the_operators_goes_to_a_connection(
    models, site, source_of, kind, monkeypatch
):
    for name in (
        "OPENAI_API_KEY",
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "GOOGLE_API_KEY",
    ):
        monkeypatch.setenv(name, "operators-own")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: operators-own")
    site.answer = lambda seen: KINDS[kind][2]("Hello.", "m")

    await ask(models, source_of(kind, key=None))

    assert "operators-own" not in json.dumps([site.seen[0].headers, site.seen[0].query])


@every_kind
async def test_passing_errors_are_retried_and_others_are_not(models, site, source_of, kind):
    def error(status):
        return JSONResponse({"error": {"code": status, "message": f"No, {KEY}."}}, status)

    answers = iter([error(429), error(503), KINDS[kind][2]("Hello.", "m"), error(400)])
    site.answer = lambda seen: next(answers)

    assert (await ask(models, source_of(kind))).text == "Hello."
    with pytest.raises(ModelFailed, match=r"HTTP 400: No, \[secret\]"):
        await ask(models, source_of(kind))
    assert len(site.seen) == 4


@every_kind
async def test_a_server_that_is_down_is_tried_while_there_is_time(models, kind, monkeypatch):
    async with open_site() as gone:
        source = ModelSource(*KINDS[kind][:2], gone.url, KEY)
    await models.get(source)
    monkeypatch.setattr("rota_runner.agents.asking.FIRST_PAUSE", 1000)
    with pytest.raises(ModelFailed, match="could not be reached"):
        await ask(models, source, seconds=10)


async def test_a_retry_that_the_provider_puts_past_the_deadline_is_not_awaited(
    models, site, source_of
):
    site.answer = lambda seen: JSONResponse({}, 429, {"retry-after": "3600"})
    with pytest.raises(ModelFailed, match="rate limits"):
        await ask(models, source_of("compatible"))
    assert len(site.seen) == 1


@every_kind
async def test_a_web_page_in_place_of_a_reply_fails_at_once(models, site, source_of, kind):
    site.answer = lambda seen: Response("<html>Sign in</html>", media_type="text/html")
    with pytest.raises(ModelFailed, match="could not be read"):
        await ask(models, source_of(kind), seconds=5)
    assert len(site.seen) == 1


@every_kind
async def test_a_model_behind_the_guard_fails_at_once(site, source_of, kind):
    with pytest.raises(ModelFailed, match="not a public address"):
        await ask(Models(Egress()), source_of(kind))
    assert not site.seen


@every_kind
async def test_a_whole_run_waits_and_resumes_from_its_journal(desk, site, source_of, kind):
    source, reply = source_of(kind), KINDS[kind][2]
    steps = iter([[("ask_person", {"question": "Which?"})], "The green one."])
    site.answer = lambda seen: reply(next(steps), source.name)
    fields = {"protocol": source.protocol, "base_url": site.url, "api_key": KEY}
    await desk.world.connection(kind="model", name="theirs", **fields)
    routine = await desk.routine(model=f"theirs:{source.name}", approval_mode="wait")
    run = await desk.run(routine, status="waiting")

    await desk.decide(await desk.pending(), answer="Green, please.")

    assert (await desk.reached(run.id, "succeeded")).result == "The green one."
    assert all(
        words in site.seen[1].body for words in (b"unattended", b"Which?", b"Green, please.")
    )
