"""For each table: what its rows are copied from, and the columns that differ from the pattern `p`.

One run in 50 failed and left a notice. One in 50 asked for an approval, one in 50 was mailed, and
one in 100 was called for twice.
"""

_OWN = "WHERE account_id = {account}"
_OF_ROUTINES = f"WHERE routine_id IN (SELECT id FROM routines {_OWN})"
_OF_WEBHOOK = f"WHERE routine_id IN (SELECT id FROM routines {_OWN} AND kind = 'webhook')"
PATTERNS = {
    "accounts": "WHERE id = {account}",
    **dict.fromkeys(["members", "agents", "routines", "conversations", "runs", "triggers"], _OWN),
    "slots": _OWN,
    **dict.fromkeys(["intakes", "queues"], _OF_WEBHOOK),
    "routine_changes": f"{_OF_WEBHOOK} AND state = 'active'",
    "due_times": _OF_ROUTINES,
    "events": f"{_OWN} AND type NOT LIKE '%routine%'",
    **dict.fromkeys(["bodies", "journal", "messages"], ""),
}


def _id(prefix, stem):
    return f"'{prefix}_' || s.{stem}"


def _all(value, *columns):
    return dict.fromkeys(columns, value)


def _of_runs(table, condition="true"):
    return f"seed.runs s, pattern.{table} p WHERE {condition}"


_ACCOUNT = {"account_id": _id("acc", "account")}
_MEMBER, _AGENT = _id("mem", "account"), _id("agt", "account")
_ROUTINE, _RUN, _TRIGGER = _id("rtn", "routine"), _id("run", "run"), _id("trg", "run")
_ABOUT = _ACCOUNT | {"routine_id": _ROUTINE, "run_id": _RUN}
_MADE = {"created_at": "now() - interval '81 days'"}
_NAME = "'Routine ' || s.n"
_CONFIG = f"p.config || jsonb_build_object('name', {_NAME}, 'agent_id', {_AGENT})"
_ROUTINES = "seed.routines s JOIN pattern.routines p USING (kind)"
_FAILED = "s.n % 50 = 7"

