"""What is timed. Filters include those that match nothing, which can read the most."""


def _with(path, *queries):
    return [path, *(f"{path}?{query}" for query in queries)]


_ROUTINE = "routine_id={routine}"
_PERIODS = ("since={long_ago}", "until={long_ago}")
_NOUNS = ("members", "tokens", "connections", "agents", "skills", "grants")

LISTS = [
    *(f"/v1/{noun}" for noun in _NOUNS),
    *_with(
        "/v1/routines",
        *("limit=200", "state=paused", "kind=email", "agent_id={agent}", "created_by={member}"),
        *("q=nothing", "name=nothing", "key=nothing"),
    ),
    *_with(
        "/v1/runs",
        *("limit=200", "status=failed", "status=expired", _ROUTINE, f"{_ROUTINE}&status=expired"),
        *(*_PERIODS, "cursor={old_run}"),
    ),
    *_with(
        "/v1/triggers",
        *("verdict=accepted", "verdict=duplicate", "verdict=refused", "key={key}", "key=nothing"),
        *(_ROUTINE, f"{_ROUTINE}&verdict=refused", *_PERIODS),
    ),
    *_with("/v1/events", "type=run.finished", "type=approval.requested", *_PERIODS),
    *_with(
        "/v1/approvals",
        *("status=pending", "kind=question", _ROUTINE, "run_id={run}"),
        "conversation_id={conversation}",
    ),
    *_with("/v1/conversations", "kind=direct", "kind=channel"),
    *_with("/v1/notices", "unread=true"),
    *_with("/v1/usage", "since={long_ago}", _ROUTINE, "agent_id={agent}"),
    *_with("/v1/routines/{routine}/why", "at={long_ago}"),
    *_with("/v1/templates", "agent_id={agent}"),
    "/v1/conversations/{conversation}/messages",
    "/v1/agents/{agent}/memory",
    "/v1/agents/{agent}/knowledge",
    "/v1/routines/{routine}/backtests",
    "/v1/runs/{run}/transcript",
    "/v1/runs/{run}/files",
]

PAGES = [
    *(
        f"/{noun}"
        for noun in (*_NOUNS, "approvals", "conversations", "notices", "settings", "more")
    ),
    *(f"/{noun}/new" for noun in ("routines", "agents", "skills", "connections")),
    *(f"/{noun}s/{{{noun}}}" for noun in ("routine", "run", "trigger", "agent", "skill")),
    *(f"/{noun}s/{{{noun}}}" for noun in ("connection", "approval", "conversation")),
    *(f"/routines/{{routine}}/{tab}" for tab in ("edit", "runs", "triggers", "why", "backtests")),
    *_with("/routines", "q=nothing", "state=paused"),
    *_with("/runs", "status=failed", "status=expired"),
    *_with("/usage", "days=90"),
    "/agents/{agent}/edit",
]

COMMANDS = [
    *_NOUNS,
    *("routines", "runs", "triggers", "approvals", "templates", "usage", "export", "events list"),
    "routines show '{name}'",
    "runs list --routine '{name}'",
    "runs show {run}",
    "runs transcript {run}",
    "triggers show {trigger}",
    "approvals show {approval}",
    "why '{name}'",
]

# In this order, which leaves the account's set-up as it was. `{made}` is the last ID printed.
WRITES = [
    'routines create "Every day at 8am, plan my day" --name Brief',
    "routines edit Brief --instruction Shorter",
    "routines edit Brief --schedule '0 9 1 1 *'",
    "routines edit Brief --draft --instruction Longer",
    "routines apply-draft Brief",
    "routines discard-draft Brief",
    "routines pause Brief",
    "routines resume Brief",
    "routines take-over Brief",
    "run Brief",
    "routines backtest Brief",
    "grants create Brief shop_post --json",
    "grants delete {made}",
    "routines delete Brief --yes",
    "routines create Watch --loop 1h",
    "routines stop Watch",
    "routines delete Watch --purge --yes",
    "templates install {template} --name Installed",
    "routines delete Installed --yes",
    "routines reset-url '{name}' --yes",
    "triggers replay {trigger}",
    "triggers replay --routine '{name}' --since {long_ago} --yes",
    "runs stop {queued}",
    "approvals approve {to_approve}",
    "approvals deny {to_deny}",
    "agents create Maya --model echo",
    *(f"agents {verb} Maya" for verb in ("edit --role Sales", "pause", "resume", "delete --yes")),
    "skills create Tone --instructions Kind",
    *(f"skills {verb} Tone" for verb in ("edit --instructions Brief", "delete --yes")),
    "connections create model local --set api_key=one",
    *(f"connections {verb} local" for verb in ("edit --set api_key=two", "delete --yes")),
    "members add kim@example.com",
    "members remove kim@example.com --yes",
    "tokens create laptop --json",
    "tokens revoke {made}",
]

# Each file has as many routines as the account.
APPLIES = {
    "new, --dry-run": "apply -f {first} --dry-run",
    "new": "apply -f {first}",
    "unchanged": "apply -f {first}",
    "edited": "apply -f {edited}",
    "--prune": "apply -f {empty} --prune",
}
