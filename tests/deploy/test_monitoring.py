import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from rota_cli.embedded.ports import HOST, free_port
from tests.support.dovecot import letter
from tests.support.model import MODEL, call
from tests.support.programs import require
from tests.support.sink import Sink
from tests.support.stack import Stack
from tests.support.waiting import eventually

MONITORING = Path(__file__).parents[2] / "deploy/monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"][0]["rules"]
PRIVATE = "words-that-no-span-may-hold"


@pytest.fixture(scope="module")
def collector():
    """An OTLP receiver."""
    with Sink() as sink:
        yield sink


@pytest.fixture(scope="module")
def stack(collector):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}
    with Stack(env=env) as stack:
        yield stack


@pytest.fixture
def clerk(account, model, shop):
    def reply(request):
        has_looked = any(each["role"] == "tool" for each in request.json()["messages"])
        return f"All is well: {PRIVATE}" if has_looked else call("shop_lookup", order=PRIVATE)

    model.default = reply
    account.limit(min_interval_seconds=1)
    account.connection(model.connection())
    return account.agent(
        model=f"local:{MODEL}", tools=[account.connection(shop.connection())["id"]]
    )


def start(kind, account, agent, mailbox):
    fields = {"instruction": PRIVATE, "notify": "always"}
    if kind == "schedule":
        schedule = {"kind": "cron", "expression": "*/2 * * * * *"}
        return account.routine(agent, start={"kind": kind, "schedule": schedule}, **fields)
    if kind == "webhook":
        routine = account.routine(agent, **fields)
        account.send(routine, {"note": PRIVATE})
        return routine
    inbox = account.connection(mailbox.connection())["id"]
    routine = account.routine(agent, start={"kind": kind, "connection_id": inbox}, **fields)
    eventually(lambda: account.get(f"/v1/routines/{routine['id']}")["last_checked_at"])
    mailbox.deliver(letter(PRIVATE))
    return routine


def spans_of(collector):
    for request in list(collector.requests):
        for group in ExportTraceServiceRequest.FromString(request.body).resource_spans:
            [service] = [
                a.value.string_value for a in group.resource.attributes if a.key == "service.name"
            ]
            yield from ((service, span) for scope in group.scope_spans for span in scope.spans)


@pytest.mark.parametrize(
    ("kind", "source"), [("webhook", "ingress"), ("email", "mailwatch"), ("schedule", "scheduler")]
)
def test_one_trace_runs_from_trigger_to_notice(collector, account, clerk, mailbox, kind, source):
    routine = start(kind, account, clerk, mailbox)
    run = eventually(
        lambda: account.items("/v1/runs", routine_id=routine["id"], status="succeeded")
    )[-1]

    def whole_trace():
        spans = list(spans_of(collector))
        [trace_id] = [s.trace_id for _, s in spans if s.name == "run" and run["id"] in str(s)] or [
            b""
        ]
        trace = [(service, span) for service, span in spans if span.trace_id == trace_id]
        names = {(service, span.name.split()[0]) for service, span in trace}
        assert names >= {
            (f"rota-{source}", "trigger"),
            ("rota-runner", "model"),
            ("rota-runner", "tool"),
            ("rota-notifier", "deliver"),
        }, names
        ids = {span.span_id for _, span in trace}
        assert [s.name for _, s in trace if s.parent_span_id not in ids] == [f"trigger {kind}"]
        return trace

    eventually(whole_trace, "the whole trace")
    assert not any(PRIVATE.encode() in request.body for request in collector.requests)


@contextmanager
def prometheus(stack, folder):
    targets = [
        url.removeprefix("http://") for urls in stack.info["admin_urls"].values() for url in urls
    ]
    scrape = {"job_name": "rota", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [scrape]}))
    address = f"{HOST}:{free_port()}"
    command = [require("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    process = subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder)

    def query(expression):
        try:
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": expression})
        except httpx.TransportError:
            return []
        assert answer.is_success, answer.text
        return answer.json()["data"]["result"]

    try:
        yield query
    finally:
        process.kill()
        process.wait()


def test_every_dashboard_query_finds_data_in_a_loaded_rota(
    stack, account, clerk, mailbox, tmp_path
):
    for kind in ("schedule", "email"):
        start(kind, account, clerk, mailbox)
    httpx.post(stack.info["hooks_url"] + "/hooks/unknown")
    account.send(account.routine(start={"kind": "webhook", "debounce_seconds": 600}))
    dashboards = [json.loads(path.read_text()) for path in MONITORING.glob("dashboard-*.json")]
    targets = [t for each in dashboards for panel in each["panels"] for t in panel["targets"]]
    queries = [target["expr"].replace("$__rate_interval", "1m") for target in targets]
    adapter = yaml.safe_load((MONITORING / "adapter-rules.yaml").read_text())["externalRules"]
    queries += [rule["metricsQuery"] for rule in adapter]
    queries += {name for rule in RULES for name in re.findall(r"rota_\w+", rule["expr"])}

    with prometheus(stack, tmp_path) as query:

        def all_answer():
            queries[:] = [each for each in queries if not query(each)]
            assert not queries, queries
            return True

        eventually(all_answer, "data for every query")
        assert [rule["alert"] for rule in RULES if query(rule["expr"])] == []
        assert (
            query('{__name__=~"rota_.+", account_id!=""} or {__name__=~"rota_.+", routine_id!=""}')
            == []
        )


def test_each_alert_has_a_runbook_and_fires_on_its_fault():
    tests = MONITORING / "alerts-test.yaml"

    subprocess.run([require("promtool", "prometheus"), "test", "rules", tests], check=True)

    for rule in RULES:
        assert rule["annotations"]["runbook"] and rule["alert"] in tests.read_text()
