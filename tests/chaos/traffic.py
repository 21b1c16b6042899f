"""Senders, a mailbox's correspondents and an approver, each keeping a record of what it did."""

import http.client
import itertools
import json
import re
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from urllib.parse import urlsplit

import httpx

from tests.support.client import Account
from tests.support.dovecot import Mailbox, letter
from tests.support.model import MODEL, call

CAP, TICK_SECONDS, SENDERS = 3, 3, 24
LIMITS = dict.fromkeys(
    ["webhook_calls_per_minute", "waiting_triggers", "event_runs_per_hour", "failures_to_pause"],
    10**9,
) | {"min_interval_seconds": 1, "mail_poll_seconds": 2, "concurrent_runs": CAP}


def clerk(request):
    """The model: it posts about the order that it is given, once, and then says so."""
    messages = request.json()["messages"]
    if any(message["role"] == "tool" for message in messages):
        return "Posted."
    return call("shop_post", text=re.search(r"order-\d+", json.dumps(messages))[0])


class Traffic:
    def __init__(self, cluster, model, shop, crm, dovecot):
        self.answered = defaultdict(set)  # The trigger IDs given for each routine and key.
        self.mailed = []  # Each email's routine and Message-ID.
        self._is_over, self._is_settled = threading.Event(), threading.Event()
        self._numbers, self._threads = itertools.count(), []
        self.accounts = [
            Account(cluster.api_url, cluster.operator_token, limits=LIMITS) for _ in range(4)
        ]
        # Twice as many routines as slots, so that the cap is always in play.
        self.hooks = [
            each.routine(batch_size=n) for each in self.accounts for n in (1, 1, 1, 2, 5, 5)
        ]
        self.shopkeeper = owner = self.accounts[0]

        owner.connection(model.connection())
        agent = owner.agent(
            model=f"local:{MODEL}", tools=[owner.connection(shop.connection())["id"]]
        )
        destination = {
            "kind": "webhook",
            "name": "crm",
            "url": crm.url,
            "secret": "whsec_" + "A" * 32,
        }
        fields = {"batch_size": 1, "deliver_to": [owner.connection(destination)["id"]]}
        self.writers = [owner.routine(agent, approval_mode=m, **fields) for m in ("defer", "wait")]

        self.inboxes = []
        for name in ("support", "sales"):
            mailbox = Mailbox(dovecot)
            start = {
                "kind": "email",
                "connection_id": owner.connection(mailbox.connection(name))["id"],
            }
            self.inboxes.append((owner.routine(start=start), mailbox))

        schedule = {"kind": "cron", "expression": f"*/{TICK_SECONDS} * * * * *", "timezone": "UTC"}
        start = {"kind": "schedule", "schedule": schedule, "catch_up": "all"}
        self.clocks = [
            owner.routine(start=start, notify=mode) for mode in ("auto", "never", "never")
        ]
        time.sleep(1.1)  # IMAP dates mail to the second, and only later mail starts a run.

    def start(self, calls_per_second):
        for _ in range(SENDERS):
            self._spawn(self._call, self.hooks, SENDERS / calls_per_second)
        self._spawn(self._call, self.writers, 0.7)
        self._spawn(self._mail)
        self._approver = threading.Thread(target=self._approve, daemon=True)
        self._approver.start()

    def stop_sending(self):
        self._is_over.set()
        for thread in self._threads:
            thread.join()

    def stop_approving(self):
        self._is_settled.set()
        self._approver.join()

    def _spawn(self, target, *arguments):
        self._threads.append(threading.Thread(target=target, args=arguments, daemon=True))
        self._threads[-1].start()

    def _call(self, routines, gap):
        """Like a provider: retry under the same ID until answered, and now and then repeat."""
        where, due = urlsplit(routines[0]["webhook_url"]).netloc, time.monotonic()
        with closing(http.client.HTTPConnection(where, timeout=2)) as connection:
            while not self._is_over.wait(max(0, due - time.monotonic())):
                due = max(due + gap, time.monotonic() - 1)
                number = next(self._numbers)
                routine, key = routines[number % len(routines)], f"order-{number}"
                for _ in range(2 if number % 20 == 0 else 1):
                    while not self._try(connection, routine, key) and not self._is_over.wait(0.2):
                        pass

    def _try(self, connection, routine, key):
        headers = {"Idempotency-Key": key, "Content-Type": "application/json"}
        try:
            path = urlsplit(routine["webhook_url"]).path
            connection.request("POST", path, json.dumps({"order": key}).encode(), headers)
            answer = connection.getresponse()
            body = answer.read()
        except OSError, http.client.HTTPException:
            connection.close()
            return False
        if answer.status == 200:
            self.answered[routine["id"], key].add(json.loads(body)["trigger_id"])
        return answer.status == 200

    def _mail(self):
        for routine, mailbox in itertools.cycle(self.inboxes):
            if self._is_over.wait(0.4):
                return
            message = letter()
            mailbox.deliver(message)
            self.mailed.append((routine["id"], message["Message-Id"].strip("<> ")))

    def _approve(self):
        """Approve each action, and deny each write that may have landed already."""
        http = self.shopkeeper.http
        while not self._is_settled.wait(0.5):
            with suppress(httpx.HTTPError):
                pending = http.get("/v1/approvals", params={"status": "pending"}, timeout=3)
                for approval in pending.raise_for_status().json()["items"]:
                    decision = "deny" if approval["kind"] == "unconfirmed" else "approve"
                    http.post(f"/v1/approvals/{approval['id']}/{decision}", json={}, timeout=3)
