"""One round: load, faults, time to settle, and the evidence."""

import random
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx

from tests.chaos import audit, faults
from tests.chaos.cluster import Cluster
from tests.chaos.traffic import Traffic, clerk
from tests.support.client import UNFINISHED
from tests.support.dovecot import Dovecot
from tests.support.mcp_server import McpServer
from tests.support.model import ScriptedModel
from tests.support.sink import Sink
from tests.support.waiting import eventually

LEASE_SECONDS, SETTLING_SECONDS = 4, 240


def post(text: str) -> str:
    """Write to the customer."""
    time.sleep(0.3)  # Long enough for some faults to land between the effect and its answer.
    return "Sent."


class Round:
    def __init__(self, held, log):
        self.shop = McpServer()
        self.shop.tool(post)
        held.enter_context(self.shop)
        model, self.crm = held.enter_context(ScriptedModel()), held.enter_context(Sink())
        model.default = clerk
        dovecot = held.enter_context(Dovecot())
        self.cluster = held.enter_context(Cluster(LEASE_SECONDS, log))
        self.traffic = Traffic(self.cluster, model, self.shop, self.crm, dovecot)
        self.healed = []

    def break_things(self, seed, count, gap_seconds, report=print):
        chance = random.Random(seed)
        for number, fault in enumerate(faults.deal(count, chance), 1):
            time.sleep(chance.uniform(0.5, 1.5) * gap_seconds)
            detail = fault(self.cluster, chance)
            self.healed.append(time.time())
            what = f"{fault.__name__.replace('_', ' ')} {detail}"
            report(
                f"{time.strftime('%T')} {number:4} {what:36}{len(self.traffic.answered):8,} calls"
            )

    def settle(self):
        """Stop sending, and give all that is owed a bounded time to happen."""
        traffic = self.traffic
        time.sleep(2 * LEASE_SECONDS)
        traffic.stop_sending()
        for clock in traffic.clocks:
            _patiently(lambda: traffic.shopkeeper.post(f"/v1/routines/{clock['id']}/pause"))  # noqa: B023
        with suppress(AssertionError):  # The audit says what is still missing.
            _patiently(self._is_quiet)
        traffic.stop_approving()
        evidence = _patiently(
            lambda: audit.Evidence.gather(traffic, self.shop, self.cluster.smtp, self.crm)
        )

        def are_told():
            evidence.mailed_run_ids, evidence.delivered_run_ids = audit.told(
                self.cluster.smtp, self.crm
            )
            return not any(audit.notices(evidence))

        with suppress(AssertionError):
            _patiently(are_told)
        return evidence

    def _is_quiet(self):
        traffic, owner = self.traffic, self.traffic.shopkeeper
        inboxes = [routine["id"] for routine, _ in traffic.inboxes]
        fetched = sum(len(owner.items("/v1/triggers", routine_id=each)) for each in inboxes)
        assert fetched >= len(traffic.mailed)
        for _ in range(3):  # Between two runs of a backlog there is a moment with none.
            assert not owner.get("/v1/approvals", status="pending")["items"]
            for account in traffic.accounts:
                assert not any(
                    account.get("/v1/runs", status=s, limit=1)["items"] for s in UNFINISHED
                )
                latest = account.get("/v1/triggers", verdict="accepted", limit=200)["items"]
                assert all(trigger["run_id"] for trigger in latest)
            time.sleep(0.7)
        return True


@contextmanager
def new_round(log):
    with ExitStack() as held:
        yield Round(held, log)


def _patiently(probe):
    def tried():
        with suppress(httpx.TransportError):
            return probe()

    return eventually(tried, "Rota to settle", SETTLING_SECONDS)