COPIES = {
    "accounts": [("seed.accounts s, pattern.accounts p", {"id": _id("acc", "account")} | _MADE)],
    "members": [
        (
            "seed.accounts s, pattern.members p",
            _ACCOUNT | {"id": _MEMBER, "email": "s.account || '@example.com'"},
        )
    ],
    "runs": [
        (
            _of_runs("runs"),
            _ACCOUNT
            | _all(_ROUTINE, "routine_id", "queue_id")
            | _all("s.at", "planned_at", "queued_at", "started_at", "claimed_at", "finished_at")
            | {
                "id": _RUN,
                "agent_id": _AGENT,
                "member_id": _MEMBER,
                "conversation_id": _id("cnv", "routine"),
                "trigger_ids": f"ARRAY[{_TRIGGER}]",
                "plan": f"ARRAY[{_id('rev', 'account')}, {_id('rev', 'routine')}] || p.plan[3:]",
                "status": f"CASE WHEN {_FAILED} THEN 'failed' ELSE p.status END",
                "reason": f"CASE WHEN {_FAILED} THEN 'model_error' END",
            },
        )
    ],
    "triggers": [
        (
            _of_runs("triggers"),
            _ABOUT
            | {
                "id": _TRIGGER,
                "key": "md5(s.run)",
                "position": "s.position",
                "occurred_at": "s.at",
            },
        ),
        (
            _of_runs("triggers", "s.n % 100 = 3"),
            _ABOUT
            | _all("NULL", "run_id", "position", "fingerprint")
            | {
                "id": "'trg_' || overlay(s.run PLACING 'f' FROM 14)",
                "verdict": "'duplicate'",
                "key": "md5(s.run)",
                "tally": "s.run",
                "original_id": _TRIGGER,
                "occurred_at": "s.at",
            },
        ),
    ],
    "routines": [
        (
            _ROUTINES,
            _ACCOUNT
            | _MADE
            | {
                "id": _ROUTINE,
                "name": _NAME,
                "folded_name": f"lower({_NAME})",
                "created_by": _MEMBER,
                "agent_id": _AGENT,
                "config": _CONFIG,
                "revision_id": _id("rev", "routine"),
                "conversation_id": "'cnv_' || CASE WHEN s.runs > 0 THEN routine ELSE account END",
                "webhook_hash": "encode(sha256((p.webhook_hash || s.routine)::bytea), 'hex')",
            },
        )
    ],
    "revisions": [
        (
            _ROUTINES,
            {"id": _id("rev", "routine"), "owner_id": _ROUTINE, "config": _CONFIG},
        ),
        (
            "seed.accounts s, pattern.agents p",
            {"id": _id("rev", "account"), "owner_id": _AGENT, "config": "p.config"},
        ),
    ],
    "messages": [
        (
            _of_runs("messages"),
            {"id": _id("msg", "run"), "conversation_id": _id("cnv", "routine")}
            | {"author_id": _AGENT, "run_id": _RUN, "routine_id": _ROUTINE, "created_at": "s.at"},
        )
    ],
    # The log keeps a week. A copy's body is the pattern's.
    "events": [
        (
            _of_runs("events", "s.at > now() - interval '6.9 days'"),
            _ACCOUNT | {"id": "'evt_' || overlay(s.run PLACING right(p.id, 3) FROM 14)"},
        )
    ],
    "bodies": [(_of_runs("bodies"), {"trigger_id": _TRIGGER})],
    "journal": [(_of_runs("journal"), {"run_id": _RUN, "created_at": "s.at"})],
    "agents": [
        (
            "seed.accounts s, pattern.agents p",
            _ACCOUNT | {"id": _AGENT, "created_by": _MEMBER, "revision_id": _id("rev", "account")},
        )
    ],
    "conversations": [
        (
            "seed.accounts s, pattern.conversations p WHERE p.kind = 'direct'",
            _ACCOUNT | {"id": _id("cnv", "account"), "member_id": _MEMBER, "agent_id": _AGENT},
        ),
        (
            "seed.routines s, pattern.conversations p WHERE p.kind = 'routine' AND s.runs > 0",
            _ACCOUNT
            | {"id": _id("cnv", "routine"), "name": _NAME, "routine_id": _ROUTINE}
            | {"member_id": _MEMBER, "agent_id": _AGENT},
        ),
    ],
    "routine_changes": [
        (
            "seed.routines s, pattern.routine_changes p",
            {"id": "left(p.id, 4) || s.routine", "routine_id": _ROUTINE}
            | {"revision_id": _id("rev", "routine"), "changed_at": _MADE["created_at"]},
        )
    ],
    "intakes": [
        ("seed.routines s, pattern.intakes p", {"routine_id": _ROUTINE, "accepted": "s.runs"})
    ],
    "queues": [("seed.routines s, pattern.queues p", {"routine_id": _ROUTINE, "taken": "s.runs"})],
    "slots": [("seed.accounts s, pattern.slots p", _ACCOUNT)],
    "due_times": [
        ("seed.routines s, pattern.due_times p WHERE s.kind = 'schedule'", {"routine_id": _ROUTINE})
    ],
    # The pattern's run left none of the rest.
    "spend": [
        (
            "(SELECT DISTINCT at::date AS day, routine, account FROM seed.runs ORDER BY 1, 2) s",
            _ACCOUNT
            | {"day": "s.day", "routine_id": _ROUTINE, "agent_id": _AGENT, "model": "'local:large'"}
            | {"input_tokens": "2000", "output_tokens": "200", "cost_usd": "0.006"},
        )
    ],
    "monthly_spend": [
        (
            "seed.accounts s",
            _ACCOUNT | {"month": "date_trunc('month', now())", "cost_usd": "s.runs * 0.001"},
        )
    ],
    "notices": [
        (
            f"seed.runs s WHERE {_FAILED}",
            _ABOUT
            | _all("s.at", "read_at", "created_at")
            | _all("'A run failed.'", "title", "text")
            | {"id": _id("ntc", "run"), "member_id": _MEMBER, "cause": "'failed'"}
            | {"path": f"'/runs/' || {_RUN}"},
        )
    ],
    "approvals": [
        (
            "seed.runs s WHERE s.n % 50 = 11",
            _ABOUT
            | _all("s.at", "expires_at", "decided_at", "created_at")
            | _all(_MEMBER, "member_id", "decided_by")
            | _all("'{}'", "detail", "flags")
            | {"id": _id("apr", "run"), "agent_id": _AGENT, "status": "'approved'"}
            | {"conversation_id": _id("cnv", "routine"), "message": "'It wants to refund.'"}
            | {"kind": "'action'", "tool": "'shop_refund'", "effect": "'write'"}
            | {"arguments": """'{"order": "1042"}'"""},
        )
    ],
    "deliveries": [
        (
            "seed.runs s WHERE s.n % 50 = 13",
            _ABOUT
            | _all("s.at", "finished_at", "created_at")
            | {"id": _id("dlv", "run"), "kind": "'mail'", "destination_id": "'mail'"}
            | {"to": "s.account || '@example.com'", "content": "'{}'", "status": "'delivered'"}
            | {"message": "'Delivered.'"},
        )
    ],
}
