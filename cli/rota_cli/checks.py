"""What `rota doctor` looks at. An operator gets every check; a client those of the API."""

import asyncio
import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Literal, NamedTuple

import httpx
from sqlalchemy import select

from rota import holds, migrations, smtp
from rota.bus import streams
from rota.db import Database, Transaction
from rota.service_names import SERVICES
from rota.settings import PROVIDER_KEYS, Settings
from rota_cli import operations
from rota_cli.client import Refusal, api, path_of
from rota_cli.data_dir import DataDir
from rota_cli.failure import Failure
from rota_cli.resealing import sealed_columns
from rota_contracts import STREAMS

CLOCK_DRIFT_SECONDS = 5
TIMEOUT_SECONDS = 10

# For each provider: the variable that moves it, where it usually is, its path to one model's
# description, and the header for its key. Asking there costs nothing.
_PROVIDERS = {
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", "v1/models/{}", "x-api-key"),
    # Compatible servers have the list, but seldom a page for each model.
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "models", "authorization"),
    "google": (
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "v1beta/models/{}",
        "x-goog-api-key",
    ),
}

_RUNNING = """
    SELECT DISTINCT service FROM presences WHERE seen_at > now() - make_interval(secs => %(lease)s)
"""


class Finding(NamedTuple):
    status: Literal["ok", "warn", "fail"]
    subject: str
    message: str


class Concern(Failure):
    """Rota works, but perhaps not as its operator means it to."""


def findings() -> Iterator[Finding]:
    is_local = DataDir.at().info_file.exists()
    is_client = bool(os.environ.get("ROTA_URL"))
    is_operator = bool(os.environ.get("ROTA_DATABASE_URL")) or (is_local and not is_client)
    if is_operator:
        yield from _operators()
    if is_client or is_local or not is_operator:
        yield from _clients()


def _operators() -> Iterator[Finding]:
    try:
        settings = operations.load_settings()
    except Failure as failure:
        yield Finding("fail", "Settings", str(failure))
        return
    yield Finding("ok", "Settings", "Every ROTA_* variable is valid.")
    yield (postgres := _check("Postgres", lambda: _postgres(settings)))
    if postgres.status != "fail":
        yield _check("Secret key", lambda: operations.in_transaction(settings, _secret_key))
        yield _check("Services", lambda: operations.in_transaction(settings, _services))
        yield _check("Events", lambda: operations.in_transaction(settings, _dead_letters))
    yield _check("NATS", lambda: operations.with_database(settings, _nats))
    yield _check("Model", lambda: _model(settings.model))
    yield _check("Mail", lambda: _mail(settings))


def _clients() -> Iterator[Finding]:
    yield (reached := _check("API", _api))
    if reached.status == "ok":
        for connection in api().items("/v1/connections"):
            yield _check("Connection", partial(_connection, connection))


def _check(subject: str, look: Callable[[], str]) -> Finding:
    try:
        with operations.explained():
            return Finding("ok", subject, look())
    except Failure as failure:
        return Finding("warn" if isinstance(failure, Concern) else "fail", subject, str(failure))


def _postgres(settings: Settings) -> str:
    if pending := migrations.pending(settings.database_url):
        raise Failure(f"Migration {pending[0]} has not been applied: run `rota migrate`.")

    async def look(tx: Transaction) -> str:
        drift = abs((datetime.now(UTC) - tx.now).total_seconds())
        if (encoding := await tx.value("SHOW server_encoding")) != "UTF8":
            raise Failure(f"The database's encoding is {encoding}, and must be UTF8.")
        for setting in ("fsync", "synchronous_commit"):
            if await tx.value(f"SHOW {setting}") == "off":
                raise Concern(f"{setting} is off, so a crash can lose calls that were answered.")
        if drift > CLOCK_DRIFT_SECONDS:
            raise Concern(f"Its clock and this machine's differ by {drift:.0f} s.")
        return f"Version {await tx.value('SHOW server_version')}; the tables are up to date."

    return operations.in_transaction(settings, look)


async def _secret_key(tx: Transaction) -> str:
    for column in sealed_columns():
        for (sealed,) in await tx.rows(select(column).where(column.is_not(None)).limit(20)):
            tx.secrets.open(sealed)
    return "It opens a sample of the stored secrets."


async def _services(tx: Transaction) -> str:
    if await holds.is_held(tx):
        raise Concern("Runs are held, by `rota hold` or since a restore. See `rota release`.")
    running = {row.service for row in await tx.rows(_RUNNING, lease=tx.settings.lease_seconds)}
    if missing := [name for name in SERVICES if name not in running]:
        raise Concern(f"Not running: {', '.join(missing)}.")
    return "All six are running."


async def _dead_letters(tx: Transaction) -> str:
    if count := await tx.value("SELECT count(*) FROM dead_letters"):
        raise Concern(f"{count} could not be handled: see `rota dead-letters`.")
    return "There are no dead letters."


async def _nats(db: Database) -> str:
    async with streams.jetstream(db.settings) as jetstream:
        there = {stream.config.name for stream in await jetstream.streams_info()}
    if missing := [stream.name for stream in STREAMS if stream.name not in there]:
        raise Failure(f"There is no stream {missing[0]}: run `rota migrate`.")
    return "JetStream has every stream."


def _model(model: str) -> str:
    if model == "echo":
        variables = " or ".join(names[0] for names in PROVIDER_KEYS.values())
        raise Concern(f"The default is echo, which has no AI. For a real one set {variables}.")
    provider, _, name = model.partition(":")
    if provider not in _PROVIDERS:
        raise Concern(f"The default, {model}, needs a connection named {provider} in each account.")
    moved, usual, path, header = _PROVIDERS[provider]
    key = next(filter(None, map(os.environ.get, PROVIDER_KEYS[provider])), "").strip()
    if not key and not os.environ.get(moved):
        raise Failure(f"{model} needs {PROVIDER_KEYS[provider][0]}, which is not set here.")
    url = f"{(os.environ.get(moved) or usual).rstrip('/')}/{path.format(name)}"
    headers = {header: f"Bearer {key or 'none'}" if provider == "openai" else key}
    if provider == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    try:
        answer = httpx.get(url, headers=headers, timeout=TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # Not the error's text, which may quote the key.
        raise Failure(f"{provider} cannot be reached ({type(error).__name__}).") from error
    if not answer.is_success:
        cause = "has no such model" if answer.status_code == 404 else "refuses the key"
        cause = "is not working" if answer.is_server_error else cause
        raise Failure(f"{model}: the provider {cause} ({answer.status_code}).")
    return f"{model}: the provider takes the key."


def _mail(settings: Settings) -> str:
    if not settings.smtp_url:
        raise Concern("ROTA_SMTP_URL is not set, so notices show only in the console.")
    if fault := asyncio.run(smtp.fault(settings.smtp_url)):
        raise Failure(fault)
    return f"The SMTP server answers. Mail comes from {settings.mail_from}."


def _api() -> str:
    me = api().get("/v1/me")
    return f"{api().url} knows you as {me['email']} ({me['role']})."


def _connection(connection: dict[str, str]) -> str:
    if connection["kind"] in ("slack", "webhook"):
        return f"{connection['name']}: not tried, since a test would post to it."
    try:
        tried = api().post(path_of("connection", connection["id"], "test"))
    except Refusal as refusal:
        raise Concern(f"{connection['name']}: {refusal}") from refusal
    if not tried["ok"]:
        raise Failure(f"{connection['name']}: {tried['message']}")
    return f"{connection['name']}: {tried['message']}"
