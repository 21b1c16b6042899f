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
    "routines show {name}",
    "runs list --routine {name}",
    "runs show {run}",
    "runs transcript {run}",
    "triggers show {trigger}",
    "approvals show {approval}",
    "why {name}",
]
