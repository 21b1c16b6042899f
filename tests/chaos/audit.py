"""The audit. It knows what was sent, what the API says, and what reached the outside world."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, pairwise

from tests.chaos.traffic import CAP, TICK_SECONDS

RUN_ID = re.compile(r"run_[0-9a-f]+")


@dataclass
class Evidence:
    answered: dict
    mailed: list
    clock_ids: list
    mailing_clock_id: str
    writer_ids: list
    triggers: list
    runs: list  # Each with its account's ID added.
    approvals: list
    writes: list  # The order that each call to the tool was about.
    mailed_run_ids: set
    delivered_run_ids: set

    @classmethod
    def gather(cls, traffic, shop, smtp, crm):
        return cls(
            dict(traffic.answered),
            list(traffic.mailed),
            [clock["id"] for clock in traffic.clocks],
            traffic.clocks[0]["id"],
            [writer["id"] for writer in traffic.writers],
            [each for account in traffic.accounts for each in account.items("/v1/triggers")],
            [
                run | {"account_id": account.id}
                for account in traffic.accounts
                for run in account.items("/v1/runs")
            ],
            traffic.shopkeeper.items("/v1/approvals"),
            [arguments["text"] for arguments in shop.calls_to("post")],
            *told(smtp, crm),
        )

    @property
    def accepted(self):
        return [trigger for trigger in self.triggers if trigger["verdict"] == "accepted"]


def told(smtp, crm):
    """The runs that some mail, and some delivery, has told of."""
    mailed = {each for mail in list(smtp.mails) for each in RUN_ID.findall(mail.text)}
    return mailed, {
        each for call in list(crm.requests) for each in RUN_ID.findall(call.body.decode())
    }


def audit(evidence):
    """Each broken promise, as "lost", "doubled" or another word, and what it is about."""
    checks = (_calls, _emails, _due_times, _runs, _writes, _caps, notices)
    return [finding for check in checks for finding in check(evidence)]


def _once(count, what):
    if count != 1:
        yield "doubled" if count else "lost", what


def _calls(evidence):
    stored = defaultdict(list)
    for trigger in evidence.accepted:
        stored[trigger["routine_id"], trigger["key"]].append(trigger["id"])
    for call, trigger_ids in evidence.answered.items():
        yield from _once(len(stored[call]) and len({*stored[call], *trigger_ids}), f"call {call}")


def _emails(evidence):
    stored = Counter((t["routine_id"], (t["key"] or "").strip("<>")) for t in evidence.accepted)
    for email in evidence.mailed:
        yield from _once(stored[email], f"email {email}")


def _due_times(evidence):
    """Between a clock's first and last run, each tick has a run or is counted as missed."""
    for clock_id in evidence.clock_ids:
        runs = [run for run in evidence.runs if run["routine_id"] == clock_id]
        ticks = sorted((_seconds(run["planned_at"]), _ticks_in(run)) for run in runs)
        if len(ticks) < 2:
            yield "lost", f"the ticks of {clock_id}"
        for (before, _), (tick, stands_for) in pairwise(ticks):
            if (left := (tick - before) / TICK_SECONDS - stands_for) != 0:
                yield "lost" if left > 0 else "doubled", f"a tick of {clock_id} by {tick}"


def _ticks_in(run):
    return int(re.search(r"\d+", run["message"])[0]) if run["reason"] == "missed" else 1


def _runs(evidence):
    ran = Counter(each for run in evidence.runs for each in run["trigger_ids"])
    for trigger in evidence.accepted:
        yield from _once(ran[trigger["id"]], f"the run of {trigger['id']}")
    for run in evidence.runs:
        expected = ("previous_run_active", "missed", "paused", "interrupted")
        if run["status"] != "succeeded" and run["reason"] not in expected:
            yield (
                "unfinished",
                f"{run['id']} is {run['status']} ({run['reason']}): {run['message']}",
            )


def _writes(evidence):
    """Once each; or not at all, where a person was asked about it or its run says it broke off."""
    made = Counter(evidence.writes)
    in_doubt = {a["arguments"]["text"] for a in evidence.approvals if a["kind"] == "unconfirmed"}
    approved = {a["arguments"]["text"]: a for a in evidence.approvals if a["kind"] == "action"}
    interrupted = sum(run["reason"] == "interrupted" for run in evidence.runs)
    orders = {t["key"] for t in evidence.accepted if t["routine_id"] in evidence.writer_ids} - {
        None
    }
    unmade = [order for order in orders if not made[order] and order not in in_doubt]
    for order in unmade[interrupted:]:
        yield "lost", f"the write for {order}"
    for order, count in made.items():
        yield from _once(count, f"the write for {order}")
        if approved.get(order, {}).get("status") != "approved":
            yield "unasked", f"the write for {order}"


def _caps(evidence):
    """A run that was resumed held no slot in between, so only first attempts are counted."""
    kinds = {trigger["id"]: trigger["kind"] for trigger in evidence.triggers}
    changes = defaultdict(list)
    for run in evidence.runs:
        is_event = kinds.get(run["trigger_ids"][0]) in ("webhook", "email")
        if is_event and run["attempt"] == 1 and run["status"] == "succeeded":
            for holder in ((run["account_id"], CAP), (run["routine_id"], 1)):
                changes[holder] += [
                    (_seconds(run["started_at"]), 1),
                    (_seconds(run["finished_at"]), -1),
                ]
    for (holder, cap), steps in changes.items():
        if (most := max(accumulate(step for _, step in sorted(steps)))) > cap:
            yield "cap", f"{holder} had {most} runs at once"


def notices(evidence):
    kinds = {trigger["id"]: trigger["kind"] for trigger in evidence.triggers}
    for run in evidence.runs:
        if run["status"] != "succeeded" or kinds.get(run["trigger_ids"][0]) == "approval":
            continue
        if (
            run["routine_id"] == evidence.mailing_clock_id
            and run["id"] not in evidence.mailed_run_ids
        ):
            yield "lost", f"the mail about {run['id']}"
        if run["routine_id"] in evidence.writer_ids and run["id"] not in evidence.delivered_run_ids:
            yield "lost", f"the delivery of {run['id']}"


def longest_standstill(evidence, healed):
    """The longest that it took, from a fault's end, for a new call to reach a finished run."""
    runs = [
        r
        for r in evidence.runs
        if r["status"] == "succeeded" and r["routine_id"] not in evidence.clock_ids
    ]
    spans = sorted((_seconds(run["planned_at"]), _seconds(run["finished_at"])) for run in runs)
    first_end_from = list(accumulate((end for _, end in reversed(spans)), min))[::-1]
    places = [(bisect_left(spans, (moment,)), moment) for moment in healed]
    return max((first_end_from[at] - moment for at, moment in places if at < len(spans)), default=0)


def _seconds(instant):
    return datetime.fromisoformat(instant).timestamp()
